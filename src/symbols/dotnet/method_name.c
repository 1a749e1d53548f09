#include "symbols/dotnet/method_name.h"

#define MOST_NESTING 64
#define MOST_LENGTH 4096
#define HAS_TYPE_PARAMETERS 0x10

enum {
    POINTER = 0x0f,
    REFERENCE = 0x10,
    STRUCTURE = 0x11,
    CLASS = 0x12,
    TYPE_PARAMETER = 0x13,
    ARRAY = 0x14,
    FUNCTION = 0x1b,
    VECTOR = 0x1d,
    METHOD_PARAMETER = 0x1e,
    REQUIRED_MODIFIER = 0x1f,
    OPTIONAL_MODIFIER = 0x20,
    NUMBERED_PARAMETER = 0x3b,
    NATIVE_STRUCTURE = 0x3d,
};

static const char *const plain_types[] = {
    [0x01] = "void",
    "bool",
    "char",
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float32",
    "float64",
    "string",
    [0x16] = "typedref",
    [0x18] = "native int",
    "native uint",
    [0x1c] = "object",
    [0x3e] = "__Canon",
};

/* Without `out`, it only passes over the signature. */
typedef struct {
    const Metadata *metadata;
    Cursor *signature;
    GString *out;
    unsigned depth;
} Writer;

static void write_type(Writer *writer);

static void put(const Writer *writer, const char *text)
{
    if (writer->out && writer->out->len < MOST_LENGTH)
        g_string_append_printf(writer->out, "%.*s", MOST_LENGTH, text);
}

static void write_list(Writer *writer, uint32_t count, const char *opening, const char *closing)
{
    put(writer, opening);
    for (uint32_t i = 0; i < count && !writer->signature->failed; i++) {
        put(writer, i ? "," : "");
        write_type(writer);
    }
    put(writer, closing);
}

static void write_method_type(Writer *writer, bool has_result)
{
    if (cursor_byte(writer->signature) & HAS_TYPE_PARAMETERS)
        metadata_compressed(writer->signature);
    uint32_t count = metadata_compressed(writer->signature);
    Writer of_result = *writer;
    of_result.out = has_result ? writer->out : NULL;
    write_type(&of_result);
    write_list(writer, count, has_result ? " *(" : "(", ")");
}

static void write_named_type(const Writer *writer)
{
    uint32_t token = metadata_compressed(writer->signature);
    if (writer->out)
        put(writer,
            metadata_text(writer->metadata, token & 3 ? METADATA_TYPE_REF_NAME : METADATA_TYPE_NAME,
                          token >> 2));
}

static void write_array(Writer *writer)
{
    Cursor *signature = writer->signature;
    write_type(writer);
    put(writer, "[");
    for (uint32_t rank = metadata_compressed(signature) & 0xff; rank > 1; rank--)
        put(writer, ",");
    put(writer, "]");
    for (int sizes_then_bounds = 0; sizes_then_bounds < 2; sizes_then_bounds++)
        for (uint32_t count = metadata_compressed(signature); count > 0 && !signature->failed;
             count--)
            metadata_compressed(signature);
}

static void write_compound(Writer *writer, uint8_t kind)
{
    char parameter[16];
    switch (kind) {
    case POINTER:
    case REFERENCE:
    case VECTOR:
        write_type(writer);
        put(writer, kind == POINTER ? "*" : kind == REFERENCE ? "&" : "[]");
        break;
    case STRUCTURE:
    case CLASS:
        write_named_type(writer);
        break;
    case TYPE_PARAMETER:
    case METHOD_PARAMETER:
    case NUMBERED_PARAMETER:
        g_snprintf(parameter, sizeof parameter, "%s%u", kind == METHOD_PARAMETER ? "!!" : "!",
                   metadata_compressed(writer->signature));
        put(writer, parameter);
        break;
    case ARRAY:
        write_array(writer);
        break;
    case SIGNATURE_GENERIC:
        write_type(writer);
        write_list(writer, metadata_compressed(writer->signature), "<", ">");
        break;
    case FUNCTION:
        write_method_type(writer, true);
        break;
    case REQUIRED_MODIFIER:
    case OPTIONAL_MODIFIER:
    case SIGNATURE_OTHER_MODULE:
        metadata_compressed(writer->signature);
        write_type(writer);
        break;
    case NATIVE_STRUCTURE:
        write_type(writer);
        break;
    default:
        cursor_fail(writer->signature);
    }
}

static void write_type(Writer *writer)
{
    uint8_t kind = cursor_byte(writer->signature);
    if (kind < G_N_ELEMENTS(plain_types) && plain_types[kind])
        put(writer, plain_types[kind]);
    else if (writer->depth == MOST_NESTING)
        cursor_fail(writer->signature);
    else
        write_compound(
            &(Writer){writer->metadata, writer->signature, writer->out, writer->depth + 1}, kind);
}

void signature_skip_type(Cursor *signature)
{
    write_type(&(Writer){.signature = signature});
}

static void write_class(const Writer *writer, uint32_t type, unsigned depth)
{
    const Metadata *metadata = writer->metadata;
    uint32_t nesting = metadata_search(metadata, METADATA_NESTED_TYPE, type);
    const char *space = metadata_text(metadata, METADATA_TYPE_NAMESPACE, type);
    if (metadata_number(metadata, METADATA_NESTED_TYPE, nesting) == type && depth < MOST_NESTING) {
        write_class(writer, metadata_number(metadata, METADATA_ENCLOSING_TYPE, nesting), depth + 1);
        put(writer, "+");
    }
    put(writer, space);
    put(writer, *space ? "." : "");
    put(writer, metadata_text(metadata, METADATA_TYPE_NAME, type));
}

char *method_name(const Metadata *metadata, uint32_t method_row)
{
    Cursor signature = metadata_blob(metadata, METADATA_METHOD_SIGNATURE, method_row);
    Writer writer = {metadata, &signature, g_string_new("void [")};
    put(&writer, metadata_text(metadata, METADATA_ASSEMBLY_NAME, 1));
    put(&writer, "] ");
    write_class(&writer, metadata_search(metadata, METADATA_TYPE_FIRST_METHOD, method_row), 0);
    put(&writer, "::");
    put(&writer, metadata_text(metadata, METADATA_METHOD_NAME, method_row));
    write_method_type(&writer, false);
    return g_string_free(writer.out, signature.failed);
}
