#include "memory/inspect/string_holders.h"

#include "analysis/type_name.h"
#include "base/memory.h"
#include "base/sorted.h"
#include "base/text.h"
#include "memory/clr/references.h"
#include "memory/inspect/names.h"

#include <stdlib.h>

#define GRAIN 16 /* no two objects begin within it */
#define MAX_RECURSION 32
#define MAX_PUT_OFF (1U << 20)
#define MAX_BASES 64

typedef struct {
    uint64_t start, end, first_bit;
} marked_region;

typedef struct {
    bool is_known, is_container, is_plumbing;
    uint64_t last_offset; /* the commonest question about a type is the previous one */
    const clr_field *last_field;
} type_notes;

typedef struct {
    clr_runtime *clr;
    holder_visitor visit;
    void *context;
    struct {
        marked_region *items;
        size_t count, capacity;
    } regions;
    uint8_t *marks;
    type_notes *notes; /* by the type's number */
    size_t note_capacity;
    struct {
        clr_object *items;
        size_t count, capacity;
    } put_off; /* links of long lists */
    bool enters_containers;
    string_holder holder;
} holder_search;

typedef struct {
    holder_search *search;
    const clr_type *type;
    int depth;
} referrer;

static void make_marks(holder_search *self) {
    clr_region_list regions = clr_regions(self->clr);
    uint64_t bits = 0, most = image_get_facts(self->clr->space)->size;
    for (size_t i = 0; i < regions.count; i++) {
        clr_region region = regions.items[i];
        uint64_t own = (region.end - region.start) / GRAIN + 1;
        if (own > most - bits)
            continue;
        *(marked_region *)ARRAY_PUSH(&self->regions) =
            (marked_region){region.start, region.end, bits};
        bits += own;
    }
    self->marks = must_alloc(bits / 8 + 1);
    free(regions.items);
}

/* Whether it had no mark yet. */
static bool mark(holder_search *self, uint64_t address) {
    size_t below = SORTED_COUNT_UP_TO(&self->regions, address);
    const marked_region *region = below ? &self->regions.items[below - 1] : NULL;
    if (!region || address >= region->end)
        return false;
    uint64_t bit = region->first_bit + (address - region->start) / GRAIN;
    bool is_new = !(self->marks[bit / 8] >> bit % 8 & 1);
    self->marks[bit / 8] |= (uint8_t)(1U << bit % 8);
    return is_new;
}

/* Its fields say nothing of whose data it is. */
static bool is_plumbing(clr_runtime *clr, const clr_type *type) {
    static const char *const prefixes[] = {"System.Collections.",
                                           "System.ValueTuple`",
                                           "System.Tuple`",
                                           "System.Lazy`",
                                           "System.Runtime.CompilerServices.StrongBox`",
                                           "Microsoft.Extensions.Primitives.StringValues"};
    const char *name = type->kind == TYPE_ARRAY ? prefixes[0] : clr_type_name(clr, type);
    for (size_t i = 0; name && i < ARRAY_LEN(prefixes); i++)
        if (text_starts_with(name, prefixes[i]))
            return true;
    return false;
}

static type_notes *notes_of(holder_search *self, const clr_type *type) {
    if (type->number >= self->note_capacity)
        self->notes =
            array_reserve(self->notes, &self->note_capacity, type->number + 1, sizeof *self->notes);
    type_notes *notes = &self->notes[type->number];
    if (notes->is_known)
        return notes;
    *notes = (type_notes){true, false, is_plumbing(self->clr, type), UINT64_MAX, NULL};
    for (int i = 0; type && i < MAX_BASES; i++, type = clr_type_at(self->clr, type->parent))
        notes->is_container |= is_plumbing(self->clr, type);
    return notes;
}

static const clr_field *field_of(const referrer *from, uint64_t offset) {
    type_notes *notes = notes_of(from->search, from->type);
    uint64_t key = from->type->item_size ? offset % from->type->item_size : offset;
    if (notes->last_offset != key)
        notes->last_field = clr_reference_field(from->search->clr, from->type, offset);
    notes->last_offset = key;
    return notes->last_field;
}

static void enter(holder_search *self, clr_object container, int depth);

static void reach(holder_search *self, clr_object object, holding_way way, int depth) {
    if (!object.type)
        return;
    if (object.type->kind == TYPE_STRING && mark(self, object.address))
        self->visit(self->context, object.address,
                    (string_holder){self->holder.field, self->holder.root, way});
    else if (self->enters_containers && object.type->has_references &&
             notes_of(self, object.type)->is_container && mark(self, object.address))
        enter(self, object, depth);
}

static void follow_inner(void *context, uint64_t target, uint64_t offset) {
    const referrer *from = context;
    const clr_field *field = field_of(from, offset);
    if (field && !notes_of(from->search, field->owner)->is_plumbing)
        return;
    bool is_key = field && strcmp(field->name + (*field->name == '_'), "key") == 0;
    reach(from->search, clr_object_at(from->search->clr, target),
          is_key ? HELD_AS_KEY : HELD_AS_ITEM, from->depth + 1);
}

static void enter(holder_search *self, clr_object container, int depth) {
    if (depth < MAX_RECURSION)
        clr_each_reference(self->clr, container, clr_object_size(self->clr, container),
                           follow_inner, &(referrer){self, container.type, depth});
    else if (self->put_off.count < MAX_PUT_OFF)
        *(clr_object *)ARRAY_PUSH(&self->put_off) = container;
}

static void start_from(holder_search *self, uint64_t target, const clr_field *field,
                       clr_root_kind root) {
    self->holder = (string_holder){field, root, HELD_DIRECTLY};
    reach(self, clr_object_at(self->clr, target), HELD_DIRECTLY, 0);
    while (self->put_off.count)
        enter(self, self->put_off.items[--self->put_off.count], 0);
}

static void follow_field(void *context, uint64_t target, uint64_t offset) {
    const referrer *from = context;
    const clr_field *field = field_of(from, offset);
    if (field && !notes_of(from->search, field->owner)->is_plumbing)
        start_from(from->search, target, field, CLR_ROOT_STATIC);
}

/* An array of the app's own structs has fields worth naming too. */
static bool follow_fields(void *context, clr_object object, uint64_t size) {
    holder_search *self = context;
    if (!object.type->has_references)
        return true;
    const clr_type *own = object.type->kind == TYPE_ARRAY
                              ? clr_type_at(self->clr, object.type->element)
                              : object.type;
    if (own && !notes_of(self, own)->is_plumbing &&
        (own == object.type || own->kind == TYPE_STRUCT))
        clr_each_reference(self->clr, object, size, follow_field,
                           &(referrer){self, object.type, 0});
    return true;
}

static void follow_roots(holder_search *self, const clr_reachable *reachable, bool statics) {
    for (size_t i = 0; i < reachable->roots.count; i++) {
        const clr_root *root = &reachable->roots.items[i];
        if ((root->field != NULL) == statics)
            start_from(self, root->address, root->field, root->kind);
    }
    for (size_t i = 0; i < reachable->links.count; i++) {
        const clr_link *link = &reachable->links.items[i];
        if ((link->field != NULL) == statics)
            start_from(self, link->to, link->field,
                       link->field ? CLR_ROOT_STATIC : CLR_ROOT_HANDLE);
    }
}

void string_holders_find(clr_runtime *clr, const clr_reachable *reachable, holder_visitor visit,
                         void *context) {
    holder_search self = {.clr = clr, .visit = visit, .context = context};
    make_marks(&self);
    for (int pass = 0; pass < 2; pass++) {
        self.enters_containers = pass == 1;
        follow_roots(&self, reachable, true);
        clr_each_reachable(reachable, follow_fields, &self);
    }
    follow_roots(&self, reachable, false);
    free(self.regions.items);
    free(self.marks);
    free(self.notes);
    free(self.put_off.items);
}

char *string_holder_name(clr_runtime *clr, string_holder holder) {
    static const char *const ways[] = {"", "[*]", ".Keys[*]"};
    buffer name = {0};
    if (!holder.field)
        return must_strdup(holder.root >= CLR_ROOT_STACK       ? "(a thread's stack)"
                           : holder.root == CLR_ROOT_FINALIZER ? "(the finalizer queue)"
                           : holder.root == CLR_ROOT_RUNTIME   ? "(the runtime)"
                                                               : "(a GC handle)");
    const char *owner = clr_type_name(clr, holder.field->owner);
    type_name_add(&name, owner ? owner : "?", false);
    buffer_add_char(&name, '.');
    names_add_member(&name, holder.field->name);
    buffer_add_text(&name, ways[holder.way]);
    return buffer_release(&name);
}
