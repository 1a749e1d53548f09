/* The layouts are those of pcHeader, functab, _func and inlinedCall in Go's runtime package. */
#include "unwind/go_table.h"

#define MAGIC_1_2 0xfffffffbU
#define MAGIC_1_16 0xfffffffaU
#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U
#define ABSENT UINT32_MAX

enum {
    HEADER_START_SIZE = 8,
    INDEX_ROW_SIZE = 8,
    FLAG_OUTERMOST = 1 << 0,
    FLAG_WRITES_STACK_POINTER = 1 << 1,
    INLININGS_SLOT = 2,   /* among a function's tables of values */
    INLINE_TREE_SLOT = 3, /* among its other data */
};

static uint32_t take_32(Cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, sizeof(uint32_t));
}

GoTableFormat go_table_format(Span bytes)
{
    Cursor header = cursor_from(bytes, 0);
    uint32_t magic = take_32(&header);
    uint64_t padding = cursor_unsigned(&header, 2);
    uint8_t unit = cursor_byte(&header);
    uint8_t word_size = cursor_byte(&header);
    if (padding != 0 || (unit != 1 && unit != 4) || (word_size != 4 && word_size != 8))
        return GO_TABLE_NONE;
    if (magic == MAGIC_1_2 || magic == MAGIC_1_16)
        return GO_TABLE_OLD;
    return magic == MAGIC_1_18   ? GO_TABLE_1_18
           : magic == MAGIC_1_20 ? GO_TABLE_1_20
                                 : GO_TABLE_NONE;
}

bool go_table_read(Span bytes, GoTable *out)
{
    *out = (GoTable){.format = go_table_format(bytes)};
    if (out->format < GO_TABLE_1_18)
        return false;
    Cursor header = cursor_from(bytes, HEADER_START_SIZE - 2);
    out->instruction_unit = cursor_byte(&header);
    out->word_size = cursor_byte(&header);
    out->function_count = cursor_unsigned(&header, out->word_size);
    cursor_take(&header, (uint64_t)2 * out->word_size);
    Span *parts[] = {&out->names, &out->units, &out->files, &out->values, &out->functions};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        *parts[i] = cursor_from(bytes, cursor_unsigned(&header, out->word_size)).rest;
    return !header.failed && out->function_count > 0 &&
           out->function_count < out->functions.size / INDEX_ROW_SIZE;
}

static uint32_t slot_of(Cursor slots, uint64_t index, uint32_t otherwise)
{
    cursor_take(&slots, index * sizeof(uint32_t));
    uint32_t value = take_32(&slots);
    return slots.failed ? otherwise : value;
}

bool go_table_function(const GoTable *table, uint64_t index, GoFunction *out)
{
    Cursor row = cursor_from(table->functions, index * INDEX_ROW_SIZE);
    *out = (GoFunction){.index = index, .start = table->text + take_32(&row)};
    Cursor record = cursor_from(table->functions, take_32(&row));
    out->end = table->text + take_32(&row);

    take_32(&record);
    out->name = span_string(table->names, take_32(&record));
    cursor_take(&record, 2 * sizeof(uint32_t));
    out->depths = take_32(&record);
    out->files = take_32(&record);
    out->lines = take_32(&record);
    uint64_t value_tables = take_32(&record);
    out->first_file = take_32(&record);
    out->line = table->format >= GO_TABLE_1_20 ? take_32(&record) : 0;
    cursor_byte(&record);
    uint8_t flags = cursor_byte(&record);
    cursor_byte(&record);
    uint64_t other_data = cursor_byte(&record);
    out->is_outermost = flags & FLAG_OUTERMOST;
    out->switches_stacks = flags & FLAG_WRITES_STACK_POINTER;
    out->inlinings =
        slot_of(cursor_split(&record, value_tables * sizeof(uint32_t)), INLININGS_SLOT, 0);
    out->inline_tree =
        slot_of(cursor_split(&record, other_data * sizeof(uint32_t)), INLINE_TREE_SLOT, ABSENT);
    return index < table->function_count && !row.failed && !record.failed && out->name;
}

bool go_table_find(const GoTable *table, uint64_t address, GoFunction *out)
{
    uint64_t begun = 0;
    for (uint64_t later = table->function_count; begun < later;) {
        uint64_t middle = begun + (later - begun) / 2;
        Cursor row = cursor_from(table->functions, middle * INDEX_ROW_SIZE);
        if (table->text + take_32(&row) <= address)
            begun = middle + 1;
        else
            later = middle;
    }
    return begun > 0 && go_table_function(table, begun - 1, out) && address < out->end;
}

/* A table of values is a list of changes: by how much, in zigzag form, and for how many units of
 * code. It starts from -1, which also stands for no value. */
static int32_t value_at(const GoTable *table, const GoFunction *function, uint32_t offset,
                        uint64_t address)
{
    Cursor changes = cursor_from(table->values, offset);
    uint32_t value = ABSENT;
    for (uint64_t end = function->start; offset != 0;) {
        uint32_t change = (uint32_t)cursor_uleb(&changes);
        uint64_t length = (uint32_t)cursor_uleb(&changes);
        if (changes.failed || (change == 0 && (end != function->start || length == 0)))
            break;
        value += (change >> 1) ^ -(change & 1);
        end += length * table->instruction_unit;
        if (address < end)
            return (int32_t)value;
    }
    return -1;
}

bool go_function_depth(const GoTable *table, const GoFunction *function, uint64_t address,
                       uint32_t *depth)
{
    int32_t value = value_at(table, function, function->depths, address);
    *depth = (uint32_t)value;
    return value >= 0;
}

const char *go_function_file(const GoTable *table, const GoFunction *function, uint64_t address)
{
    int32_t number = value_at(table, function, function->files, address);
    if (number < 0)
        return NULL;
    uint64_t index = (uint64_t)function->first_file + (uint32_t)number;
    return span_string(table->files, slot_of(cursor_from(table->units, 0), index, ABSENT));
}

unsigned go_function_line(const GoTable *table, const GoFunction *function, uint64_t address)
{
    int32_t line = value_at(table, function, function->lines, address);
    return line > 0 ? (unsigned)line : 0;
}

bool go_function_inlined(const GoTable *table, const GoFunction *function, uint64_t address,
                         GoInlined *out)
{
    int32_t number = value_at(table, function, function->inlinings, address);
    if (number < 0 || function->inline_tree == ABSENT)
        return false;
    bool is_newer = table->format >= GO_TABLE_1_20;
    uint64_t row_size = is_newer ? 16 : 20;
    uint64_t name_at = is_newer ? 4 : 12;
    Cursor row = cursor_from(table->function_data,
                             function->inline_tree + (uint64_t)number * row_size + name_at);
    uint32_t name = take_32(&row);
    out->name = span_string(table->names, name);
    out->call_site = function->start + take_32(&row);
    out->line = is_newer ? take_32(&row) : 0;
    return !row.failed && out->name && (name == 0 || out->name[-1] == '\0') &&
           out->call_site < function->end;
}
