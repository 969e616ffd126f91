#include "target/target.h"

#include "proc/cgroup.h"
#include "target/lookup.h"

#include <math.h>

target_label target_label_of(const target *found, moment now) {
    int64_t started_ms =
        found->visible ? now.unix_ms - llround(process_age_seconds(&found->process) * 1000) : 0;
    return (target_label){found->process.pid, found->who.name, found->runtime.version, started_ms};
}

bool target_check_running(const target *watched, error *err) {
    if (watched->visible && !process_is_alive(&watched->process))
        return fail(err, ERROR_EXITED, "process %d has exited", watched->process.pid);
    if (watched->visible && cgroup_is_frozen(&watched->process))
        return fail(err, ERROR_STOPPED, "process %d is stopped: its cgroup is frozen",
                    watched->process.pid) ||
               with_remedy(err, "unpause its container");
    return lookup_check_running(&watched->process, err);
}

bool target_stays_suspended(const target *watched, bool resumes) {
    return watched->may_be_suspended && !watched->runtime.has_started &&
           (!resumes || watched->awaits_other_tool);
}

const char *target_waiting_phrase(const target_spec *spec) {
    return spec->kind == TARGET_PORT_LISTEN ? "a runtime started with DOTNET_DiagnosticPorts=" : "";
}
