#include "memory/metadata/signature.h"

#include "base/memory.h"

#define MAX_SIZE 4096 /* bounds the work on one signature */
#define MAX_RANK 32
#define FIELD_CONVENTION 0x06
#define IS_GENERIC_METHOD 0x10
#define REQUIRED_MODIFIER 0x1f
#define OPTIONAL_MODIFIER 0x20
#define VARARG_SENTINEL 0x41

static const struct {
    char name[22];
    uint8_t size;
} elements[] = {
    [SIG_VOID] = {"System.Void", 0},
    [SIG_BOOL] = {"System.Boolean", 1},
    [SIG_CHAR] = {"System.Char", 2},
    [SIG_I1] = {"System.SByte", 1},
    [SIG_U1] = {"System.Byte", 1},
    [SIG_I2] = {"System.Int16", 2},
    [SIG_U2] = {"System.UInt16", 2},
    [SIG_I4] = {"System.Int32", 4},
    [SIG_U4] = {"System.UInt32", 4},
    [SIG_I8] = {"System.Int64", 8},
    [SIG_U8] = {"System.UInt64", 8},
    [SIG_R4] = {"System.Single", 4},
    [SIG_R8] = {"System.Double", 8},
    [SIG_STRING] = {"System.String", 0},
    [SIG_POINTER] = {"", 8},
    [SIG_BY_REFERENCE] = {"", 8},
    [SIG_TYPED_REFERENCE] = {"System.TypedReference", 0},
    [SIG_NATIVE_INT] = {"System.IntPtr", 8},
    [SIG_NATIVE_UINT] = {"System.UIntPtr", 8},
    [SIG_FUNCTION] = {"", 8},
    [SIG_OBJECT] = {"System.Object", 0},
};

const char *signature_element_name(uint8_t element) {
    return element < ARRAY_LEN(elements) && *elements[element].name ? elements[element].name : NULL;
}

size_t signature_element_size(uint8_t element) {
    return element < ARRAY_LEN(elements) ? elements[element].size : 0;
}

bool signature_is_field(span signature) {
    return signature.size > 0 && signature.data[0] == FIELD_CONVENTION;
}

cursor signature_of_field(span signature) {
    cursor in = cursor_over(signature);
    if (cursor_u8(&in) != FIELD_CONVENTION || in.left > MAX_SIZE)
        cursor_fail(&in);
    return in;
}

static uint32_t read_token(cursor *in) {
    static const metadata_table kinds[] = {TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_TYPE_SPEC,
                                           TABLE_MODULE};
    uint32_t coded = metadata_read_number(in);
    return TOKEN(kinds[coded & 3], TOKEN_ROW(coded >> 2));
}

signature_head signature_read_head(cursor *in) {
    signature_head head = {.element = cursor_u8(in)};
    for (; head.element == REQUIRED_MODIFIER || head.element == OPTIONAL_MODIFIER ||
           head.element == VARARG_SENTINEL;
         head.element = cursor_u8(in))
        if (head.element != VARARG_SENTINEL)
            read_token(in);
    bool is_generic = head.element == SIG_GENERIC;
    if (is_generic)
        head.element = cursor_u8(in);
    if (head.element == SIG_STRUCT || head.element == SIG_CLASS)
        head.token = read_token(in);
    else if (is_generic)
        cursor_fail(in);
    if (is_generic || head.element == SIG_TYPE_PARAMETER || head.element == SIG_METHOD_PARAMETER)
        head.number = metadata_read_number(in);
    return in->failed ? (signature_head){0} : head;
}

void signature_add_token_name(buffer *out, const metadata *tables, uint32_t token) {
    if (TOKEN_TABLE(token) == TABLE_TYPE_DEF)
        metadata_add_type_name(out, tables, TOKEN_ROW(token));
    else if (TOKEN_TABLE(token) == TABLE_TYPE_REF)
        metadata_add_reference_name(out, tables, TOKEN_ROW(token));
}

typedef struct {
    cursor *in;
    const metadata *tables;
    buffer *out; /* NULL to skip */
    size_t limit;
} type_reader;

static bool is_naming(const type_reader *self) {
    return self->out && self->out->size < self->limit;
}

static void add(const type_reader *self, const char *text) {
    if (is_naming(self))
        buffer_add_text(self->out, text);
}

static void read_shape(const type_reader *self) {
    uint32_t rank = metadata_read_number(self->in);
    if (rank > MAX_RANK)
        cursor_fail(self->in);
    for (int list = 0; list < 2; list++) /* sizes, then lower bounds */
        for (uint32_t left = metadata_read_number(self->in); left > 0 && !self->in->failed; left--)
            metadata_read_number(self->in);
    add(self, rank == 1 ? "[*" : "[");
    for (uint32_t i = 1; i < rank && !self->in->failed; i++)
        add(self, ",");
    add(self, "]");
}

/* Returns the number of parameters. The type of the result comes next. */
static uint32_t read_convention(cursor *in) {
    if (cursor_u8(in) & IS_GENERIC_METHOD)
        metadata_read_number(in);
    return metadata_read_number(in);
}

static void read_type(const type_reader *self, int depth);

static void read_list(const type_reader *self, uint32_t count, int depth) {
    for (uint32_t i = 0; i < count && !self->in->failed; i++) {
        add(self, i ? "," : "[");
        read_type(self, depth + 1);
    }
    add(self, count ? "]" : "");
}

static void read_type(const type_reader *self, int depth) {
    if (depth > SIGNATURE_MAX_DEPTH)
        cursor_fail(self->in);
    signature_head head = signature_read_head(self->in);
    switch (head.element) {
    case SIG_STRUCT:
    case SIG_CLASS:
        if (is_naming(self))
            signature_add_token_name(self->out, self->tables, head.token);
        read_list(self, head.number, depth);
        break;
    case SIG_POINTER:
    case SIG_BY_REFERENCE:
    case SIG_VECTOR:
        read_type(self, depth + 1);
        add(self, head.element == SIG_VECTOR ? "[]" : head.element == SIG_POINTER ? "*" : "&");
        break;
    case SIG_ARRAY:
        read_type(self, depth + 1);
        read_shape(self);
        break;
    case SIG_TYPE_PARAMETER:
    case SIG_METHOD_PARAMETER:
        if (is_naming(self))
            buffer_printf(self->out, "%c%u", head.element == SIG_TYPE_PARAMETER ? 'T' : 'M',
                          head.number);
        break;
    case SIG_FUNCTION:
        add(self, "delegate");
        read_list(self, read_convention(self->in) + 1, depth);
        add(self, "*");
        break;
    default:
        if (signature_element_name(head.element))
            add(self, signature_element_name(head.element));
        else
            cursor_fail(self->in);
    }
}

void signature_skip_type(cursor *in) {
    read_type(&(type_reader){.in = in}, 0);
}

void signature_add_type_name(buffer *out, const metadata *tables, cursor *in) {
    type_reader self = {in, tables, out, out->size + SIGNATURE_MAX_NAME};
    read_type(&self, 0);
    if (out->size > self.limit)
        buffer_truncate(out, self.limit);
}

uint32_t signature_start_parameters(cursor *in) {
    if (in->left > MAX_SIZE)
        cursor_fail(in);
    uint32_t count = read_convention(in);
    signature_skip_type(in);
    return count <= in->left ? count : 0;
}

uint32_t signature_plain_type(const metadata *tables, uint32_t token) {
    if (TOKEN_TABLE(token) != TABLE_TYPE_SPEC)
        return token;
    cursor in = cursor_over(metadata_blob(tables, TABLE_TYPE_SPEC, TOKEN_ROW(token), 0));
    if (in.left > MAX_SIZE)
        return 0;
    token = signature_read_head(&in).token;
    return TOKEN_TABLE(token) == TABLE_TYPE_SPEC ? 0 : token;
}
