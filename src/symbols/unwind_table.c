#include "symbols/unwind_table.h"

#include "symbols/decompress.h"

#include <dwarf.h>

static int compare_rows(const void *a, const void *b)
{
    int32_t left = ((const EhIndexRow *)a)->function;
    int32_t right = ((const EhIndexRow *)b)->function;
    return (left > right) - (left < right);
}

EhFrame unwind_table_index(Span section, bool is_32_bit)
{
    size_t count = eh_frame_list(section, NULL, 0, is_32_bit);
    if (count == 0)
        return (EhFrame){0};
    EhIndexRow *rows = g_new0(EhIndexRow, count);
    eh_frame_list(section, rows, count, is_32_bit);
    qsort(rows, count, sizeof *rows, compare_rows);
    return (EhFrame){section, rows, count, section.address, is_32_bit};
}

/* A function that the linker discarded keeps its entry, with a start outside the code. */
static bool is_only_in_debug_frame(const ElfImage *image, uint64_t start)
{
    EhFunction known;
    return elf_image_code_section(image, start) &&
           !eh_frame_find(elf_image_unwind_table(image), start, &known);
}

/* The two formats differ in the word after an entry's length. Here it is the offset of the shared
 * part, or all ones in that part itself; .eh_frame has the distance back to it, or zero. Rewrites
 * that word, to zero in an entry that is of no use, and returns whether any is of use. */
static bool convert_debug_frame(const ElfImage *image, uint8_t *bytes, size_t size)
{
    bool adds_any = false;
    for (Cursor entries = {.rest = {bytes, size, 0}}; entries.rest.size > 0;) {
        uint64_t length = cursor_unsigned(&entries, 4);
        bool is_64_bit_dwarf = length == DWARF3_LENGTH_64_BIT;
        Cursor entry =
            cursor_split(&entries, is_64_bit_dwarf ? cursor_unsigned(&entries, 8) : length);
        uint64_t here = entry.rest.address;
        uint64_t shared = cursor_unsigned(&entry, 4);
        if (entry.failed)
            continue;
        uint64_t start = cursor_unsigned(&entry, elf_image_is_64_bit(image) ? 8 : 4);
        bool adds = !is_64_bit_dwarf && shared < here && is_only_in_debug_frame(image, start);
        uint32_t distance = adds ? (uint32_t)(here - shared) : 0;
        memcpy(bytes + here, &distance, sizeof distance);
        adds_any |= adds;
    }
    return adds_any;
}

EhFrame *unwind_table_with_debug_frame(const ElfImage *image)
{
    const ElfSection *debug_frame = elf_image_section(image, ".debug_frame");
    const ElfSection *eh_frame = elf_image_section(image, ".eh_frame");
    Span own = eh_frame ? eh_frame->data : (Span){0};
    if (!debug_frame || (own.size == 0 && elf_image_unwind_table(image)->index_size > 0))
        return NULL;
    g_autoptr(GBytes) added = decompress_section(image, debug_frame);
    size_t size = added ? g_bytes_get_size(added) : 0;
    if (size == 0 || own.size + size > INT32_MAX)
        return NULL;

    /* The copy of .eh_frame keeps its address, from which its pointers count. */
    g_autofree uint8_t *joined = g_malloc(own.size + size);
    if (own.size > 0)
        memcpy(joined, own.bytes, own.size);
    memcpy(joined + own.size, g_bytes_get_data(added, NULL), size);
    if (!convert_debug_frame(image, joined + own.size, size))
        return NULL;
    Span data = {g_steal_pointer(&joined), own.size + size, own.address};
    EhFrame table = unwind_table_index(data, !elf_image_is_64_bit(image));
    table.data = data;
    return g_memdup2(&table, sizeof table);
}

void unwind_table_free(EhFrame *table)
{
    g_free((void *)table->data.bytes);
    g_free((void *)table->index);
    g_free(table);
}
