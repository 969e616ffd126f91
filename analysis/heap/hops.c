#include "analysis/heap/hops.h"

#include "analysis/heap/type_traits.h"
#include "base/text.h"

enum {
    /* So many of the framework's objects in a row are a wrapper, as Lazy<T> is. More are plumbing.
     */
    LONGEST_WRAPPER = 2,
    CONTAINERS = TRAIT_ARRAY | TRAIT_COLLECTION,
};

unsigned step_traits(const heap_summary *summary, const heap_step *step) {
    return heap_type_of(summary, step->label)->traits;
}

bool step_names_item(const heap_summary *summary, const heap_step *collection,
                     const heap_step *item) {
    const char *whole = heap_type_of(summary, collection->label)->full_name;
    const char *part = heap_type_of(summary, item->label)->full_name;
    size_t length = strlen(part);
    if (step_traits(summary, collection) & TRAIT_ARRAY)
        return strncmp(whole, part, length) == 0 && whole[length] == '[';
    const char *found = length && whole[0] ? strstr(whole + 1, part) : NULL;
    while (found && !(strchr("< ", found[-1]) && strchr(",>", found[length])))
        found = strstr(found + 1, part);
    return found != NULL;
}

/* Past an array or a node, only more nodes can belong to the collection. */
static bool is_internal(const heap_summary *summary, const heap_step *collection,
                        const heap_step *step, bool is_past_storage) {
    unsigned traits = step_traits(summary, step);
    bool may_be =
        (traits & TRAIT_NODE) || (!is_past_storage && (traits & (CONTAINERS | TRAIT_PART)));
    return may_be && !step_names_item(summary, collection, step);
}

/* A delegate with several handlers has an array of delegates of its own type. */
static bool is_multicast(const heap_summary *summary, const heap_path *path, size_t at) {
    if (at + 2 >= path->count || path->steps[at + 2]->label != path->steps[at]->label)
        return false;
    const char *field = path_step_field(summary, path->steps[at + 1]);
    const char *array = heap_type_of(summary, path->steps[at + 1]->label)->full_name;
    if (step_traits(summary, path->steps[at]) & CONTAINERS)
        return false;
    /* Later releases wrap each one in a struct, whose name a snapshot gives bare. */
    if (strcmp(array, "System.Delegate.Wrapper[]") == 0 || strcmp(array, "Wrapper[]") == 0)
        return !(step_traits(summary, path->steps[at + 1]) & TRAIT_OWN);
    return field ? strcmp(field, "_invocationList") == 0 : strcmp(array, "object[]") == 0;
}

/* The place of the first step after the internals of the one at `at`. */
static size_t skip_internals(const heap_summary *summary, const heap_path *path, size_t at) {
    const heap_step *collection = path->steps[at++];
    if ((step_traits(summary, collection) & CONTAINERS) != TRAIT_COLLECTION)
        return at;
    for (bool is_past_storage = false;
         at < path->count && is_internal(summary, collection, path->steps[at], is_past_storage);
         at++)
        is_past_storage |=
            (step_traits(summary, path->steps[at]) & (TRAIT_ARRAY | TRAIT_NODE)) != 0;
    return at;
}

static void list_hops(hop_list *list, const heap_summary *summary, const heap_path *path,
                      bool folds) {
    path_hop hop = {0};
    for (size_t at = 1; at < path->count;) {
        hop.step = path->steps[at];
        hop.handlers = folds && is_multicast(summary, path, at) ? path->steps[at + 2] : NULL;
        list->hops[list->count++] = hop;
        size_t next = hop.handlers ? at + 3 : folds ? skip_internals(summary, path, at) : at + 1;
        bool has_items = next > at + 1 || (step_traits(summary, hop.step) & TRAIT_ARRAY);
        hop.kind = !has_items ? HOP_FIELD : next < path->count ? HOP_ITEM : HOP_INSIDE;
        at = next == path->count && next > at + 1 ? next - 1 : next;
    }
}

static unsigned traits_at(const heap_summary *summary, const hop_list *list, size_t at) {
    return step_traits(summary, list->hops[at].step);
}

static bool is_own_class(unsigned traits) {
    return (traits & (TRAIT_OWN | TRAIT_ARRAY)) == TRAIT_OWN;
}

/* The hop at which the objects multiply most, counting only those that the path's end needs. */
static size_t find_pile(const hop_list *list) {
    size_t pile = list->count - 1;
    double most = 1;
    uint32_t count = list->hops[pile].step->count;
    for (size_t at = list->count; at-- > 0;) {
        uint32_t before = at ? list->hops[at - 1].step->count : 1;
        before = before < count ? before : count;
        if (count > most * before) {
            most = (double)count / before;
            pile = at;
        }
        count = before;
    }
    return pile;
}

static void find_holder(hop_list *list, const heap_summary *summary) {
    size_t at = find_pile(list);
    at -= list->hops[at].kind != HOP_FIELD;
    /* A collection of collections is one holder. */
    while (list->hops[at].kind == HOP_ITEM &&
           step_names_item(summary, list->hops[at - 1].step, list->hops[at].step))
        at--;
    list->holder = at;
    /* The field to fix is the app's, if a wrapper is all that lies between. */
    for (size_t above = at; at - above <= LONGEST_WRAPPER + 1; above--) {
        unsigned traits = above ? traits_at(summary, list, above - 1) : 0;
        if (above ? is_own_class(traits) : summary->roots[list->root->label].may_be_own)
            list->holder = above;
        if (!above || is_own_class(traits) || (traits & TRAIT_INJECTOR))
            break;
    }
    at = list->holder;
    list->has_owner = at && list->hops[at].kind == HOP_FIELD &&
                      !(traits_at(summary, list, at - 1) & TRAIT_SERVICE_SLOT);
}

static bool is_container(const heap_summary *summary, const hop_list *list, size_t at) {
    return (traits_at(summary, list, at) & CONTAINERS) || list->hops[at].handlers;
}

/* From the owner up through the app's own objects, to the root or to plumbing. */
static void find_start(hop_list *list, const heap_summary *summary) {
    size_t owner = list->holder - list->has_owner;
    size_t start = owner;
    size_t at = owner;
    for (size_t strangers = 0; at > 0; at--) {
        unsigned traits = traits_at(summary, list, at - 1);
        list->is_service = !strangers && (traits & TRAIT_INJECTOR) &&
                           !(traits_at(summary, list, start) & TRAIT_INJECTOR);
        strangers = is_own_class(traits) ? 0 : strangers + !is_container(summary, list, at - 1);
        if ((traits & TRAIT_INJECTOR) || strangers > LONGEST_WRAPPER)
            break;
        start = is_own_class(traits) ? at - 1 : start;
    }
    list->start = at ? start : 0;
    if (!at || is_own_class(traits_at(summary, list, start)))
        return;
    /* The framework's own leak starts at the object that dominates it. */
    while (start > at && list->hops[start].kind == HOP_FIELD &&
           list->hops[start - 1].step->retained > list->hops[start].step->retained)
        start--;
    /* A list of callbacks says nothing without its token's source, and whoever has that. */
    if (traits_at(summary, list, start) & TRAIT_LIST_HEAD && start > 2)
        start -= 2;
    list->start = start;
    list->is_service |= (traits_at(summary, list, start - 1) & TRAIT_SERVICE_SLOT) != 0;
}

hop_list hops_of(const heap_summary *summary, uint32_t step, bool folds) {
    heap_path path = path_of(summary, step);
    hop_list list = {.root = path.steps[0]};
    list_hops(&list, summary, &path, folds);
    if (folds && list.count) {
        find_holder(&list, summary);
        find_start(&list, summary);
    }
    return list;
}
