#include "symbols/got.h"

#include "symbols/names.h"
#include "symbols/sections.h"

typedef struct {
    const char *symbol; /* as the file spells it; or NULL, and then: */
    uint64_t address;   /* of the module's own function or variable, or of an IFUNC's resolver */
} Filling;

struct GotSlots {
    const ElfImage *image;
    SymbolTable *symbols;
    GStringChunk *strings;
    const ElfSection *tables[2];
    GHashTable *fillings; /* slot -> Filling; NULL until it is needed */
};

GotSlots *got_slots_new(const ElfImage *image, SymbolTable *symbols, GStringChunk *strings)
{
    GotSlots slots = {image,
                      symbols,
                      strings,
                      {elf_image_section(image, ".got"), elf_image_section(image, ".got.plt")}};
    return g_memdup2(&slots, sizeof slots);
}

void got_slots_free(GotSlots *slots)
{
    g_clear_pointer(&slots->fillings, g_hash_table_unref);
    g_free(slots);
}

static bool is_slot(const GotSlots *slots, uint64_t address)
{
    for (size_t i = 0; i < G_N_ELEMENTS(slots->tables); i++) {
        const ElfSection *table = slots->tables[i];
        if (table && address - table->header.sh_addr < table->header.sh_size)
            return true;
    }
    return false;
}

static void add_fillings(GotSlots *slots, const ElfSection *relocations)
{
    const ElfImage *image = slots->image;
    const ElfSection *table = elf_image_section_at(image, relocations->header.sh_link);
    size_t word = elf_image_is_64_bit(image) ? 8 : 4;
    for (Cursor cursor = {relocations->data}; cursor.rest.size > 0;) {
        uint64_t slot = cursor_unsigned(&cursor, word);
        size_t index = cursor_unsigned(&cursor, word) >> (word == 8 ? 32 : 8);
        Filling filling = {0};
        if (relocations->header.sh_type == SHT_RELA)
            filling.address = cursor_unsigned(&cursor, word);
        if (cursor.failed || !is_slot(slots, slot))
            continue;
        if (index && table)
            filling = (Filling){span_string(elf_image_linked_data(image, table),
                                            elf_image_symbol(image, table, index).st_name)};
        g_hash_table_insert(slots->fillings, GSIZE_TO_POINTER(slot),
                            g_memdup2(&filling, sizeof filling));
    }
}

static const Filling *filling_of(GotSlots *slots, uint64_t slot)
{
    if (!slots->fillings) {
        slots->fillings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        const ElfSection *section = NULL;
        for (size_t i = 1; (section = elf_image_section_at(slots->image, i)); i++)
            if (section->header.sh_flags & SHF_ALLOC &&
                (section->header.sh_type == SHT_RELA || section->header.sh_type == SHT_REL))
                add_fillings(slots, section);
    }
    return g_hash_table_lookup(slots->fillings, GSIZE_TO_POINTER(slot));
}

bool got_slots_find(GotSlots *slots, uint64_t address, SymbolFrame *target)
{
    const Filling *filling = is_slot(slots, address) ? filling_of(slots, address) : NULL;
    *target = (SymbolFrame){0};
    if (filling && filling->symbol && *filling->symbol) {
        if (!name_demangle(filling->symbol, slots->strings, target))
            target->function = filling->symbol;
    } else if (filling && filling->address) {
        const SymbolFrame *function = symbol_table_find(slots->symbols, filling->address);
        if (function)
            *target = *function;
        else
            target->function = symbol_table_name_variable(slots->symbols, filling->address);
    }
    return target->function != NULL;
}
