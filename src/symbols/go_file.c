/* An external linker may merge the table into another section, so it is known by its header and by
 * the runtime's record of the module (moduledata), which starts with a pointer to it. */
#include "symbols/go_file.h"

#include "symbols/sections.h"

/* Words of that record. */
enum {
    WORD_NAMES = 1,
    WORD_TEXT = 22,
    WORD_FUNCTION_DATA_1_18 = 38,
    WORD_FUNCTION_DATA_1_20 = 40,
};

enum {
    MOST_CANDIDATES = 16,
};

bool go_file_is_go(const ElfImage *image)
{
    return elf_image_section(image, ".gopclntab") || elf_image_section(image, ".go.buildinfo") ||
           elf_image_section(image, ".note.go.buildid");
}

static bool holds_data(const ElfSection *section)
{
    return section->header.sh_type == SHT_PROGBITS &&
           (section->header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC;
}

/* lld leaves the pointers of a position-independent file to its relocations alone. */
static Span relocations_of(const ElfImage *image)
{
    const ElfSection *section = elf_image_section(image, ".rela.dyn");
    return section && elf_image_is_64_bit(image) ? section->data : (Span){0};
}

static bool next_relocation(Cursor *relocations, Elf64_Rela *out)
{
    cursor_copy(relocations, out, sizeof *out);
    return !relocations->failed;
}

static uint64_t pointer_in(const ElfImage *image, const GoTable *table, uint64_t record,
                           uint64_t word)
{
    uint64_t address = record + word * table->word_size;
    Cursor stored = cursor_at(elf_image_segment_at(image, address), address);
    uint64_t pointer = cursor_unsigned(&stored, table->word_size);
    Cursor relocations = cursor_from(relocations_of(image), 0);
    for (Elf64_Rela entry; pointer == 0 && next_relocation(&relocations, &entry);)
        if (entry.r_offset == address)
            return (uint64_t)entry.r_addend;
    return pointer;
}

static bool take_record(const ElfImage *image, uint64_t record, GoTable *table)
{
    if (pointer_in(image, table, record, WORD_NAMES) != table->names.address)
        return false;
    uint64_t data = pointer_in(image, table, record,
                               table->format == GO_TABLE_1_18 ? WORD_FUNCTION_DATA_1_18
                                                              : WORD_FUNCTION_DATA_1_20);
    table->text = pointer_in(image, table, record, WORD_TEXT);
    table->function_data = cursor_at(elf_image_segment_at(image, data), data).rest;
    return elf_image_code_section(image, table->text) != NULL;
}

static bool find_record(const ElfImage *image, uint64_t header, GoTable *table)
{
    int tries = MOST_CANDIDATES;
    const ElfSection *section = NULL;
    for (size_t i = 0; (section = elf_image_section_at(image, i)); i++) {
        if (!holds_data(section) || !(section->header.sh_flags & SHF_WRITE))
            continue;
        for (Cursor words = cursor_from(section->data, 0); words.rest.size > 0 && tries > 0;) {
            uint64_t address = words.rest.address;
            if (cursor_unsigned(&words, table->word_size) != header)
                continue;
            if (take_record(image, address, table))
                return true;
            tries--;
        }
    }
    Cursor relocations = cursor_from(relocations_of(image), 0);
    for (Elf64_Rela entry; tries > 0 && next_relocation(&relocations, &entry);) {
        if ((uint64_t)entry.r_addend != header)
            continue;
        if (take_record(image, entry.r_offset, table))
            return true;
        tries--;
    }
    return false;
}

static bool search(const ElfImage *image, Span data, GoTable *out)
{
    static const uint8_t after_version[] = {0xff, 0xff, 0xff, 0, 0};
    GoTableFormat first = go_table_format(data);
    int tries = MOST_CANDIDATES;
    for (Cursor rest = cursor_from(data, 0); rest.rest.size > 1 && tries > 0;) {
        const uint8_t *found =
            memmem(rest.rest.bytes + 1, rest.rest.size - 1, after_version, sizeof after_version);
        if (!found)
            break;
        cursor_take(&rest, (uint64_t)(found - 1 - rest.rest.bytes));
        if (go_table_read(rest.rest, out)) {
            if (find_record(image, rest.rest.address, out))
                return true;
            tries--;
        }
        cursor_byte(&rest);
    }
    *out = (GoTable){.format = first == GO_TABLE_OLD ? GO_TABLE_OLD : GO_TABLE_NONE};
    return false;
}

bool go_file_find_table(const ElfImage *image, GoTable *out)
{
    *out = (GoTable){0};
    const ElfSection *section = elf_image_section(image, ".gopclntab")
                                    ?: elf_image_section(image, ".data.rel.ro.gopclntab");
    if (!section && go_file_is_go(image))
        section = elf_image_section(image, ".data.rel.ro");
    return section && search(image, section->data, out);
}
