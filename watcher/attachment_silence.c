/* Warns of counters that never came, and of those that have stopped. */
#include "capture/rule_advice.h"
#include "target/notice.h"
#include "watcher/attachment_parts.h"

#include <math.h>

/* Beyond a feed's own patience, for a long GC or a busy machine. */
#define STALLED_AFTER_S 10

void attachment_on_silence(void *context) {
    attachment *link = context;
    if (link->state != ATTACHMENT_LIVE || link->awaits_start || link->lacks_feed)
        return;
    /* Sharing the Meters may have slowed them down since the timer was set. */
    double more_s =
        link->runtime ? counter_sessions_timeout_s(link->runtime) - link->patience_s : 0;
    if (more_s > 0) {
        link->patience_s += more_s;
        timer_start(link->silence, ns_to_delay_ms(seconds_to_ns(more_s)));
        return;
    }
    if (link->runtime && !link->said_silence)
        counter_sessions_warn_of_silence(link->runtime);
    link->said_silence = true;
    const triggers *rules = captures_triggers(link->config.captures);
    rules_warn_of_no_data(link->config.out, rules, link->rules_checked);
    link->rules_checked = triggers_count(rules);
}

void attachment_listen_for_silence(attachment *link) {
    link->patience_s = 3 * link->config.feed.interval_s;
    timer_start(link->silence, ns_to_delay_ms(seconds_to_ns(link->patience_s)) + SILENCE_GRACE_MS);
}

/* Else rules on the runtime's figures would be blind, and nobody would know. Counted in ticks, so
 * that time in which we ourselves stood still does not count. */
void attachment_warn_if_stalled(attachment *link) {
    if (!link->runtime || link->state != ATTACHMENT_LIVE ||
        captures_are_busy(link->config.captures)) {
        link->unanswered_ticks = 0;
        return;
    }
    double interval_s = link->config.feed.interval_s;
    double most_s = STALLED_AFTER_S + counter_sessions_timeout_s(link->runtime);
    error stopped;
    if (++link->unanswered_ticks != (size_t)ceil(most_s / interval_s))
        return;
    if (target_check_running(link->watched, &stopped))
        notice(link->config.out, EVENT_WARNING,
               "the runtime has sent no counters for %.0f s; still listening", most_s);
    else
        link->unanswered_ticks = 0;
}
