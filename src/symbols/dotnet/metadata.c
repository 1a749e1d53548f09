/* Rows have no stated size. It follows from each column's kind, and from how much that refers to.
 */
#include "symbols/dotnet/metadata.h"

#define METADATA_MAGIC 0x424a5342
#define HAS_EXTRA_DATA 0x40

/* A kind of column is one of these, or an index into the table whose number TO() was given. */
enum {
    END,
    SHORT,
    LONG,
    STRING,
    GUID,
    BLOB,
    TYPE_DEF_OR_REF,
    HAS_CONSTANT,
    HAS_ATTRIBUTE,
    HAS_MARSHAL,
    HAS_SECURITY,
    MEMBER_PARENT,
    HAS_SEMANTICS,
    METHOD_DEF_OR_REF,
    MEMBER_FORWARDED,
    IMPLEMENTATION,
    ATTRIBUTE_TYPE,
    RESOLUTION_SCOPE,
    KINDS,
};
#define TO(table) (KINDS + (table))

/* These refer to one of several tables, which their low bits tell. */
static const struct {
    unsigned bits;
    uint8_t tables[23];
} coded[KINDS] = {
    [TYPE_DEF_OR_REF] = {2, {TO(0x02), TO(0x01), TO(0x1b)}},
    [HAS_CONSTANT] = {2, {TO(0x04), TO(0x08), TO(0x17)}},
    [HAS_ATTRIBUTE] = {5, {TO(0x00), TO(0x01), TO(0x02), TO(0x04), TO(0x06), TO(0x08),
                           TO(0x09), TO(0x0a), TO(0x0e), TO(0x11), TO(0x14), TO(0x17),
                           TO(0x1a), TO(0x1b), TO(0x20), TO(0x23), TO(0x26), TO(0x27),
                           TO(0x28), TO(0x2a), TO(0x2b), TO(0x2c)}},
    [HAS_MARSHAL] = {1, {TO(0x04), TO(0x08)}},
    [HAS_SECURITY] = {2, {TO(0x02), TO(0x06), TO(0x20)}},
    [MEMBER_PARENT] = {3, {TO(0x02), TO(0x01), TO(0x1a), TO(0x06), TO(0x1b)}},
    [HAS_SEMANTICS] = {1, {TO(0x14), TO(0x17)}},
    [METHOD_DEF_OR_REF] = {1, {TO(0x06), TO(0x0a)}},
    [MEMBER_FORWARDED] = {1, {TO(0x04), TO(0x06)}},
    [IMPLEMENTATION] = {2, {TO(0x26), TO(0x23), TO(0x27)}},
    [ATTRIBUTE_TYPE] = {3, {TO(0x06), TO(0x0a)}},
    [RESOLUTION_SCOPE] = {2, {TO(0x00), TO(0x1a), TO(0x23), TO(0x01)}},
};

/* As far as the last table that is needed. Those left out are not in compiled assemblies. */
static const uint8_t schema[][METADATA_MOST_COLUMNS] = {
    [0x00] = {SHORT, STRING, GUID, GUID, GUID},                              /* Module */
    [0x01] = {RESOLUTION_SCOPE, STRING, STRING},                             /* TypeRef */
    [0x02] = {LONG, STRING, STRING, TYPE_DEF_OR_REF, TO(0x04), TO(0x06)},    /* TypeDef */
    [0x04] = {SHORT, STRING, BLOB},                                          /* Field */
    [0x06] = {LONG, SHORT, SHORT, STRING, BLOB, TO(0x08)},                   /* MethodDef */
    [0x08] = {SHORT, SHORT, STRING},                                         /* Param */
    [0x09] = {TO(0x02), TYPE_DEF_OR_REF},                                    /* InterfaceImpl */
    [0x0a] = {MEMBER_PARENT, STRING, BLOB},                                  /* MemberRef */
    [0x0b] = {SHORT, HAS_CONSTANT, BLOB},                                    /* Constant */
    [0x0c] = {HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB},                          /* CustomAttribute */
    [0x0d] = {HAS_MARSHAL, BLOB},                                            /* FieldMarshal */
    [0x0e] = {SHORT, HAS_SECURITY, BLOB},                                    /* DeclSecurity */
    [0x0f] = {SHORT, LONG, TO(0x02)},                                        /* ClassLayout */
    [0x10] = {LONG, TO(0x04)},                                               /* FieldLayout */
    [0x11] = {BLOB},                                                         /* StandAloneSig */
    [0x12] = {TO(0x02), TO(0x14)},                                           /* EventMap */
    [0x14] = {SHORT, STRING, TYPE_DEF_OR_REF},                               /* Event */
    [0x15] = {TO(0x02), TO(0x17)},                                           /* PropertyMap */
    [0x17] = {SHORT, STRING, BLOB},                                          /* Property */
    [0x18] = {SHORT, TO(0x06), HAS_SEMANTICS},                               /* MethodSemantics */
    [0x19] = {TO(0x02), METHOD_DEF_OR_REF, METHOD_DEF_OR_REF},               /* MethodImpl */
    [0x1a] = {STRING},                                                       /* ModuleRef */
    [0x1b] = {BLOB},                                                         /* TypeSpec */
    [0x1c] = {SHORT, MEMBER_FORWARDED, STRING, TO(0x1a)},                    /* ImplMap */
    [0x1d] = {LONG, TO(0x04)},                                               /* FieldRVA */
    [0x20] = {LONG, SHORT, SHORT, SHORT, SHORT, LONG, BLOB, STRING, STRING}, /* Assembly */
    [0x23] = {SHORT, SHORT, SHORT, SHORT, LONG, BLOB, STRING, STRING, BLOB}, /* AssemblyRef */
    [0x26] = {LONG, STRING, BLOB},                                           /* File */
    [0x27] = {LONG, LONG, STRING, STRING, IMPLEMENTATION},                   /* ExportedType */
    [0x28] = {LONG, LONG, STRING, IMPLEMENTATION},                           /* ManifestResource */
    [0x29] = {TO(0x02), TO(0x02)},                                           /* NestedClass */
};

static unsigned size_of_column(const Metadata *metadata, unsigned wide_heaps, unsigned kind)
{
    if (kind <= LONG)
        return 2 * kind;
    if (kind <= BLOB)
        return wide_heaps >> (kind - STRING) & 1 ? 4 : 2;
    if (kind >= KINDS)
        return metadata->tables[kind - KINDS].count >> 16 ? 4 : 2;
    for (const uint8_t *table = coded[kind].tables; *table; table++)
        if (metadata->tables[*table - KINDS].count >> (16 - coded[kind].bits))
            return 4;
    return 2;
}

static bool read_tables(Cursor stream, Metadata *metadata)
{
    cursor_split(&stream, 6);
    unsigned flags = cursor_unsigned(&stream, 2) & 0xff;
    uint64_t present = cursor_unsigned(&stream, 8);
    cursor_split(&stream, 8);
    for (unsigned id = 0; id < METADATA_TABLES; id++)
        metadata->tables[id].count = present >> id & 1 ? (uint32_t)cursor_unsigned(&stream, 4) : 0;
    cursor_split(&stream, flags & HAS_EXTRA_DATA ? 4 : 0);
    for (unsigned id = 0; id < G_N_ELEMENTS(schema); id++) {
        MetadataTable *table = &metadata->tables[id];
        if (table->count > 0 && schema[id][0] == END)
            return false;
        for (unsigned i = 0; i < METADATA_MOST_COLUMNS; i++)
            table->offsets[i + 1] =
                (uint8_t)(table->offsets[i] + size_of_column(metadata, flags, schema[id][i]));
        table->rows =
            cursor_split(&stream, (uint64_t)table->count * table->offsets[METADATA_MOST_COLUMNS])
                .rest;
    }
    return !stream.failed;
}

bool metadata_read(Span root, Metadata *metadata)
{
    *metadata = (Metadata){0};
    Cursor head = {root}, tables = {.failed = true};
    if (cursor_unsigned(&head, 4) != METADATA_MAGIC)
        return false;
    cursor_split(&head, 8);
    cursor_split(&head, cursor_unsigned(&head, 4) + 2); /* the version's text, and flags */
    for (uint64_t count = cursor_unsigned(&head, 2); count > 0 && !head.failed; count--) {
        Cursor from = cursor_from(root, cursor_unsigned(&head, 4));
        Cursor stream = cursor_split(&from, cursor_unsigned(&head, 4));
        const char *name = cursor_string(&head) ?: "";
        cursor_split(&head, -(strlen(name) + 1) % 4);
        if (g_str_equal(name, "#~"))
            tables = stream;
        else if (g_str_equal(name, "#Strings"))
            metadata->strings = stream.rest;
        else if (g_str_equal(name, "#Blob"))
            metadata->blobs = stream.rest;
    }
    return read_tables(tables, metadata);
}

uint32_t metadata_number(const Metadata *metadata, MetadataColumn column, uint32_t row)
{
    const MetadataTable *table = &metadata->tables[column >> 8];
    const uint8_t *offset = &table->offsets[column & 0xff];
    Cursor cell = cursor_from(
        table->rows, (uint64_t)(row - 1) * table->offsets[METADATA_MOST_COLUMNS] + offset[0]);
    return (uint32_t)cursor_unsigned(&cell, offset[1] - offset[0]);
}

const char *metadata_text(const Metadata *metadata, MetadataColumn column, uint32_t row)
{
    return span_string(metadata->strings, metadata_number(metadata, column, row)) ?: "";
}

Cursor metadata_blob(const Metadata *metadata, MetadataColumn column, uint32_t row)
{
    Cursor from = cursor_from(metadata->blobs, metadata_number(metadata, column, row));
    return cursor_split(&from, metadata_compressed(&from));
}

uint32_t metadata_search(const Metadata *metadata, MetadataColumn column, uint32_t value)
{
    uint32_t low = 0, high = metadata->tables[column >> 8].count;
    while (low < high) {
        uint32_t middle = high - (high - low) / 2;
        if (metadata_number(metadata, column, middle) <= value)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

uint32_t metadata_compressed(Cursor *cursor)
{
    uint32_t first = cursor_byte(cursor);
    uint32_t value = first & (first < 0x80 ? 0x7f : 0x3f);
    for (int more = first < 0x80 ? 0 : first < 0xc0 ? 1 : 3; more > 0; more--)
        value = value << 8 | cursor_byte(cursor);
    return value;
}
