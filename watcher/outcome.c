#include "watcher/outcome.h"

#include "capture/rule_advice.h"

int outcome_exit_code(run_outcome *sum, const trigger_config *rules, bool output_failed) {
    if (sum->gate_fired)
        return EXIT_GATE_FIRED;
    if (!sum->failure.kind)
        rules_check_gates_were_seen(rules, sum->had_value, &sum->failure);
    if (sum->missed_capture)
        return ERROR_CAPTURE;
    if (sum->failure.kind)
        return (int)sum->failure.kind;
    return output_failed ? ERROR_FAILURE : sum->command_code;
}
