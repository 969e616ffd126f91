using System;
using System.IO;
using System.Linq;
using Microsoft.Diagnostics.Runtime;

// Usage: Oracle QUESTION DUMP [ARGUMENT...]. Each question is a class of that name with a static Run.
// With no symbol paths, ClrMD stays off the network.
using DataTarget target = DataTarget.LoadDump(args[1], new DataTargetOptions { SymbolPaths = [] });
ClrInfo found = target.ClrVersions.Single();
string dac = Path.Combine(Path.GetDirectoryName(found.ModuleInfo.FileName), "libmscordaccore.so");
using ClrRuntime runtime = found.CreateRuntime(dac, ignoreMismatch: true);
Type.GetType($"Oracle.{args[0]}", throwOnError: true).GetMethod("Run").Invoke(null, [runtime, args[2..]]);
