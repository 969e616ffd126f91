#include "memory/inspect/names.h"

#include "analysis/type_name.h"
#include "base/memory.h"
#include "base/text.h"
#include "memory/clr/type_index.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define MAX_BASES 64
#define MAX_ROWS 20000000 /* of types and members that one search looks at */
#define MOST_CANDIDATES 8

/* Members. */

typedef enum {
    UNLIKE,
    LOOSELY, /* _size or m_size for Size */
    AS_METHOD,
    AS_SHOWN,
    EXACTLY,
} likeness;

static span shown_name(const char *name) {
    static const char *const endings[] = {">k__BackingField", ">i__Field", ">P"};
    for (size_t i = 0; *name == '<' && i < ARRAY_LEN(endings); i++)
        if (text_ends_with(name, endings[i]))
            return (span){(const uint8_t *)name + 1, strlen(name) - 1 - strlen(endings[i])};
    return (span){(const uint8_t *)name, strlen(name)};
}

void names_add_member(buffer *out, const char *field_name) {
    span shown = shown_name(field_name);
    buffer_add(out, shown.data, shown.size);
}

static likeness compare_field(const char *field, const char *name) {
    span shown = shown_name(field);
    const char *text = (const char *)shown.data;
    size_t length = strlen(name);
    if (shown.size == length && memcmp(text, name, length) == 0)
        return text == field ? EXACTLY : AS_SHOWN;
    if (strcmp(field, name) == 0)
        return EXACTLY;
    size_t prefix = shown.size - length;
    bool is_usual = prefix == 0 || ((prefix == 1 || prefix == 2) && text[prefix - 1] == '_');
    return is_usual && strncasecmp(text + prefix, name, length) == 0 ? LOOSELY : UNLIKE;
}

static size_t accessor_prefix(const char *method) {
    static const char *const prefixes[] = {"get_", "set_", "add_", "remove_"};
    for (size_t i = 0; i < ARRAY_LEN(prefixes); i++)
        if (text_starts_with(method, prefixes[i]))
            return strlen(prefixes[i]);
    return 0;
}

bool names_is_accessor(const char *method) {
    return accessor_prefix(method) > 0;
}

bool names_is_method(const char *method, const char *name) {
    if (strcmp(name, "ctor") == 0)
        return strcmp(method, ".ctor") == 0;
    return strcmp(method, name) == 0 || strcmp(method + accessor_prefix(method), name) == 0;
}

typedef struct {
    const char *name;
    bool with_methods;
    likeness best;
    class_member found;
    buffer *nearest; /* may be NULL */
    size_t distance, rows;
} member_search;

static void offer_spelling(const char *word, const char *candidate, buffer *nearest,
                           size_t *distance) {
    spelling search = {.word = word};
    spelling_offer(&search, candidate);
    if (nearest->size && search.distance >= *distance)
        return;
    buffer_truncate(nearest, 0);
    buffer_add_text(nearest, candidate);
    *distance = search.distance;
}

static bool offer_field(member_search *self, const char *field) {
    likeness like = compare_field(field, self->name);
    if (self->nearest) {
        buffer shown = {0};
        names_add_member(&shown, field);
        offer_spelling(self->name, buffer_text(&shown), self->nearest, &self->distance);
        buffer_free(&shown);
    }
    if (like <= self->best)
        return false;
    self->best = like;
    return true;
}

static void search_class(member_search *self, class_row class) {
    const metadata *tables = class.module ? class.module->tables : NULL;
    type_definition type = metadata_type(tables, class.row);
    for (uint32_t at = type.first_field; at < type.end_field && self->rows++ < MAX_ROWS; at++) {
        uint32_t row = metadata_field_row(tables, at);
        if (offer_field(self, metadata_field(tables, row).name))
            self->found = (class_member){class, TOKEN(TABLE_FIELD, TOKEN_ROW(row))};
    }
    for (uint32_t at = type.first_method;
         self->with_methods && at < type.end_method && self->rows++ < MAX_ROWS; at++) {
        uint32_t row = metadata_method_row(tables, at);
        const char *method = metadata_method(tables, row).name;
        /* A property's field tells more than its accessors do, since their callers come with it. */
        likeness like =
            names_is_accessor(method) && strcmp(method, self->name) != 0 ? LOOSELY : AS_METHOD;
        if (names_is_method(method, self->name) && like > self->best) {
            self->best = like;
            self->found = (class_member){class, TOKEN(TABLE_METHOD, TOKEN_ROW(row))};
        }
    }
}

static const clr_type *any_loaded(clr_runtime *clr, class_row class) {
    clr_type_list named = clr_types_named(clr, metadata_type(class.module->tables, class.row).name);
    for (size_t i = 0; i < named.count; i++)
        if (named.items[i]->module == class.module && named.items[i]->row == class.row)
            return named.items[i];
    return NULL;
}

static void search_with_bases(clr_runtime *clr, member_search *self, class_row class) {
    search_class(self, class);
    const clr_type *type = any_loaded(clr, class);
    for (int i = 0;
         i < MAX_BASES && self->best < AS_METHOD && type && (type = clr_type_at(clr, type->parent));
         i++)
        search_class(self, (class_row){type->module, type->row});
}

class_member names_find_member(clr_runtime *clr, class_row class, const char *name,
                               bool with_methods) {
    member_search search = {.name = name, .with_methods = with_methods};
    search_with_bases(clr, &search, class);
    return search.found;
}

const clr_field *names_find_field(clr_runtime *clr, const clr_type *type, const char *name,
                                  buffer *nearest) {
    member_search search = {.name = name, .nearest = nearest};
    const clr_field *found = NULL;
    for (int bases = 0; type && bases < MAX_BASES; bases++, type = clr_type_at(clr, type->parent)) {
        clr_fields fields = clr_type_fields(clr, type);
        for (size_t i = 0; i < fields.count; i++)
            if (fields.items[i].kind == FIELD_OF_INSTANCE &&
                offer_field(&search, fields.items[i].name))
                found = &fields.items[i];
    }
    return found;
}

/* Classes. */

/* Shop.Cache.Entry for Shop.Cache`2+Entry. Returns how many type arguments it takes. */
static size_t add_dotted_name(buffer *out, class_row class, bool with_brackets) {
    buffer name = {0};
    size_t arity = 0;
    metadata_add_type_name(&name, class.module->tables, class.row);
    for (const char *at = buffer_text(&name); *at;) {
        if (*at == '`' && isdigit((unsigned char)at[1]) && !strchr(at, '>')) {
            char *end = NULL;
            size_t count = strtoul(at + 1, &end, 10) % 100;
            if (with_brackets && count) {
                buffer_add_char(out, '<');
                buffer_add_repeated(out, ',', count - 1);
                buffer_add_char(out, '>');
            }
            arity += count;
            at = end;
        } else if (*at == '\\' && at[1]) {
            buffer_add_char(out, at[1]);
            at += 2;
        } else {
            buffer_add(out, *at == '+' ? "." : at, 1);
            at++;
        }
    }
    buffer_free(&name);
    return arity;
}

/* Joins the arguments of the first steps, and returns how many there are. */
static size_t add_given_arguments(buffer *out, const what_path *path, size_t steps) {
    size_t count = 0;
    for (size_t i = 0; i < steps; i++) {
        const char *at = path->steps[i].arguments;
        if (!at)
            continue;
        buffer_add_text(out, count++ ? "," : "");
        what_add_bare(out, at);
        for (int depth = 0; *at; at++) {
            depth += (strchr("<([", *at) != NULL) - (strchr(">)]", *at) != NULL);
            count += *at == ',' && depth == 0;
        }
    }
    return count;
}

typedef struct {
    clr_runtime *clr;
    const what_path *path;
    bool with_methods;
    found_classes *found;
    unsigned best;
    size_t rows;
    buffer name, wanted;
} class_search;

/* What makes one class a likelier meaning than another, from the least to the most telling. */
enum {
    FITS = 1 << 0,
    IS_LOADED = 1 << 1,
    HAS_ARITY = 1 << 2,
    IS_FULL_NAME = 1 << 3,
    PER_STEP = 1 << 4,
    HAS_CASE = PER_STEP * 2 * WHAT_MAX_STEPS,
    HAS_MEMBER = 2 * HAS_CASE,
};

static unsigned rank_class(class_search *self, class_row class, size_t steps) {
    buffer_truncate(&self->name, 0);
    buffer_truncate(&self->wanted, 0);
    size_t arity = add_dotted_name(&self->name, class, false);
    size_t given = add_given_arguments(&self->wanted, self->path, steps);
    buffer_truncate(&self->wanted, 0);
    for (size_t i = 0; i < steps; i++)
        buffer_printf(&self->wanted, "%s%s", i ? "." : "", self->path->steps[i].name);
    if (self->wanted.size > self->name.size || (given && given != arity))
        return 0;
    const char *tail = self->name.data + self->name.size - self->wanted.size;
    if (strcasecmp(tail, self->wanted.data) != 0 || (tail > self->name.data && tail[-1] != '.'))
        return 0;
    member_search member = {.with_methods = self->with_methods, .rows = self->rows};
    if (steps < self->path->count && !self->path->steps[steps].is_index) {
        member.name = self->path->steps[steps].name;
        search_with_bases(self->clr, &member, class);
        self->rows = member.rows;
    }
    return FITS | (any_loaded(self->clr, class) ? IS_LOADED : 0) |
           (given == arity ? HAS_ARITY : 0) | (tail == self->name.data ? IS_FULL_NAME : 0) |
           PER_STEP * (unsigned)steps | (strcmp(tail, self->wanted.data) == 0 ? HAS_CASE : 0) |
           (steps == self->path->count || member.best ? HAS_MEMBER : 0);
}

static void offer_class(class_search *self, class_row class) {
    const char *own = metadata_text(class.module->tables, TABLE_TYPE_DEF, class.row, 1);
    for (size_t i = 0; i < self->path->count && !self->path->steps[i].is_index; i++) {
        const char *name = self->path->steps[i].name;
        size_t length = strlen(name);
        if (strncasecmp(own, name, length) != 0 || (own[length] && own[length] != '`'))
            continue;
        self->rows += 100;
        unsigned rank = rank_class(self, class, i + 1);
        if (rank > self->best) {
            self->best = rank;
            self->found->count = 0;
            self->found->steps = i + 1;
        }
        if (rank && rank == self->best && self->found->count < NAMES_MAX_CLASSES)
            self->found->classes[self->found->count++] = class;
    }
}

static void each_class(class_search *self, void (*visit)(class_search *, class_row)) {
    const clr_module_list *modules = clr_modules(self->clr);
    self->rows = 0;
    for (size_t i = 0; i < modules->count; i++)
        for (uint32_t row = metadata_type_count(modules->items[i]->tables);
             row > 1 && self->rows++ < MAX_ROWS; row--)
            visit(self, (class_row){modules->items[i], row});
}

/* `best` falls with the distance, as a share of the name's length. */
static void offer_class_spelling(class_search *self, class_row class) {
    const char *own = metadata_text(class.module->tables, TABLE_TYPE_DEF, class.row, 1);
    char plain[64];
    text_copy(plain, sizeof plain, own);
    plain[strcspn(plain, "`")] = '\0';
    for (size_t i = 0; i < self->path->count && !self->path->steps[i].is_index; i++) {
        spelling search = {.word = self->path->steps[i].name};
        size_t length = strlen(search.word);
        if (length > 2 * strlen(plain) || strlen(plain) > 2 * length)
            continue;
        self->rows += 20;
        spelling_offer(&search, plain);
        if (3 * search.distance > length + 1)
            continue;
        unsigned rank = 4 * (unsigned)(100 - 100 * search.distance / length);
        const char *next = i + 1 < self->path->count ? self->path->steps[i + 1].name : NULL;
        if (next)
            rank += names_find_member(self->clr, class, next, true).token ? 400 : 0;
        rank += any_loaded(self->clr, class) != NULL;
        if (rank > self->best) {
            self->best = rank;
            self->found->classes[0] = class;
        }
    }
}

static bool refuse_unknown(class_search *self, error *err) {
    const clr_module_list *modules = clr_modules(self->clr);
    size_t unread = 0;
    for (size_t i = 0; i < modules->count; i++)
        unread += !modules->items[i]->tables && modules->items[i]->base;
    buffer_truncate(&self->name, 0);
    for (size_t i = 0; i < self->path->count && !self->path->steps[i].is_index; i++)
        buffer_printf(&self->name, "%s%s", i ? "." : "", self->path->steps[i].name);
    error_set(err, ERROR_BAD_INPUT, "no loaded assembly has a class that fits '%s'%s",
              buffer_text(&self->name), unread ? ", but the dump lacks the metadata of some" : "");
    each_class(self, offer_class_spelling);
    buffer_truncate(&self->name, 0);
    if (!self->best)
        return false;
    add_dotted_name(&self->name, self->found->classes[0], true);
    return with_remedy(err, "the nearest is '%s'", buffer_text(&self->name));
}

static bool refuse_member(class_search *self, error *err) {
    const char *name = self->path->steps[self->found->steps].name;
    buffer_truncate(&self->wanted, 0);
    member_search search = {.name = name, .nearest = &self->wanted};
    class_row likeliest = self->found->classes[0];
    for (size_t i = 0; i < self->found->count; i++) {
        size_t before = self->wanted.size ? search.distance : SIZE_MAX;
        search_with_bases(self->clr, &search, self->found->classes[i]);
        likeliest =
            self->wanted.size && search.distance < before ? self->found->classes[i] : likeliest;
    }
    buffer_truncate(&self->name, 0);
    add_dotted_name(&self->name, likeliest, true);
    error_set(err, ERROR_BAD_INPUT, "%s has no field '%s'", buffer_text(&self->name), name);
    if (names_find_member(self->clr, likeliest, name, true).token)
        return with_remedy(
            err,
            "it is a method, or a property with no field of its name; --uses lists its callers");
    return self->wanted.size && with_remedy(err, "the nearest is '%s'", buffer_text(&self->wanted));
}

static bool check_one_name(class_search *self, error *err) {
    buffer *list = &self->wanted;
    size_t names = 0;
    buffer_truncate(list, 0);
    for (size_t i = 0; i < self->found->count; i++) {
        buffer_truncate(&self->name, 0);
        buffer_add_char(&self->name, '\'');
        add_dotted_name(&self->name, self->found->classes[i], true);
        buffer_add_char(&self->name, '\'');
        if (!strstr(buffer_text(list), self->name.data) && names++ < MOST_CANDIDATES)
            buffer_printf(list, "%s%s", list->size ? ", " : "", self->name.data);
    }
    return names == 1 ||
           fail(err, ERROR_BAD_INPUT, "'%s' could be %s%s",
                self->path->steps[self->found->steps - 1].name, buffer_text(list),
                names > MOST_CANDIDATES ? " or others" : "") ||
           with_remedy(err, "give more of its name");
}

bool names_find_class(clr_runtime *clr, const what_path *path, bool with_methods,
                      found_classes *found, error *err) {
    class_search search = {.clr = clr, .path = path, .with_methods = with_methods, .found = found};
    each_class(&search, offer_class);
    /* A namespace may share its name with a class, which then is not what was misspelt. */
    bool ok = search.best & HAS_MEMBER ? check_one_name(&search, err)
              : search.best & HAS_CASE ? refuse_member(&search, err)
                                       : (search.best = 0, refuse_unknown(&search, err));
    buffer_free(&search.name);
    buffer_free(&search.wanted);
    return ok;
}

/* As in Cache<>, Cache<T> or Map<TKey, TValue>. */
static bool are_placeholders(const char *arguments) {
    for (const char *at = arguments; *at; at += *at == ',') {
        size_t length = strcspn(at, ",");
        if (length && (*at != 'T' || (length > 1 && !isupper((unsigned char)at[1]) &&
                                      !isdigit((unsigned char)at[1]))))
            return false;
        at += length;
    }
    return true;
}

static bool has_arguments(clr_runtime *clr, const clr_type *type, const char *given) {
    buffer name = {0};
    buffer joined = {0};
    for (size_t i = 0; i < clr_type_argument_count(clr, type); i++) {
        const clr_type *argument = clr_type_argument(clr, type, i);
        const char *own = argument ? clr_type_name(clr, argument) : NULL;
        buffer_truncate(&name, 0);
        type_name_add(&name, own ? own : "?", false);
        buffer_add_text(&joined, i ? "," : "");
        what_add_bare(&joined, buffer_text(&name));
    }
    bool same = strcasecmp(buffer_text(&joined), given) == 0;
    buffer_free(&name);
    buffer_free(&joined);
    return same;
}

bool names_is_type(clr_runtime *clr, const clr_type *type, const found_classes *found,
                   const what_path *path) {
    bool fits = false;
    for (size_t i = 0; i < found->count && !fits; i++)
        fits = type->kind != TYPE_ARRAY && type->module == found->classes[i].module &&
               type->row == found->classes[i].row;
    buffer given = {0};
    if (fits && path && add_given_arguments(&given, path, found->steps))
        fits =
            are_placeholders(buffer_text(&given)) || has_arguments(clr, type, buffer_text(&given));
    buffer_free(&given);
    return fits;
}

inspected_class names_describe(class_row class) {
    buffer name = {0};
    add_dotted_name(&name, class, true);
    return (inspected_class){buffer_release(&name),
                             must_strdup(metadata_assembly_name(class.module->tables)),
                             class.module->path ? must_strdup(class.module->path) : NULL};
}
