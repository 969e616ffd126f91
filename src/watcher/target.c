#include "watcher/target.h"

#include "proc/cgroup.h"
#include "watcher/lookup.h"

bool target_check_running(const target *watched, error *err) {
    if (watched->visible && !process_is_alive(&watched->process))
        return fail(err, ERROR_TARGET, "process %d has exited", watched->process.pid);
    if (watched->visible && cgroup_is_frozen(&watched->process))
        return fail(err, ERROR_TARGET, "process %d is stopped: its cgroup is frozen",
                    watched->process.pid) ||
               with_remedy(err, "unpause its container");
    return lookup_check_running(&watched->process, err);
}

const char *target_waiting_phrase(const target_spec *spec) {
    return spec->kind == TARGET_PORT_LISTEN ? "a runtime started with DOTNET_DiagnosticPorts=" : "";
}
