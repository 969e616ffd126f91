#include "memory/inspect/uses.h"

#include "analysis/type_name.h"
#include "base/memory.h"
#include "base/text.h"
#include "memory/metadata/il.h"
#include "memory/metadata/signature.h"

#include <stdlib.h>

#define MAX_TARGETS 64 /* each is a bit */
#define MAX_CODE (16U << 20)
#define LEAST_WORK (256U << 20)
#define MAX_PARAMETERS_TEXT 2048
#define METHOD_IS_VIRTUAL 0x40
#define CODE_KIND 3 /* of a method's implementation; 0 is IL */

_Static_assert((int)USE_READS == (int)IL_READS && (int)USE_NAMES == (int)IL_NAMES, "the same bits");

typedef struct {
    uint32_t token;
    size_t through; /* as in member_use */
} use_target;

typedef struct {
    use_target items[MAX_TARGETS];
    size_t count;
} target_list;

/* What a module's tokens stand for: a target's place + 1, or 0. */
typedef struct {
    const clr_module *module;
    uint8_t *member_refs;
    uint32_t member_ref_count;
} module_tokens;

typedef struct {
    clr_runtime *clr;
    inspection *found;
    class_row owner;
    target_list targets, accessors;
    uint64_t work_left; /* in bytes of IL, and their like */
    buffer owner_name, left, right;
} use_search;

static bool spend(use_search *self, uint64_t work) {
    self->work_left -= work < self->work_left ? work : self->work_left;
    if (!self->work_left || self->found->uses.count >= USES_MAX_COUNT) {
        inspection_add_shortfall(self->found, "the search was cut short, at its limit");
        return false;
    }
    return true;
}

static void add_parameters(buffer *out, const metadata *tables, span signature,
                           bool with_namespaces) {
    cursor in = cursor_over(signature);
    buffer type = {0};
    size_t end = out->size + MAX_PARAMETERS_TEXT;
    buffer_add_char(out, '(');
    for (uint32_t i = 0, count = signature_start_parameters(&in);
         i < count && !in.failed && out->size < end; i++) {
        buffer_truncate(&type, 0);
        signature_add_type_name(&type, tables, &in);
        buffer_add_text(out, i ? ", " : "");
        type_name_add(out, buffer_text(&type), with_namespaces);
    }
    buffer_add_char(out, ')');
    buffer_free(&type);
}

/* Which tokens mean the targets. */

static bool defines_owner(use_search *self, const clr_module *module) {
    const char *name = metadata_type(self->owner.module->tables, self->owner.row).name;
    for (uint32_t row = metadata_type_count(module->tables); row > 0 && spend(self, 10); row--) {
        if (strcmp(metadata_text(module->tables, TABLE_TYPE_DEF, row, 1), name) != 0)
            continue;
        buffer_truncate(&self->left, 0);
        metadata_add_type_name(&self->left, module->tables, row);
        if (strcmp(buffer_text(&self->left), buffer_text(&self->owner_name)) == 0)
            return true;
    }
    return false;
}

/* A reference may name a facade that forwards the type. So any assembly will do, but for one that
 * has a class of that name itself. */
static bool leads_to_owner(use_search *self, const char *assembly) {
    const clr_module_list *modules = clr_modules(self->clr);
    if (strcmp(assembly, metadata_assembly_name(self->owner.module->tables)) == 0)
        return true;
    for (size_t i = 0; i < modules->count && spend(self, 10); i++)
        if (strcmp(assembly, metadata_assembly_name(modules->items[i]->tables)) == 0)
            return !defines_owner(self, modules->items[i]);
    return true;
}

static bool is_owner(use_search *self, const clr_module *module, uint32_t parent) {
    uint32_t type = signature_plain_type(module->tables, parent);
    if (TOKEN_TABLE(type) != TABLE_TYPE_REF)
        return module == self->owner.module && type == TOKEN(TABLE_TYPE_DEF, self->owner.row);
    buffer_truncate(&self->left, 0);
    signature_add_token_name(&self->left, module->tables, type);
    return spend(self, self->left.size) &&
           strcmp(buffer_text(&self->left), buffer_text(&self->owner_name)) == 0 &&
           leads_to_owner(self, metadata_reference_assembly(module->tables, TOKEN_ROW(type)));
}

static bool refers_to(use_search *self, const clr_module *module, uint32_t row, uint32_t target) {
    const metadata *home = self->owner.module->tables;
    bool is_field = TOKEN_TABLE(target) == TABLE_FIELD;
    const char *name = is_field ? metadata_field(home, TOKEN_ROW(target)).name
                                : metadata_method(home, TOKEN_ROW(target)).name;
    if (strcmp(metadata_text(module->tables, TABLE_MEMBER_REF, row, 1), name) != 0)
        return false;
    span signature = metadata_blob(module->tables, TABLE_MEMBER_REF, row, 2);
    if (signature_is_field(signature) != is_field ||
        !is_owner(self, module, metadata_cell(module->tables, TABLE_MEMBER_REF, row, 0)))
        return false;
    if (is_field)
        return true;
    buffer_truncate(&self->left, 0);
    buffer_truncate(&self->right, 0);
    add_parameters(&self->left, module->tables, signature, true);
    add_parameters(&self->right, home, metadata_method(home, TOKEN_ROW(target)).signature, true);
    return spend(self, 10 * (self->left.size + self->right.size)) &&
           strcmp(self->left.data, self->right.data) == 0;
}

/* False if the module cannot name any target. */
static bool map_tokens(use_search *self, module_tokens *tokens) {
    bool any = tokens->module == self->owner.module;
    tokens->member_ref_count = metadata_row_count(tokens->module->tables, TABLE_MEMBER_REF);
    tokens->member_refs = must_alloc((size_t)tokens->member_ref_count + 1);
    for (uint32_t row = 1; row <= tokens->member_ref_count && spend(self, 10 * self->targets.count);
         row++) {
        for (size_t i = 0; i < self->targets.count && !tokens->member_refs[row]; i++)
            if (refers_to(self, tokens->module, row, self->targets.items[i].token))
                tokens->member_refs[row] = (uint8_t)(i + 1);
        any |= tokens->member_refs[row] != 0;
    }
    return any;
}

static size_t target_of(const use_search *self, const module_tokens *tokens, uint32_t token) {
    if (TOKEN_TABLE(token) == TABLE_METHOD_SPEC)
        token = metadata_cell(tokens->module->tables, TABLE_METHOD_SPEC, TOKEN_ROW(token), 0);
    if (TOKEN_TABLE(token) == TABLE_MEMBER_REF)
        return TOKEN_ROW(token) <= tokens->member_ref_count ? tokens->member_refs[TOKEN_ROW(token)]
                                                            : 0;
    for (size_t i = 0; tokens->module == self->owner.module && i < self->targets.count; i++)
        if (self->targets.items[i].token == token)
            return i + 1;
    return 0;
}

/* Reading the methods. */

static void add_target(use_search *self, target_list *list, use_target target) {
    if (list->count < MAX_TARGETS)
        list->items[list->count++] = target;
    else
        inspection_add_shortfall(
            self->found, "the member has too many accessors or overloads to follow them all");
}

static void add_use(use_search *self, class_row class, uint32_t row, unsigned kinds,
                    const use_target *target) {
    method_definition method = metadata_method(class.module->tables, row);
    buffer name = {0};
    buffer_add_text(&name, method.name);
    add_parameters(&name, class.module->tables, method.signature, false);
    bool is_setter =
        (kinds & (USE_WRITES | USE_TAKES_ADDRESS)) && text_starts_with(method.name, "Set");
    bool is_accessor = TOKEN_TABLE(target->token) == TABLE_FIELD &&
                       class.module == self->owner.module && class.row == self->owner.row &&
                       (is_setter || names_is_accessor(method.name));
    *(member_use *)ARRAY_PUSH(&self->found->uses) = (member_use){names_describe(class),
                                                                 buffer_release(&name),
                                                                 kinds,
                                                                 target->through,
                                                                 method.flags & METHOD_IS_VIRTUAL,
                                                                 is_accessor};
    if (is_accessor)
        add_target(self, &self->accessors,
                   (use_target){TOKEN(TABLE_METHOD, TOKEN_ROW(row)), self->found->uses.count});
}

/* False if its IL is missing or damaged. */
static bool search_method(use_search *self, const module_tokens *tokens, class_row class,
                          uint32_t row) {
    const metadata *tables = class.module->tables;
    uint32_t rva = metadata_cell(tables, TABLE_METHOD, row, 0);
    if (!rva || (metadata_cell(tables, TABLE_METHOD, row, 1) & CODE_KIND))
        return true;
    uint64_t address = clr_module_address(self->clr, class.module, rva);
    uint8_t header[IL_HEADER_SIZE];
    il_code code;
    /* A short method may end where the image does. */
    if (!address ||
        !(image_read(self->clr->space, address, header, sizeof header) ||
          image_read(self->clr->space, address, header, 1)) ||
        !il_read_header((span){header, sizeof header}, &code) || code.size > MAX_CODE ||
        !spend(self, code.size))
        return false;
    uint8_t *bytes = must_alloc((size_t)code.size + 1);
    unsigned kinds[MAX_TARGETS + 1] = {0};
    bool is_there = image_read(self->clr->space, address + code.offset, bytes, code.size);
    cursor in = cursor_over((span){bytes, is_there ? code.size : 0});
    for (il_use use; il_next_use(&in, &use);)
        kinds[target_of(self, tokens, use.token)] |= use.access;
    free(bytes);
    self->found->has_used_files |= image_next_present(self->clr->space, address) != address;
    /* Overloads that were asked for by one name count as one member. */
    for (size_t i = 0, listed = 0; i < self->targets.count; i++)
        if (kinds[i + 1] && (self->targets.items[i].through || !listed++))
            add_use(self, class, row, kinds[i + 1], &self->targets.items[i]);
    return is_there && !in.failed;
}

static void note_unread(use_search *self, const clr_module *module, uint64_t methods) {
    const char *name = module->tables ? metadata_assembly_name(module->tables)
                       : module->path ? text_basename(module->path)
                                      : "?";
    inspection_add_shortfall(self->found,
                             "some methods could not be read, so there may be more uses");
    for (size_t i = 0; i < self->found->unread.count; i++)
        if (strcmp(self->found->unread.items[i].assembly, name) == 0)
            return;
    if (self->found->unread.count < USES_MAX_COUNT)
        *(unread_assembly *)ARRAY_PUSH(&self->found->unread) =
            (unread_assembly){must_strdup(name), methods};
}

static void search_module(use_search *self, const clr_module *module) {
    module_tokens tokens = {.module = module};
    uint32_t types = map_tokens(self, &tokens) ? metadata_type_count(module->tables) : 0;
    uint64_t unread = 0;
    for (uint32_t row = 1; row <= types && spend(self, 50); row++) {
        type_definition type = metadata_type(module->tables, row);
        for (uint32_t at = type.first_method; at < type.end_method && spend(self, 50); at++)
            unread += !search_method(self, &tokens, (class_row){module, row},
                                     metadata_method_row(module->tables, at));
    }
    free(tokens.member_refs);
    if (unread || (!module->tables && module->base))
        note_unread(self, module, unread);
}

/* Its own assembly first. */
static void search_all(use_search *self) {
    const clr_module_list *modules = clr_modules(self->clr);
    search_module(self, self->owner.module);
    for (size_t i = 0; i < modules->count && spend(self, 1000); i++)
        if (modules->items[i] != self->owner.module)
            search_module(self, modules->items[i]);
}

static void start_with_field(use_search *self, uint32_t token) {
    const metadata *tables = self->owner.module->tables;
    field_definition field = metadata_field(tables, TOKEN_ROW(token));
    cursor in = signature_of_field(field.signature);
    names_add_member(&self->left, field.name);
    signature_add_type_name(&self->right, tables, &in);
    free(self->found->member_type);
    self->found->member_type = buffer_release(&self->right);
    self->found->is_static = field.flags & FIELD_IS_STATIC;
    add_target(self, &self->targets, (use_target){token, 0});
}

static void start_with_methods(use_search *self, const char *name) {
    const metadata *tables = self->owner.module->tables;
    type_definition type = metadata_type(tables, self->owner.row);
    buffer_add_text(&self->left, name);
    for (uint32_t at = type.first_method; at < type.end_method; at++) {
        uint32_t row = metadata_method_row(tables, at);
        method_definition method = metadata_method(tables, row);
        if (!names_is_method(method.name, name))
            continue;
        self->found->is_virtual |= (method.flags & METHOD_IS_VIRTUAL) != 0;
        add_target(self, &self->targets, (use_target){TOKEN(TABLE_METHOD, TOKEN_ROW(row)), 0});
    }
}

void uses_find(clr_runtime *clr, class_member member, const char *name, inspection *found) {
    use_search self = {.clr = clr,
                       .found = found,
                       .owner = member.owner,
                       .work_left = LEAST_WORK + 4 * image_get_facts(clr->space)->size};
    metadata_add_type_name(&self.owner_name, member.owner.module->tables, member.owner.row);
    if (TOKEN_TABLE(member.token) == TABLE_FIELD)
        start_with_field(&self, member.token);
    else
        start_with_methods(&self, name);
    free(found->member);
    found->member = buffer_release(&self.left);
    search_all(&self);
    self.targets = self.accessors;
    if (self.targets.count)
        search_all(&self);
    buffer_free(&self.owner_name);
    buffer_free(&self.left);
    buffer_free(&self.right);
}
