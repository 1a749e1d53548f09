#include "symbols/frame_table.h"

#include "symbols/cursor.h"

#include <dwarf.h>

/* Both are relative to the start of the table's section. */
typedef struct {
    int32_t code;
    int32_t entry;
} TableRow;

/* The one form that all linkers write. */
static const uint8_t TABLE_FORMAT[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                       DW_EH_PE_datarel | DW_EH_PE_sdata4};

static TableRow row_at(const uint8_t *rows, size_t index)
{
    TableRow row;
    memcpy(&row, rows + index * sizeof row, sizeof row);
    return row;
}

/* The entry's own start address shows whether it has the usual 32-bit relative encoding. */
static uint64_t code_size(const ElfImage *image, uint64_t entry, uint64_t code)
{
    uint64_t start_field = entry + 2 * sizeof(uint32_t);
    ImageSpan segment = elf_image_segment_at(image, start_field);
    Cursor cursor = cursor_at(segment, start_field - segment.address);
    uint64_t start = start_field + (int32_t)cursor_uint(&cursor, 4);
    return start == code ? cursor_uint(&cursor, 4) : 0;
}

bool frame_table_preceding(const ElfImage *image, uint64_t address, Range *code)
{
    ImageSpan table = elf_image_eh_frame_hdr(image);
    Cursor cursor = cursor_at(table, 0);
    const uint8_t *format = cursor_take(&cursor, sizeof TABLE_FORMAT);
    cursor_take(&cursor, 4);
    size_t high = cursor_uint(&cursor, 4);
    const uint8_t *rows = cursor_take(&cursor, high * sizeof(TableRow));
    if (!rows || !format || memcmp(format, TABLE_FORMAT, sizeof TABLE_FORMAT) != 0)
        return false;
    size_t low = 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (table.address + row_at(rows, middle).code <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return false;
    TableRow row = row_at(rows, low - 1);
    code->start = table.address + row.code;
    code->end = code->start + code_size(image, table.address + row.entry, code->start);
    return true;
}
