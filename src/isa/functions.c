#include "isa/functions.h"

#include "symbols/sections.h"
#include "unwind/cfi.h"

bool is_linkage_section(const char *name)
{
    return g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt");
}

/* An `end` of 0 is not known. */
static void add(GArray *found, const ElfImage *image, uint64_t start, uint64_t end,
                const char *symbol, bool may_be_data)
{
    const ElfSection *section = elf_image_code_section(image, start);
    if (!section || is_linkage_section(section->name) || !span_holds(section->data, start) ||
        section->data.address + section->data.size > UINT32_MAX || start > UINT32_MAX)
        return;
    end = end > start ? MIN(end, section->data.address + section->data.size) : 0;
    Function function = {(uint32_t)start, (uint32_t)end, symbol, .may_be_data = may_be_data};
    g_array_append_val(found, function);
}

static void add_symbols(GArray *found, const ElfImage *image, const char *section_name)
{
    const ElfSection *table = elf_image_section(image, section_name);
    if (!table)
        return;
    Span names = elf_image_linked_data(image, table);
    for (size_t i = 0; i < elf_image_symbol_count(image, table); i++) {
        Elf64_Sym symbol = elf_image_symbol(image, table, i);
        unsigned type = ELF64_ST_TYPE(symbol.st_info);
        bool is_untyped_routine = type == STT_NOTYPE && symbol.st_size > 0;
        if (symbol.st_shndx != SHN_UNDEF &&
            (type == STT_FUNC || type == STT_GNU_IFUNC || is_untyped_routine))
            add(found, image, symbol.st_value, symbol.st_value + symbol.st_size,
                span_string(names, symbol.st_name), is_untyped_routine);
    }
}

static void add_unwind_entries(GArray *found, const ElfImage *image)
{
    const EhFrame *table = elf_image_unwind_table(image);
    for (size_t row = 0; row < table->index_size; row++) {
        EhFunction entry;
        if (eh_frame_find(table, table->index_base + (uint64_t)table->index[row].function, &entry))
            add(found, image, entry.start, entry.end, NULL, false);
    }
}

static int compare_starts(const void *a, const void *b)
{
    uint32_t left = ((const Function *)a)->start;
    uint32_t right = ((const Function *)b)->start;
    return (left > right) - (left < right);
}

static void merge_aliases(GArray *found)
{
    Function *all = (Function *)found->data;
    guint kept = 0;
    for (guint i = 0; i < found->len; i++) {
        if (kept == 0 || all[kept - 1].start != all[i].start)
            all[kept++] = all[i];
        all[kept - 1].end = MAX(all[kept - 1].end, all[i].end);
        all[kept - 1].symbol = all[kept - 1].symbol ?: all[i].symbol;
        all[kept - 1].may_be_data &= all[i].may_be_data;
    }
    g_array_set_size(found, kept);
}

static bool has_return_address_on_top(const EhFunction *entry, uint64_t address)
{
    CfiScratch scratch;
    const CfiRow *row = cfi_row_at(entry, address, &scratch);
    return row && !entry->is_signal_frame && row->cfa_expression == 0 &&
           row->cfa_register == ARCH_STACK_POINTER && row->cfa_offset == sizeof(uint64_t) &&
           row->registers[ARCH_PROGRAM_COUNTER].kind == CFI_AT_OFFSET;
}

static void complete(Function *function, const ElfImage *image, uint64_t next_start)
{
    Span section = elf_image_code_section(image, function->start)->data;
    uint64_t limit = MIN(next_start, section.address + section.size);
    function->end = (uint32_t)MIN(function->end ?: limit, limit);
    function->is_entry = !(function->symbol && strstr(function->symbol, ".cold"));

    EhFunction entry;
    if (!eh_frame_find(elf_image_unwind_table(image), function->start, &entry))
        return;
    function->is_entry &= has_return_address_on_top(&entry, function->start);
    function->unwinding = entry.instructions.rest;
    function->handlers = entry.start == function->start ? entry.handlers : 0;
}

GArray *functions_list(const ElfImage *image)
{
    GArray *found = g_array_new(false, false, sizeof(Function));
    add_symbols(found, image, ".symtab");
    add_symbols(found, image, ".dynsym");
    add_unwind_entries(found, image);
    g_array_sort(found, compare_starts);
    merge_aliases(found);
    Function *all = (Function *)found->data;
    for (guint i = 0; i < found->len; i++)
        complete(&all[i], image, i + 1 < found->len ? all[i + 1].start : UINT32_MAX);
    return found;
}

static int compare_with_range(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const Function *function = element;
    return (address >= function->end) - (address < function->start);
}

Function *functions_find(const GArray *functions, uint64_t address)
{
    if (functions->len == 0)
        return NULL;
    return bsearch(&address, functions->data, functions->len, sizeof(Function), compare_with_range);
}
