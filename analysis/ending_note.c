/* How the process ended, and whether it had run out of memory. */
#include "analysis/limits.h"
#include "analysis/verdict_context.h"
#include "base/buffer.h"

#include <math.h>
#include <signal.h>

/* A shell that runs the app exits with this plus the signal. */
#define SHELL_SIGNAL_BASE 128
/* With no exit status, the heap must be this full, since the process may just have been stopped. */
#define AT_LIMIT_SHARE 0.95

static bool is_abort(process_ending ending) {
    return (ending.cause == ENDING_SIGNAL && ending.signal == SIGABRT) ||
           (ending.cause == ENDING_EXIT && ending.code == SHELL_SIGNAL_BASE + SIGABRT);
}

/* How much of the heap no GC had freed. A healthy heap may fill its limit with garbage. */
static double kept_by_heap(const verdict_context *context) {
    const history *past = context->past;
    tightest_limit tightest = limit_tightest(past);
    bool leaves_garbage_out = tightest.kind == LIMIT_OF_GC && past->vitals[VITAL_MEMORY].count;
    double kept = fmax(leaves_garbage_out ? tightest.used : NAN, context->leaked_heap);
    const gc_record *last = history_collection(past, 0);
    return fmax(kept, last && last->generation == 2 ? last->after : NAN);
}

static void note_oom_kill(verdict *result, const history *past) {
    tightest_limit tightest = limit_tightest(past);
    result->ran_out = "Out of memory";
    WRITE(result->ending, "The kernel killed the process for lack of memory (OOM kill).");
    if (tightest.kind == LIMIT_OF_MEMORY && isfinite(tightest.share))
        WRITE(result->ending, "At the last sample it used %s of the memory limit of %s.",
              format_size(tightest.used).text, format_size(tightest.bytes).text);
}

void judge_ending(verdict_context *context) {
    const history *past = context->past;
    verdict *result = context->result;
    if (!past->exited)
        return;
    if (past->ending.cause == ENDING_OOM_KILL) {
        note_oom_kill(result, past);
        return;
    }
    double limit = limit_of_gc(past);
    double share = kept_by_heap(context) / limit;
    bool aborted = is_abort(past->ending);
    if (aborted ? share >= NEAR_LIMIT_SHARE
                : past->ending.cause == ENDING_UNKNOWN && share >= AT_LIMIT_SHARE) {
        result->ran_out = aborted ? "Out of memory" : "Probably out of memory";
        WRITE(result->ending, "The process %s with its heap at %.0f%% of the GC's limit of %s.",
              aborted ? "aborted" : "exited", 100 * fmin(share, 1), format_size(limit).text);
        WRITE(result->ending, aborted ? "That points to an OutOfMemoryException."
                                      : "Its exit status is not known, but that points to an "
                                        "OutOfMemoryException.");
        return;
    }
    buffer words = {0};
    ending_describe(&words, past->ending);
    WRITE(result->ending, "The process %s.", buffer_text(&words));
    buffer_free(&words);
}
