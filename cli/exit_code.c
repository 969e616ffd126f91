#include "cli/exit_code.h"

#include "capture/rule_advice.h"

int exit_code_of_error(const error *err) {
    switch (err->code) {
    case ERROR_NONE:
        return 0;
    case ERROR_USAGE:
        return EXIT_USAGE;
    case ERROR_IO:
    case ERROR_BAD_INPUT:
    case ERROR_UNSUPPORTED:
    case ERROR_NO_DATA:
        return EXIT_FAILED;
    case ERROR_NOT_FOUND:
    case ERROR_DENIED:
    case ERROR_EXITED:
    case ERROR_STOPPED:
    case ERROR_UNREACHABLE:
    case ERROR_HUNG_UP:
    case ERROR_BAD_STREAM:
        return EXIT_NO_TARGET;
    case ERROR_CANNOT_CAPTURE:
    case ERROR_NO_ROOM:
    case ERROR_OVER_CAP:
    case ERROR_INCOMPLETE:
    case ERROR_INTERRUPTED:
        return EXIT_NO_CAPTURE;
    }
    return EXIT_FAILED;
}

int exit_code_of_run(run_outcome *outcome, bool output_failed) {
    if (outcome->gate_fired)
        return EXIT_GATE_FIRED;
    if (!outcome->failure.code && outcome->rules)
        rules_check_gates_were_seen(outcome->rules, outcome->had_value, &outcome->failure);
    if (outcome->missed_capture)
        return EXIT_NO_CAPTURE;
    if (outcome->failure.code)
        return exit_code_of_error(&outcome->failure);
    return output_failed ? EXIT_FAILED : outcome->command_code;
}
