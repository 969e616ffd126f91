#include "memory/clr/collections.h"

#include "base/memory.h"

#define MAX_BASES 32
#define MAX_WRAPPERS 4
#define MAX_TREE_HEIGHT 64
#define MAX_PARTS 65536
#define GENERIC "System.Collections.Generic."
#define CONCURRENT "System.Collections.Concurrent."

typedef enum {
    RING,     /* an array, from an optional head on */
    REVERSED, /* an array, from its last item back */
    ENTRIES,  /* an array of structs, with a list of free ones */
    BUCKETS,
    CHAINS,
    LINKS,
    SEGMENTS,
    TREE,
    WRAPPER,
} collection_form;

struct collection_shape {
    const char *name;
    collection_form form;
    /* The names of fields. `store` leads to the items. */
    const char *store, *count, *next, *key, *item;
};

static const struct collection_shape array_shape = {.form = RING};
static const struct collection_shape shapes[] = {
    {GENERIC "List`1", RING, "_items", .count = "_size"},
    {GENERIC "Queue`1", RING, "_array", "_size", .next = "_head"},
    {GENERIC "Stack`1", REVERSED, "_array", .count = "_size"},
    {GENERIC "SortedList`2", RING, "values", "_size", .key = "keys"},
    {GENERIC "PriorityQueue`2", RING, "_nodes", .count = "_size"},
    {GENERIC "Dictionary`2", ENTRIES, "_entries", "_count", "next", "key", "value"},
    {GENERIC "HashSet`1", ENTRIES, "_entries", "_count", "Next", NULL, "Value"},
    {GENERIC "LinkedList`1", LINKS, "head", "count", "next", NULL, "item"},
    {GENERIC "SortedSet`1", TREE, "root", .count = "count"},
    {GENERIC "TreeSet`1", TREE, "root", "count", NULL, "key", "value"},
    {GENERIC "SortedDictionary`2", WRAPPER, .store = "_set"},
    {CONCURRENT "ConcurrentDictionary`2", CHAINS, "_tables", NULL, "_next", "_key", "_value"},
    {CONCURRENT "ConcurrentQueue`1", SEGMENTS, .store = "_head"},
    {CONCURRENT "BlockingCollection`1", WRAPPER, .store = "_collection"},
    {"System.Collections.Immutable.ImmutableArray`1", WRAPPER, .store = "array"},
    {"System.Collections.ObjectModel.Collection`1", WRAPPER, .store = "items"},
    {"System.Collections.ObjectModel.ReadOnlyCollection`1", WRAPPER, .store = "list"},
    {"System.Collections.ObjectModel.ReadOnlyDictionary`2", WRAPPER, .store = "m_dictionary"},
    {"System.Collections.ArrayList", RING, "_items", .count = "_size"},
    {"System.Collections.Hashtable", BUCKETS, "_buckets", "_count", NULL, "key", "val"},
    {"System.MulticastDelegate", RING, "_invocationList", .count = "_invocationCount"},
    {"System.Delegate", RING, "_helperObject", "_extraData", .item = "Value"}, /* from .NET 11 */
};

/* Counting. */

static uint32_t segment_head(clr_runtime *clr, clr_value segment) {
    return (uint32_t)clr_value_integer(clr, clr_value_named(clr, segment, "_headAndTail"), "Head");
}

/* A segment that takes no more items has twice its length added to its tail. */
static uint32_t segment_count(clr_runtime *clr, clr_value segment) {
    uint32_t length = clr_value_length(clr, clr_value_named(clr, segment, "_slots"));
    clr_value ends = clr_value_named(clr, segment, "_headAndTail");
    uint32_t count = (uint32_t)clr_value_integer(clr, ends, "Tail") - segment_head(clr, segment);
    if (count >= 2 * length)
        count -= 2 * length;
    return count <= length ? count : 0;
}

static void count_items(clr_runtime *clr, item_source *items) {
    const struct collection_shape *shape = items->shape;
    clr_value part = clr_value_named(clr, items->store, shape->store);
    if (shape->form == CHAINS) {
        clr_value counts = clr_value_named(clr, part, "_countPerLock");
        for (; items->parts < clr_value_length(clr, counts) && items->parts < MAX_PARTS;
             items->parts++)
            items->count +=
                (uint32_t)clr_value_bits(clr, clr_value_item(clr, counts, items->parts));
    } else if (shape->form == SEGMENTS) {
        for (; part.type && items->parts < MAX_PARTS; items->parts++) {
            items->count += segment_count(clr, part);
            part = clr_value_named(clr, part, "_nextSegment");
        }
    } else {
        int64_t freed =
            shape->form == ENTRIES ? clr_value_integer(clr, items->store, "_freeCount") : 0;
        items->count = (uint32_t)((uint64_t)clr_value_integer(clr, items->store, shape->count) -
                                  (uint64_t)freed);
    }
}

static bool has_known_fields(clr_runtime *clr, const struct collection_shape *shape,
                             clr_value owner) {
    clr_value store = clr_value_named(clr, owner, shape->store);
    if (shape->count && !clr_value_named(clr, owner, shape->count).element)
        return false;
    if (shape->form == RING)
        return clr_value_is_object(store) && store.type->kind == TYPE_ARRAY;
    return store.element == SIG_CLASS && (store.type || (shape->count && !store.address));
}

/* Makes `value` one of the framework's class, whose fields a derived class could hide. */
static const struct collection_shape *find_shape(clr_runtime *clr, clr_value *value) {
    for (int depth = 0; value->type && depth < MAX_BASES; depth++) {
        for (size_t i = 0; i < ARRAY_LEN(shapes); i++)
            if (clr_value_is(clr, *value, shapes[i].name) &&
                has_known_fields(clr, &shapes[i], *value))
                return &shapes[i];
        value->type = clr_type_at(clr, value->type->parent);
    }
    return NULL;
}

bool items_open(clr_runtime *clr, clr_value value, item_source *found) {
    *found = (item_source){0};
    for (int depth = 0; depth < MAX_WRAPPERS && value.element && value.type; depth++) {
        if (value.type->kind == TYPE_ARRAY) {
            *found = (item_source){&array_shape, value, depth ? found->base : value.type,
                                   clr_value_length(clr, value), 0};
            return true;
        }
        const struct collection_shape *shape = find_shape(clr, &value);
        if (!shape)
            return false;
        found->base = depth ? found->base : value.type;
        if (shape->form != WRAPPER) {
            *found = (item_source){.shape = shape, .store = value, .base = found->base};
            count_items(clr, found);
            return true;
        }
        value = clr_value_named(clr, value, shape->store);
    }
    return false;
}

item_source items_of_another(clr_runtime *clr, const item_source *like, uint64_t address) {
    item_source found = {.shape = like->shape, .store = like->store, .base = like->base};
    found.store.address = address;
    count_items(clr, &found);
    return found;
}

bool items_have_keys(const item_source *collection) {
    return collection->shape->key;
}

/* Walking. */

typedef struct {
    clr_runtime *clr;
    const struct collection_shape *shape;
    item_walk walk;
    uint64_t left; /* items still to come; 0 also once the visitor has had enough */
} walker;

static clr_value field(const walker *self, clr_value owner, const char *name) {
    return name ? clr_value_named(self->clr, owner, name) : (clr_value){0};
}

static bool step(walker *self) {
    if (!self->left || !*self->walk.steps_left)
        return false;
    --*self->walk.steps_left;
    return true;
}

static void give(walker *self, clr_value key, clr_value item) {
    self->left--;
    if (self->walk.skipped)
        self->walk.skipped--;
    else if (!self->walk.visit(self->walk.context, key, item))
        self->left = 0;
}

static void give_entry(walker *self, clr_value entry) {
    give(self, field(self, entry, self->shape->key), field(self, entry, self->shape->item));
}

static void walk_array(walker *self, clr_value owner, clr_value array) {
    uint64_t length = clr_value_length(self->clr, array), count = self->left;
    uint64_t head = (uint32_t)clr_value_bits(self->clr, field(self, owner, self->shape->next));
    clr_value keys = field(self, owner, self->shape->key);
    uint64_t first = self->walk.skipped;
    self->walk.skipped = 0;
    for (uint64_t i = first; i < count && count <= length && step(self); i++) {
        uint64_t at = self->shape->form == REVERSED ? count - 1 - i : (head + i) % length;
        clr_value item = clr_value_item(self->clr, array, at);
        give(self, clr_value_item(self->clr, keys, at),
             self->shape->item ? field(self, item, self->shape->item) : item);
    }
}

static void walk_chain(walker *self, clr_value node) {
    for (; node.type && step(self); node = field(self, node, self->shape->next))
        give_entry(self, node);
}

static bool is_in_use(const walker *self, clr_value entry, clr_value array) {
    if (self->shape->form == ENTRIES)
        return clr_value_integer(self->clr, entry, self->shape->next) >= -1;
    /* A Hashtable marks a removed key with its array of buckets. */
    uint64_t key = field(self, entry, self->shape->key).address;
    return key && key != array.address;
}

static void walk_table(walker *self, clr_value array) {
    for (uint32_t i = 0; step(self); i++) {
        clr_value entry = clr_value_item(self->clr, array, i);
        if (!entry.element)
            return;
        if (self->shape->form == CHAINS) /* .NET 8 put each bucket in a struct */
            walk_chain(self, entry.element == SIG_STRUCT ? field(self, entry, "_node") : entry);
        else if (is_in_use(self, entry, array))
            give_entry(self, entry);
    }
}

static void walk_segments(walker *self, clr_value segment) {
    for (; segment.type && step(self); segment = field(self, segment, "_nextSegment")) {
        clr_value slots = field(self, segment, "_slots");
        uint32_t mask = clr_value_length(self->clr, slots) - 1;
        uint32_t head = segment_head(self->clr, segment);
        for (uint32_t i = 0, count = segment_count(self->clr, segment); i < count && step(self);
             i++)
            give(self, (clr_value){0},
                 field(self, clr_value_item(self->clr, slots, (head + i) & mask), "Item"));
    }
}

static void walk_tree(walker *self, clr_value node, int height) {
    if (!node.type || height > MAX_TREE_HEIGHT || !step(self))
        return;
    walk_tree(self, field(self, node, "<Left>k__BackingField"), height + 1);
    clr_value item = field(self, node, "<Item>k__BackingField");
    if (self->left)
        give(self, field(self, item, self->shape->key),
             self->shape->item ? field(self, item, self->shape->item) : item);
    walk_tree(self, field(self, node, "<Right>k__BackingField"), height + 1);
}

void items_walk(clr_runtime *clr, const item_source *collection, item_walk walk) {
    walker self = {clr, collection->shape, walk, collection->count};
    clr_value owner = collection->store;
    clr_value store = self.shape->store ? field(&self, owner, self.shape->store) : owner;
    switch (self.shape->form) {
    case RING:
    case REVERSED:
        walk_array(&self, owner, store);
        break;
    case ENTRIES:
    case BUCKETS:
        walk_table(&self, store);
        break;
    case CHAINS:
        walk_table(&self, field(&self, store, "_buckets"));
        break;
    case LINKS:
        walk_chain(&self, store);
        break;
    case SEGMENTS:
        walk_segments(&self, store);
        break;
    default:
        walk_tree(&self, store, 0);
    }
}
