using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.Loader;

namespace Oddities
{
    class ByPluginStatic { }

    public class Plugin
    {
        static readonly object Cache = Enumerable.Range(0, 100).Select(_ => new ByPluginStatic()).ToArray();

        public Plugin() => GC.KeepAlive(Cache);
    }

    /// <summary>An emitted type, and an unloaded assembly that one instance keeps alive.</summary>
    static class Plugins
    {
        static readonly List<object> Kept = new List<object>();

        public static void Plant()
        {
            ModuleBuilder module = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Proxies"), AssemblyBuilderAccess.Run)
                .DefineDynamicModule("Proxies");
            Kept.Add(Activator.CreateInstance(module.DefineType("Proxies.Emitted", TypeAttributes.Public).CreateType()));

            var context = new AssemblyLoadContext("plugin", isCollectible: true);
            Kept.Add(context.LoadFromAssemblyPath(typeof(Plugin).Assembly.Location).CreateInstance(typeof(Plugin).FullName));
            context.Unload();
        }
    }
}
