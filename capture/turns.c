#include "capture/turns.h"

#include <utlist.h>

bool turns_take(capture_turns *turns, turn_ticket *ticket) {
    if (!turns->holder)
        turns->holder = ticket;
    if (turns->holder != ticket && !ticket->is_waiting) {
        DL_APPEND(turns->queue, ticket);
        ticket->is_waiting = true;
    }
    return turns->holder == ticket;
}

size_t turns_count_waiting(const capture_turns *turns) {
    size_t count = 0;
    for (const turn_ticket *each = turns->queue; each; each = each->next)
        count++;
    return count;
}

static void leave_queue(capture_turns *turns, turn_ticket *ticket) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it cannot follow the list */
    DL_DELETE(turns->queue, ticket);
    ticket->is_waiting = false;
}

void turns_leave(capture_turns *turns, turn_ticket *ticket) {
    if (ticket->is_waiting)
        leave_queue(turns, ticket);
    if (turns->holder != ticket)
        return;
    turn_ticket *next = turns->queue;
    while (next && !next->is_pressing)
        next = next->next;
    next = turns->holder = next ? next : turns->queue;
    if (next) {
        leave_queue(turns, next);
        next->on_turn(next->context);
    }
}
