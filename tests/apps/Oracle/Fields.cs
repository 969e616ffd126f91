using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text.Json;
using Microsoft.Diagnostics.Runtime;

namespace Oracle;

/// <summary>
/// Prints a line of JSON for each static, and for each field of the first object of each type: what to
/// ask `inspect` for, and the answer. A struct gets a line for each of its own fields.
/// </summary>
public static class Fields
{
    const int LongestText = 200;
    const uint OpenGeneric = 0x30; // in a MethodTable's flags

    public static void Run(ClrRuntime runtime, string[] arguments)
    {
        foreach (ClrModule module in runtime.EnumerateModules())
            foreach ((ulong handle, _) in module.EnumerateTypeDefToMethodTableMap())
                if (runtime.GetTypeByMethodTable(handle) is { Name: not null } type && !type.Name.Contains('<'))
                    PrintStatics(runtime, type);

        foreach (ClrObject item in runtime.Heap.EnumerateObjects().Where(each => each.IsValid && !each.IsFree)
                     .DistinctBy(each => each.Type.MethodTable))
        {
            if (item.IsArray || item.IsBoxedValue || item.Type.IsString) continue;
            PrintFields(runtime, $"0x{item.Address:x}", item.Type, item.Address, interior: false);
        }
    }

    static void PrintStatics(ClrRuntime runtime, ClrType type)
    {
        ClrAppDomain domain = runtime.AppDomains[0];
        foreach (ClrStaticField field in type.StaticFields)
            if (!field.Attributes.HasFlag(System.Reflection.FieldAttributes.HasFieldRVA) && field.IsInitialized(domain))
                PrintStatic(runtime, $"{type.Name}.{field.Name}", field, field.GetAddress(domain), 0);
        foreach (ClrThreadStaticField field in type.ThreadStaticFields)
            foreach (ClrThread thread in runtime.Threads.Where(each => each.IsAlive && field.IsInitialized(each)))
                PrintStatic(runtime, $"{type.Name}.{field.Name}", field, field.GetAddress(thread), thread.OSThreadId);
    }

    static void PrintStatic(ClrRuntime runtime, string what, ClrField field, ulong address, uint thread)
    {
        if (address != 0 && field.ElementType == ClrElementType.Struct)
        {
            ulong box = runtime.DataTarget.DataReader.ReadPointer(address);
            if (box != 0 && thread == 0) PrintFields(runtime, what, runtime.Heap.GetObjectType(box), box, interior: false);
        }
        else if (address != 0)
        {
            PrintValue(runtime, what, field, address, thread);
        }
    }

    static void PrintFields(ClrRuntime runtime, string what, ClrType type, ulong address, bool interior)
    {
        // `inspect` unwraps a Nullable, and of two fields with one name it takes the derived class's.
        if (type?.Name == null || type.Name.StartsWith("System.Nullable<")) return;
        // For some generic structs ClrMD gives the open type, whose fields have other types and offsets.
        if (interior && (runtime.DataTarget.DataReader.Read<uint>(type.MethodTable) & OpenGeneric) == OpenGeneric) return;
        foreach (ClrInstanceField field in type.Fields.GroupBy(each => each.Name).Where(same => same.Count() == 1).Select(same => same.First()))
        {
            if (field.ElementType == ClrElementType.Struct)
                PrintFields(runtime, $"{what}.{field.Name}", field.Type, field.GetAddress(address, interior), interior: true);
            else
                PrintValue(runtime, $"{what}.{field.Name}", field, field.GetAddress(address, interior), 0);
        }
    }

    static void PrintValue(ClrRuntime runtime, string what, ClrField field, ulong address, uint thread)
    {
        IDataReader memory = runtime.DataTarget.DataReader;
        var line = new Dictionary<string, object> { ["what"] = what, ["thread"] = thread };
        if (field.IsObjectReference)
        {
            ClrObject target = runtime.Heap.GetObject(memory.ReadPointer(address));
            line["address"] = $"0x{target.Address:x}";
            if (target.Type is { IsString: true } && target.AsString(LongestText + 1) is { Length: <= LongestText } text &&
                !text.Any(each => each == 0 || char.IsSurrogate(each)))
                line["value"] = text;
            if (target.Type is { IsArray: true }) line["count"] = target.AsArray().Length;
        }
        else if (Read(memory, field.ElementType, address) is object value)
        {
            string number = Convert.ToString(value, CultureInfo.InvariantCulture);
            line[value is double or float ? "real" : "value"] = number;
            if (field.Type is { IsEnum: true })
            {
                line["enum"] = true;
                line["value"] = field.Type.AsEnum().EnumerateValues()
                    .FirstOrDefault(each => Convert.ToString(each.Value, CultureInfo.InvariantCulture) == number).Name;
            }
        }
        else
        {
            return;
        }

        Console.WriteLine(JsonSerializer.Serialize(line));
    }

    static object Read(IDataReader memory, ClrElementType element, ulong address) => element switch
    {
        ClrElementType.Boolean => memory.Read<byte>(address) != 0 ? "true" : "false",
        ClrElementType.Char => memory.Read<char>(address) is char letter && letter != 0 && !char.IsSurrogate(letter) ? letter : null,
        ClrElementType.Int8 => memory.Read<sbyte>(address),
        ClrElementType.UInt8 => memory.Read<byte>(address),
        ClrElementType.Int16 => memory.Read<short>(address),
        ClrElementType.UInt16 => memory.Read<ushort>(address),
        ClrElementType.Int32 => memory.Read<int>(address),
        ClrElementType.UInt32 => memory.Read<uint>(address),
        ClrElementType.Int64 => memory.Read<long>(address),
        ClrElementType.UInt64 => memory.Read<ulong>(address),
        ClrElementType.Float => memory.Read<float>(address),
        ClrElementType.Double => memory.Read<double>(address),
        ClrElementType.NativeInt or ClrElementType.NativeUInt or ClrElementType.Pointer or ClrElementType.FunctionPointer =>
            $"0x{memory.Read<ulong>(address):x}",
        _ => null,
    };
}
