/* libdw sorts the rows of all sequences together. Functions that the linker discarded keep their
 * rows, from address 0 upwards, and would lend their lines to live code. So the table is read here,
 * a sequence at a time, which also spares decoding it where only a file's name is wanted. */
#include "symbols/line_table.h"

#include "symbols/range_index.h"
#include "symbols/sections.h"
#include "symbols/source_path.h"

#include <dwarf.h>

typedef struct {
    const char *name;
    uint64_t folder;
    const char *path; /* made on demand */
} FileEntry;

typedef struct {
    uint64_t address;
    uint32_t file;
    uint32_t line;
} Row;

struct LineTable {
    const DwarfFile *file;
    GStringChunk *strings;
    const char *unit_folder;
    GArray *folders; /* FileEntry; the first is the unit's own */
    GArray *files;   /* FileEntry */

    size_t offset_size;
    unsigned instruction_size;
    int line_base;
    unsigned line_range;
    unsigned opcode_base;
    const uint8_t *operand_counts;
    Cursor program;

    GArray *rows;            /* Row, decoded on demand */
    GArray *sequence_starts; /* unsigned: the first row of each sequence, then the row count */
    RangeIndex *sequences;
};

static const char *read_string_field(const LineTable *table, Cursor *cursor, uint64_t form)
{
    if (form == DW_FORM_string)
        return cursor_string(cursor);
    Span strings = dwarf_file_section(table->file, form == DW_FORM_strp ? "str" : "line_str");
    return span_string(strings, cursor_unsigned(cursor, table->offset_size));
}

static uint64_t skip_field(Cursor *cursor, uint64_t size)
{
    cursor_take(cursor, size);
    return 0;
}

/* A folder's number has one of the first three forms. The rest are only passed over. */
static uint64_t read_number_field(const LineTable *table, Cursor *cursor, uint64_t form)
{
    switch (form) {
    case DW_FORM_udata:
        return cursor_uleb(cursor);
    case DW_FORM_data1:
        return cursor_unsigned(cursor, 1);
    case DW_FORM_data2:
        return cursor_unsigned(cursor, 2);
    case DW_FORM_data4:
        return cursor_unsigned(cursor, 4);
    case DW_FORM_data8:
        return cursor_unsigned(cursor, 8);
    case DW_FORM_sdata:
        return cursor_sleb(cursor);
    case DW_FORM_flag:
        return skip_field(cursor, 1);
    case DW_FORM_data16:
        return skip_field(cursor, 16);
    case DW_FORM_sec_offset:
        return skip_field(cursor, table->offset_size);
    case DW_FORM_block:
        return skip_field(cursor, cursor_uleb(cursor));
    case DW_FORM_block1:
        return skip_field(cursor, cursor_unsigned(cursor, 1));
    case DW_FORM_block2:
        return skip_field(cursor, cursor_unsigned(cursor, 2));
    case DW_FORM_block4:
        return skip_field(cursor, cursor_unsigned(cursor, 4));
    default:
        cursor_fail(cursor);
        return 0;
    }
}

static FileEntry read_described_entry(const LineTable *table, Cursor *cursor, Cursor format,
                                      unsigned fields)
{
    FileEntry entry = {0};
    for (unsigned i = 0; i < fields; i++) {
        uint64_t content = cursor_uleb(&format);
        uint64_t form = cursor_uleb(&format);
        if (form == DW_FORM_string || form == DW_FORM_strp || form == DW_FORM_line_strp) {
            const char *text = read_string_field(table, cursor, form);
            entry.name = content == DW_LNCT_path ? text : entry.name;
        } else {
            uint64_t number = read_number_field(table, cursor, form);
            entry.folder = content == DW_LNCT_directory_index ? number : entry.folder;
        }
    }
    return entry;
}

/* DWARF 5 describes the fields of a list before the list. */
static void read_described_list(const LineTable *table, Cursor *cursor, GArray *entries)
{
    unsigned fields = cursor_unsigned(cursor, 1);
    Cursor format = *cursor;
    for (unsigned i = 0; i < 2 * fields; i++)
        cursor_uleb(cursor);
    for (uint64_t count = cursor_uleb(cursor); count && fields && !cursor->failed; count--) {
        FileEntry entry = read_described_entry(table, cursor, format, fields);
        g_array_append_val(entries, entry);
    }
}

/* Before DWARF 5, a list starts at number 1 and ends with an empty name. */
static void read_plain_list(Cursor *cursor, GArray *entries, bool are_files)
{
    FileEntry entry = {0};
    g_array_append_val(entries, entry);
    while ((entry.name = cursor_string(cursor)) && *entry.name) {
        if (are_files) {
            entry.folder = cursor_uleb(cursor);
            cursor_uleb(cursor); /* time */
            cursor_uleb(cursor); /* size */
        }
        g_array_append_val(entries, entry);
    }
}

static bool read_header(LineTable *table, Cursor section)
{
    uint64_t length = cursor_unsigned(&section, 4);
    table->offset_size = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
    if (length == DWARF3_LENGTH_64_BIT)
        length = cursor_unsigned(&section, 8);
    table->program = cursor_split(&section, length);
    uint64_t version = cursor_unsigned(&table->program, 2);
    if (version >= 5)
        cursor_take(&table->program, 2); /* sizes of address and segment */
    uint64_t header_size = cursor_unsigned(&table->program, table->offset_size);

    Cursor header = cursor_split(&table->program, header_size);
    table->instruction_size = cursor_unsigned(&header, 1);
    cursor_take(&header, version >= 4 ? 2 : 1); /* operations per instruction, default_is_stmt */
    table->line_base = (int)(cursor_unsigned(&header, 1) ^ 0x80) - 0x80;
    table->line_range = cursor_unsigned(&header, 1);
    table->opcode_base = cursor_unsigned(&header, 1);
    table->operand_counts = cursor_take(&header, (uint64_t)table->opcode_base - 1);
    if (version >= 5) {
        read_described_list(table, &header, table->folders);
        read_described_list(table, &header, table->files);
    } else {
        read_plain_list(&header, table->folders, false);
        read_plain_list(&header, table->files, true);
    }
    return !header.failed && version >= 2 && version <= 5 && table->line_range;
}

LineTable *line_table_open(const DwarfFile *file, uint64_t offset, const char *folder,
                           GStringChunk *strings)
{
    LineTable *table = g_new0(LineTable, 1);
    table->file = file;
    table->strings = strings;
    table->unit_folder = folder;
    table->folders = g_array_new(false, false, sizeof(FileEntry));
    table->files = g_array_new(false, false, sizeof(FileEntry));
    if (read_header(table, cursor_from(dwarf_file_section(file, "line"), offset)))
        return table;
    line_table_free(table);
    return NULL;
}

void line_table_free(LineTable *table)
{
    if (!table)
        return;
    g_array_unref(table->folders);
    g_array_unref(table->files);
    g_clear_pointer(&table->rows, g_array_unref);
    g_clear_pointer(&table->sequence_starts, g_array_unref);
    range_index_free(table->sequences);
    g_free(table);
}

static const char *folder_name(const LineTable *table, uint64_t number)
{
    return number < table->folders->len ? g_array_index(table->folders, FileEntry, number).name
                                        : NULL;
}

const char *line_table_file(LineTable *table, uint64_t number)
{
    if (!table || number >= table->files->len)
        return NULL;
    FileEntry *entry = &g_array_index(table->files, FileEntry, number);
    if (entry->name && !entry->path) {
        const char *base = table->unit_folder ? table->unit_folder : folder_name(table, 0);
        const char *folder = folder_name(table, entry->folder);
        g_autofree char *path =
            source_path_join(base, g_strcmp0(folder, base) ? folder : NULL, entry->name);
        entry->path = g_string_chunk_insert_const(table->strings, path);
    }
    return entry->path;
}

static unsigned sequence_start(const LineTable *table, unsigned sequence)
{
    return g_array_index(table->sequence_starts, unsigned, sequence);
}

/* Of rows at one address the last counts, and one that repeats the line before adds nothing. */
static void add_row(LineTable *table, Row row)
{
    GArray *rows = table->rows;
    if (rows->len > sequence_start(table, table->sequence_starts->len - 1)) {
        Row *last = &g_array_index(rows, Row, rows->len - 1);
        if (last->address == row.address)
            *last = row;
        if (last->file == row.file && last->line == row.line)
            return;
    }
    g_array_append_val(rows, row);
}

static void end_sequence(LineTable *table, const ElfImage *image, uint64_t end)
{
    unsigned sequence = table->sequence_starts->len - 1;
    unsigned first = sequence_start(table, sequence);
    if (first == table->rows->len)
        return;
    uint64_t start = g_array_index(table->rows, Row, first).address;
    if (!elf_image_code_section(image, start)) {
        g_array_set_size(table->rows, first);
        return;
    }
    range_index_add(table->sequences, start, end, sequence);
    g_array_append_val(table->sequence_starts, table->rows->len);
}

static const Row FIRST_ROW = {.file = 1, .line = 1};

static void run_extended(LineTable *table, const ElfImage *image, Cursor operation, Row *row)
{
    uint64_t opcode = cursor_unsigned(&operation, 1);
    if (opcode == DW_LNE_set_address) {
        row->address = cursor_unsigned(&operation, operation.rest.size);
    } else if (opcode == DW_LNE_end_sequence) {
        end_sequence(table, image, row->address);
        *row = FIRST_ROW;
    } else if (opcode == DW_LNE_define_file) {
        FileEntry entry = {cursor_string(&operation)};
        entry.folder = cursor_uleb(&operation);
        g_array_append_val(table->files, entry);
    }
}

static uint64_t address_step(const LineTable *table, unsigned special_opcode)
{
    return (uint64_t)((special_opcode - table->opcode_base) / table->line_range) *
           table->instruction_size;
}

static void run_standard(LineTable *table, unsigned opcode, Cursor *program, Row *row)
{
    switch (opcode) {
    case DW_LNS_copy:
        add_row(table, *row);
        break;
    case DW_LNS_advance_pc:
        row->address += cursor_uleb(program) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += cursor_leb128(program, true);
        break;
    case DW_LNS_set_file:
        row->file = cursor_uleb(program);
        break;
    case DW_LNS_const_add_pc:
        row->address += address_step(table, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_unsigned(program, 2);
        break;
    default:
        for (unsigned i = 0; i < table->operand_counts[opcode - 1]; i++)
            cursor_uleb(program);
    }
}

static void decode_rows(LineTable *table, const ElfImage *image)
{
    table->rows = g_array_new(false, false, sizeof(Row));
    table->sequence_starts = g_array_new(false, false, sizeof(unsigned));
    table->sequences = range_index_new();
    g_array_append_val(table->sequence_starts, table->rows->len);
    Cursor program = table->program;
    Row row = FIRST_ROW;
    while (program.rest.size) {
        unsigned opcode = cursor_unsigned(&program, 1);
        if (opcode >= table->opcode_base) {
            row.address += address_step(table, opcode);
            row.line += table->line_base + (opcode - table->opcode_base) % table->line_range;
            add_row(table, row);
        } else if (opcode) {
            run_standard(table, opcode, &program, &row);
        } else {
            uint64_t size = cursor_uleb(&program);
            run_extended(table, image, cursor_split(&program, size), &row);
        }
    }
}

void line_table_locate(LineTable *table, const ElfImage *image, uint64_t address,
                       SymbolFrame *frame)
{
    if (!table)
        return;
    if (!table->rows)
        decode_rows(table, image);
    const Range *sequence = range_index_find(table->sequences, address);
    if (!sequence)
        return;
    unsigned low = sequence_start(table, sequence->value);
    unsigned high = sequence_start(table, sequence->value + 1);
    while (high - low > 1) {
        unsigned middle = low + (high - low) / 2;
        if (g_array_index(table->rows, Row, middle).address <= address)
            low = middle;
        else
            high = middle;
    }
    const Row *row = &g_array_index(table->rows, Row, low);
    frame->file = line_table_file(table, row->file);
    frame->line = row->line;
}
