#include "memory/inspect_source.h"

#include "analysis/type_name.h"
#include "base/memory.h"
#include "base/text.h"
#include "memory/clr/collections.h"
#include "memory/clr/reachable.h"
#include "memory/clr/type_index.h"
#include "memory/inspect/uses.h"
#include "memory/inspect/value_reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define MAX_BASES 64
#define MOST_LISTED 8
#define IS_STATIC_CLASS 0x180 /* abstract and sealed */

typedef struct {
    clr_runtime *clr;
    const inspect_request *request;
    inspection *found;
    value_reader reader;
    what_path path;
    found_classes classes;
    clr_thread_list threads;
    bool has_checked_dump, is_whole;
    /* A path may be followed from several starts, and fails if it can be followed from none. */
    size_t followed;
    error dead_end;
} inspector;

/* Following a path. */

typedef struct {
    inspector *owner;
    const char *wanted;
    bool is_found, has_plain_keys;
    clr_value item;
} item_search;

static bool take_item(void *context, clr_value key, clr_value item) {
    (void)key;
    item_search *search = context;
    search->item = item;
    search->is_found = true;
    return false;
}

static bool take_if_key(void *context, clr_value key, clr_value item) {
    item_search *search = context;
    value_reader *reader = &search->owner->reader;
    size_t length = strlen(search->wanted), bytes = reader->bytes;
    size_t quotes = length >= 2 && strchr("\"'", *search->wanted) ? 1 : 0;
    value_node node = value_read(reader, key, -1, length + 1);
    bool is_same = node.text && strlen(node.text) == length - 2 * quotes &&
                   strncmp(node.text, search->wanted + quotes, length - 2 * quotes) == 0;
    search->has_plain_keys |= node.kind == VALUE_NUMBER;
    /* The key is not kept, so it costs steps and no room. */
    uint64_t steps = (reader->bytes - bytes) / 1000;
    reader->steps_left -= steps < reader->steps_left ? steps : reader->steps_left;
    reader->bytes = bytes;
    value_node_free(&node);
    return !is_same || take_item(context, key, item);
}

/* By its key if it has one, and else by its place, unless the keys are numbers too. */
static bool find_item(inspector *self, clr_value *value, const char *wanted, const char *name,
                      error *err) {
    item_source items;
    if (!items_open(self->clr, *value, &items))
        return fail(err, ERROR_BAD_INPUT, "%s is not a collection that clrwatch knows", name) ||
               with_remedy(err, "inspect it, and go on through one of its fields");
    item_search search = {.owner = self, .wanted = wanted};
    item_walk walk = {&search, take_if_key, 0, &self->reader.steps_left};
    if (items_have_keys(&items))
        items_walk(self->clr, &items, walk);
    walk.visit = take_item;
    walk.skipped = strtoull(wanted, NULL, 10);
    if (!search.is_found && !search.has_plain_keys && !wanted[strspn(wanted, "0123456789")])
        items_walk(self->clr, &items, walk);
    *value = search.is_found ? search.item : *value;
    return search.is_found ||
           fail(err, ERROR_BAD_INPUT, "%s has no [%s] among its %" PRIu64 " items", name, wanted,
                items.count);
}

static bool take_step(inspector *self, clr_value *value, const what_step *step, buffer *name,
                      error *err) {
    *value = clr_value_unwrapped(self->clr, *value);
    if (value->element == SIG_CLASS && !value->address)
        return fail(err, ERROR_BAD_INPUT, "%s is null", name->data);
    if (step->is_index) {
        if (!find_item(self, value, step->name, name->data, err))
            return false;
        buffer_printf(name, "[%s]", step->name);
        return true;
    }
    buffer nearest = {0};
    const clr_field *field = names_find_field(self->clr, value->type, step->name, &nearest);
    if (field) {
        *value = clr_value_field(self->clr, *value, field);
        buffer_add_char(name, '.');
        names_add_member(name, field->name);
    } else {
        error_set(err, ERROR_BAD_INPUT, "%s has no field '%s'", name->data, step->name);
        if (nearest.size)
            error_set_remedy(err, "the nearest is '%s'", nearest.data);
    }
    buffer_free(&nearest);
    return field;
}

static bool is_unreadable(clr_value value) {
    return !value.element ||
           (!value.type && value.address && !signature_element_size(value.element));
}

/* Takes `name`. Where the path ends early, the value that it ends at is shown. */
static value_node follow(inspector *self, clr_value value, buffer *name, size_t step, int depth) {
    error failure = {0};
    while (step < self->path.count && !is_unreadable(value) &&
           take_step(self, &value, &self->path.steps[step], name, &failure))
        step++;
    if (failure.code && !self->dead_end.code)
        self->dead_end = failure;
    self->followed += !failure.code;
    bool was_named = self->path.has_address || self->path.count > self->classes.steps;
    value_node node = value_read(&self->reader, value, failure.code ? -1 : depth,
                                 was_named ? VALUE_MAX_ROOT_UNITS : VALUE_MAX_UNITS);
    self->reader.bytes += name->size;
    node.name = buffer_release(name);
    return node;
}

static void add_object(inspector *self, clr_object object, size_t step) {
    buffer name = {0};
    buffer_printf(&name, "0x%" PRIx64, object.address);
    value_node node = follow(self, clr_value_of_object(object), &name, step, self->request->depth);
    *(value_node *)ARRAY_PUSH(&self->found->objects) = node;
}

/* Statics. */

static buffer name_static(const char *class_name, const char *field) {
    buffer name = {0};
    type_name_add(&name, class_name ? class_name : "?", false);
    buffer_add_char(&name, '.');
    names_add_member(&name, field);
    return name;
}

static void push_static(inspector *self, value_node node) {
    node.is_static = true;
    *(value_node *)ARRAY_PUSH(&self->found->statics) = node;
}

/* In a dump that is cut short or leaves the heap out, what was not found may exist all the same. */
static bool is_absence_certain(inspector *self) {
    if (!self->clr->layout.instantiations && self->found->classes.count &&
        strchr(self->found->classes.items[0].name, '<')) {
        inspection_add_shortfall(self->found,
                                 "the statics of a generic class can be read from .NET 7 on");
        return false;
    }
    if (!self->has_checked_dump) {
        clr_region_list regions = clr_regions(self->clr);
        self->is_whole = regions.is_whole && !image_get_facts(self->clr->space)->missing_bytes;
        for (size_t i = 0; i < regions.count; i++) {
            clr_region region = regions.items[i];
            self->is_whole &=
                region.end <= region.start || image_at(self->clr->space, region.end - 1).size > 0;
        }
        self->has_checked_dump = true;
        free(regions.items);
    }
    if (!self->is_whole)
        inspection_add_shortfall(self->found, "the dump lacks some of the runtime's memory");
    return self->is_whole;
}

static void add_unset(inspector *self, const char *class_name, const char *field) {
    buffer name = name_static(class_name, field);
    self->followed++;
    self->reader.bytes += 2 * sizeof(value_node) + name.size;
    push_static(self, (value_node){.kind = is_absence_certain(self) ? VALUE_UNSET : VALUE_MISSING,
                                   .name = buffer_release(&name)});
}

/* A thread static has a value for each thread that has used its class. */
static void add_static(inspector *self, const clr_field *field, size_t step, int depth) {
    bool is_per_thread = field->kind == FIELD_THREAD_STATIC;
    const char *class_name = clr_type_name(self->clr, field->owner);
    size_t before = self->found->statics.count;
    if (is_per_thread && !self->threads.items)
        self->threads = clr_threads(self->clr);
    if (is_per_thread && !self->threads.is_whole)
        inspection_add_shortfall(self->found,
                                 "the list of threads is damaged, so some are missing");
    for (size_t i = 0;
         i < (is_per_thread ? self->threads.count : 1) && value_reader_has_room(&self->reader);
         i++) {
        const clr_thread *thread = is_per_thread ? &self->threads.items[i] : NULL;
        clr_value value = clr_value_static(self->clr, field, thread);
        self->reader.bytes += 8;
        if ((!value.element && !value.address) || (thread && !thread->os_id))
            continue;
        buffer name = name_static(class_name, field->name);
        value_node node = follow(self, value, &name, step, depth);
        node.thread = thread ? thread->os_id : 0;
        push_static(self, node);
    }
    if (self->found->statics.count == before && value_reader_has_room(&self->reader))
        add_unset(self, class_name, field->name);
}

/* Of `member` alone, if it is given. */
static void add_statics_of(inspector *self, const clr_type *type, const class_member *member) {
    for (int i = 0; member && type && i < MAX_BASES &&
                    (type->module != member->owner.module || type->row != member->owner.row);
         i++)
        type = clr_type_at(self->clr, type->parent);
    clr_fields fields = clr_type_fields(self->clr, type);
    for (size_t i = 0; i < fields.count && value_reader_has_room(&self->reader); i++) {
        const clr_field *field = &fields.items[i];
        self->reader.bytes++;
        if (member && field->row == TOKEN_ROW(member->token))
            add_static(self, field, self->classes.steps + 1, self->request->depth);
        else if (!member && field->kind != FIELD_OF_INSTANCE && field->kind != FIELD_IN_IMAGE)
            add_static(self, field, self->path.count, self->request->depth - 1);
    }
}

static clr_type_list namesakes(const inspector *self) {
    class_row first = self->classes.classes[0];
    return clr_types_named(self->clr, metadata_type(first.module->tables, first.row).name);
}

/* Returns how many loaded types the class has. */
static size_t add_statics(inspector *self, const class_member *member) {
    clr_type_list named = namesakes(self);
    size_t count = 0;
    for (size_t i = 0; i < named.count; i++) {
        if (!clr_type_has_own_statics(named.items[i]) ||
            !names_is_type(self->clr, named.items[i], &self->classes, &self->path))
            continue;
        add_statics_of(self, named.items[i], member);
        count++;
    }
    return count;
}

static void add_static_without_storage(inspector *self, class_member member) {
    const metadata *tables = member.owner.module->tables;
    field_definition field = metadata_field(tables, TOKEN_ROW(member.token));
    buffer class_name = {0};
    metadata_add_type_name(&class_name, tables, member.owner.row);
    if (field.flags & FIELD_IS_LITERAL) {
        buffer name = name_static(buffer_text(&class_name), field.name);
        value_node node = value_read_constant(tables, TOKEN_ROW(member.token));
        node.name = buffer_release(&name);
        push_static(self, node);
    } else {
        add_unset(self, buffer_text(&class_name), field.name);
    }
    buffer_free(&class_name);
}

/* Type arguments that fit nothing are likelier a slip than a type that was never used. */
static bool check_arguments(const inspector *self, error *err) {
    clr_type_list named = namesakes(self);
    buffer others = {0};
    size_t count = 0;
    for (size_t i = 0; i < named.count; i++) {
        const clr_type *type = named.items[i];
        const char *name = clr_type_name(self->clr, type);
        if (!name || !clr_type_has_own_statics(type) ||
            !names_is_type(self->clr, type, &self->classes, NULL))
            continue;
        if (names_is_type(self->clr, type, &self->classes, &self->path)) {
            count = 0;
            break;
        }
        if (count++ < MOST_LISTED) {
            buffer_add_text(&others, others.size ? ", '" : "'");
            type_name_add(&others, name, false);
            buffer_add_char(&others, '\'');
        }
    }
    if (count) {
        error_set(err, ERROR_BAD_INPUT,
                  "the class is not loaded with those type arguments, but only as %s%s",
                  others.data, count > MOST_LISTED ? " and others" : "");
    }
    buffer_free(&others);
    return !count;
}

/* Instances. */

typedef struct {
    inspector *owner;
    buffer bare_name;  /* of a type that has no TypeDef; else empty */
    uint8_t *verdicts; /* by the type's number: 0 if not yet judged, else 1 + whether it counts */
    size_t capacity;
    struct {
        clr_object *items;
        size_t count, capacity;
    } first;
} instance_search;

static bool has_bare_name(clr_runtime *clr, const clr_type *type, const char *wanted) {
    const char *own = clr_type_name(clr, type);
    buffer name = {0};
    buffer bare = {0};
    type_name_add(&name, own ? own : "?", false);
    what_add_bare(&bare, buffer_text(&name));
    bool same = strcasecmp(buffer_text(&bare), wanted) == 0;
    buffer_free(&name);
    buffer_free(&bare);
    return same;
}

static bool counts(const instance_search *search, const clr_type *type) {
    const inspector *self = search->owner;
    if (search->bare_name.size)
        return has_bare_name(self->clr, type, search->bare_name.data);
    const clr_type *implemented = NULL;
    for (size_t i = 0; (implemented = clr_type_interface(self->clr, type, i)); i++)
        if (names_is_type(self->clr, implemented, &self->classes, &self->path))
            return true;
    for (int i = 0; type && i < MAX_BASES; i++, type = clr_type_at(self->clr, type->parent))
        if (names_is_type(self->clr, type, &self->classes, &self->path))
            return true;
    return false;
}

static bool note_instance(void *context, clr_object object, uint64_t size) {
    (void)size;
    instance_search *search = context;
    size_t top = search->owner->request->top, number = object.type->number;
    if (number >= search->capacity)
        search->verdicts = array_reserve(search->verdicts, &search->capacity, number + 1, 1);
    if (!search->verdicts[number])
        search->verdicts[number] = 1 + counts(search, object.type);
    if (search->verdicts[number] == 1)
        return true;
    search->owner->found->instances++;
    if (search->first.count < (top ? top : INSPECT_DEFAULT_INSTANCES) &&
        search->first.count < INSPECT_MAX_INSTANCES)
        *(clr_object *)ARRAY_PUSH(&search->first) = object;
    return true;
}

/* Dead ones are shown only where no live one is found. */
static void add_instances(inspector *self, const char *type_name) {
    instance_search search = {.owner = self};
    buffer shortfall = {0};
    if (type_name)
        what_add_bare(&search.bare_name, type_name);
    clr_reachable *reachable = clr_find_reachable(self->clr, self->request->percent, 90);
    clr_each_reachable(reachable, note_instance, &search);
    if (clr_add_reachable_shortfall(&shortfall, reachable))
        inspection_add_shortfall(self->found, shortfall.data);
    clr_reachable_free(reachable);
    self->found->has_instances = self->found->are_reachable = true;
    if (!self->found->instances) {
        clr_walk_heap(self->clr, note_instance, &search);
        self->found->are_reachable = !self->found->instances;
    }
    for (size_t i = 0; i < search.first.count && value_reader_has_room(&self->reader); i++)
        add_object(self, search.first.items[i], self->classes.steps);
    buffer_free(&shortfall);
    buffer_free(&search.bare_name);
    free(search.verdicts);
    free(search.first.items);
}

/* What was asked for. */

static bool inspect_address(inspector *self, error *err) {
    clr_object object = clr_object_at(self->clr, self->path.address);
    if (!object.type || object.type->kind == TYPE_FREE)
        return fail(err, ERROR_BAD_INPUT, "no object begins at 0x%" PRIx64, self->path.address) ||
               with_remedy(err, "an address holds for one dump only, since the GC moves objects");
    add_object(self, object, 1);
    return true;
}

static bool inspect_class(inspector *self, error *err) {
    class_row first = self->classes.classes[0];
    if (!check_arguments(self, err))
        return false;
    size_t loaded = add_statics(self, NULL);
    uint32_t flags = metadata_type(first.module->tables, first.row).flags;
    if ((flags & IS_STATIC_CLASS) != IS_STATIC_CLASS)
        add_instances(self, NULL);
    self->found->is_unloaded = !loaded && !self->found->instances && is_absence_certain(self);
    return true;
}

static class_member find_member(const inspector *self, size_t index) {
    return names_find_member(self->clr, self->classes.classes[index],
                             self->path.steps[self->classes.steps].name, self->request->uses);
}

static bool inspect_member(inspector *self, error *err) {
    class_member member = find_member(self, 0);
    uint32_t flags = metadata_field(member.owner.module->tables, TOKEN_ROW(member.token)).flags;
    if (!check_arguments(self, err))
        return false;
    if (!(flags & FIELD_IS_STATIC)) {
        add_instances(self, NULL);
        return true;
    }
    /* Assemblies that share the class's name may have the field in different rows. */
    found_classes all = self->classes;
    self->classes.count = 1;
    for (size_t i = 0; i < all.count && !(flags & FIELD_IS_LITERAL); i++) {
        self->classes.classes[0] = all.classes[i];
        class_member own = find_member(self, 0);
        add_statics(self, &own);
    }
    if (!self->found->statics.count)
        add_static_without_storage(self, member);
    return true;
}

static bool refuse_uses(error *err) {
    return fail(err, ERROR_USAGE, "--uses takes a class and one of its own fields") ||
           with_remedy(err,
                       "write it as in 'Settings.CacheSize', whether or not the field is static");
}

static bool inspect_uses(inspector *self, error *err) {
    if (self->path.count != self->classes.steps + 1)
        return refuse_uses(err);
    class_member member = find_member(self, 0);
    if (TOKEN_TABLE(member.token) == TABLE_FIELD &&
        (metadata_field(member.owner.module->tables, TOKEN_ROW(member.token)).flags &
         FIELD_IS_LITERAL))
        return fail(err, ERROR_BAD_INPUT,
                    "that is a constant: the compiler copies its value, and no IL names it");
    for (size_t i = 0; i < self->classes.count; i++) {
        member = find_member(self, i);
        *(inspected_class *)ARRAY_PUSH(&self->found->classes) = names_describe(member.owner);
        uses_find(self->clr, member, self->path.steps[self->classes.steps].name, self->found);
    }
    return true;
}

/* An array, a tuple or a keyword of C#, as `heap` lists them. */
static bool has_no_class(const char *what) {
    buffer name = {0};
    size_t length = strlen(what);
    bool is_so =
        *what == '(' || (length > 2 && what[length - 1] == ']' && strchr("[,", what[length - 2]));
    for (uint8_t element = SIG_BOOL; element <= SIG_OBJECT && !is_so; element++) {
        const char *own = signature_element_name(element);
        buffer_truncate(&name, 0);
        type_name_add(&name, own ? own : "", true);
        is_so = own && strcmp(what, buffer_text(&name)) == 0 && strcmp(what, own) != 0;
    }
    buffer_free(&name);
    return is_so;
}

static bool inspect(inspector *self, error *err) {
    const inspect_request *request = self->request;
    if (has_no_class(request->what)) {
        add_instances(self, request->what);
        return self->found->instances || !is_absence_certain(self) ||
               fail(err, ERROR_BAD_INPUT, "the heap has no object of type '%s'", request->what);
    }
    if (!what_parse(request->what, &self->path, err))
        return false;
    if (self->path.has_address)
        return inspect_address(self, err);
    if (!names_find_class(self->clr, &self->path, request->uses, &self->classes, err))
        return false;
    if (request->uses)
        return inspect_uses(self, err);
    for (size_t i = 0; i < self->classes.count; i++)
        *(inspected_class *)ARRAY_PUSH(&self->found->classes) =
            names_describe(self->classes.classes[i]);
    return self->classes.steps == self->path.count ? inspect_class(self, err)
                                                   : inspect_member(self, err);
}

bool inspect_check(const inspect_request *request, error *err) {
    what_path path = {0};
    bool ok = has_no_class(request->what) || what_parse(request->what, &path, err);
    if (ok && request->uses && (path.count < 2 || path.has_address))
        ok = refuse_uses(err);
    what_free(&path);
    return ok;
}

inspection *inspect_memory(clr_runtime *clr, const inspect_request *request, error *err) {
    inspector self = {.clr = clr, .request = request, .found = must_alloc(sizeof *self.found)};
    self.reader =
        value_reader_start(clr, self.found, request->top ? request->top : INSPECT_DEFAULT_ITEMS);
    bool ok = inspect_check(request, err) && inspect(&self, err);
    if (ok && self.dead_end.code && !self.followed) {
        *err = self.dead_end;
        ok = false;
        if (self.found->instances > self.found->objects.count && !err->remedy[0])
            error_set_remedy(err, "that is so of the first %zu instances; --top N tries more",
                             self.found->objects.count);
    }
    if (ok && clr->is_in_gc && !request->uses)
        inspection_add_shortfall(self.found,
                                 "the dump was taken during a GC, while objects were being moved");
    value_reader_end(&self.reader);
    what_free(&self.path);
    free(self.threads.items);
    if (ok)
        return self.found;
    inspection_free(self.found);
    return NULL;
}
