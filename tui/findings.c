#include "tui/findings.h"

#include <stdlib.h>

void findings_free(view *state) {
    heap_summary_free(state->heap.summary);
    profile_free(state->profile.found);
    free(state->profile.ranked);
}

void view_show_snapshot(view *state, heap_summary *summary) {
    heap_state last = state->heap;
    if (last.summary && last.summary->complete && last.pid == state->live->past->pid)
        heap_summary_diff(summary, last.summary);
    heap_summary_free(last.summary);
    state->heap = (heap_state){.summary = summary,
                               .pid = state->live->past->pid,
                               .taken_ms = state->live->now.unix_ms,
                               .older_ms = last.taken_ms};
    if (state->mode == MODE_PATHS)
        state->mode = MODE_NORMAL;
}

void press_in_heap(view *state, keypress key) {
    heap_state *heap = &state->heap;
    if (!heap->summary || !heap->summary->type_count)
        return;
    if (key == PRESS_ENTER) {
        state->mode = state->mode == MODE_PATHS ? MODE_NORMAL : MODE_PATHS;
        heap->paths.top = 0;
    } else if (state->mode == MODE_PATHS) {
        heap->paths.top += scroll_step(&heap->paths, key);
    } else {
        heap->types.cursor += scroll_step(&heap->types, key);
        scroll_fit_cursor(&heap->types, (int)heap->summary->type_count, heap->types.page);
    }
}

static void rank(profile_state *shown, frame_order order) {
    free(shown->ranked);
    shown->order = order;
    shown->ranked = profile_rank(shown->found, order, &shown->count);
    shown->list = (scroll){0};
}

void view_show_profile(view *state, profile *found) {
    profile_free(state->profile.found);
    state->profile.found = found;
    state->profile.taken_ms = state->live->now.unix_ms;
    rank(&state->profile, found->kind == PROFILE_CPU ? METHODS_BY_SELF : LABELS_BY_TOTAL);
    if (state->mode == MODE_STACKS)
        state->mode = MODE_NORMAL;
}

void press_in_profile(view *state, keypress key) {
    profile_state *shown = &state->profile;
    if (!shown->count)
        return;
    if (key == PRESS_ENTER) {
        state->mode = state->mode == MODE_STACKS ? MODE_NORMAL : MODE_STACKS;
        shown->stacks.top = 0;
    } else if (state->mode == MODE_STACKS) {
        shown->stacks.top += scroll_step(&shown->stacks, key);
    } else if (key == 'o') {
        rank(shown, (shown->order + 1) % (shown->found->kind == PROFILE_CPU ? LABELS_BY_TOTAL
                                                                            : LABELS_BY_TOTAL + 1));
    } else {
        shown->list.cursor += scroll_step(&shown->list, key);
        scroll_fit_cursor(&shown->list, (int)shown->count, shown->list.page);
    }
}

view_wish press_to_choose_profile(view *state, keypress key) {
    state->mode = MODE_NORMAL;
    for (profile_kind kind = PROFILE_CPU; kind <= PROFILE_EXCEPTIONS; kind++) {
        state->profile.wanted = kind;
        if (key == (keypress)profile_names[kind][0])
            return WISH_PROFILE;
    }
    return WISH_NONE;
}
