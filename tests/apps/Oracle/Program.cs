using System;
using System.Linq;
using Microsoft.Diagnostics.Runtime;

// Usage: Oracle QUESTION DUMP [ARGUMENT...]. Each question is a class of that name with a static Run.
// With no symbol paths, ClrMD stays off the network.
using DataTarget target = DataTarget.LoadDump(args[1], new DataTargetOptions { SymbolPaths = [] });
using ClrRuntime runtime = target.ClrVersions.Single().CreateRuntime();
Type.GetType($"Oracle.{args[0]}", throwOnError: true).GetMethod("Run").Invoke(null, [runtime, args[2..]]);
