#include "isa/linkage.h"

#include "symbols/sections.h"

enum {
    OLD_VERSION = 0x8000,
};

GHashTable *linkage_exports(const ElfImage *image)
{
    GHashTable *exports = g_hash_table_new(g_str_hash, g_str_equal);
    const ElfSection *table = elf_image_section(image, ".dynsym");
    const ElfSection *versions = elf_image_section(image, ".gnu.version");
    Cursor version = cursor_from(versions ? versions->data : (Span){0}, 0);
    for (size_t i = 0; table && i < elf_image_symbol_count(image, table); i++) {
        Elf64_Sym symbol = elf_image_symbol(image, table, i);
        bool is_old = cursor_unsigned(&version, sizeof(Elf64_Versym)) & OLD_VERSION;
        const char *name = span_string(elf_image_linked_data(image, table), symbol.st_name);
        if (name && symbol.st_shndx != SHN_UNDEF &&
            elf_image_code_section(image, symbol.st_value) &&
            !(is_old && g_hash_table_contains(exports, name)))
            g_hash_table_insert(exports, (char *)name, GSIZE_TO_POINTER(symbol.st_value));
    }
    return exports;
}

GHashTable *linkage_adopted(const ElfImage *image)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    const ElfSection *table = elf_image_section(image, ".dynsym");
    for (size_t i = 0; table && i < elf_image_symbol_count(image, table); i++) {
        Elf64_Sym symbol = elf_image_symbol(image, table, i);
        const char *name = span_string(elf_image_linked_data(image, table), symbol.st_name);
        if (name && symbol.st_shndx == SHN_UNDEF && symbol.st_value != 0)
            g_hash_table_add(names, (char *)name);
    }
    return names;
}

static void add_slots(GHashTable *slots, const ElfImage *image, const ElfSection *relocations)
{
    const ElfSection *table = elf_image_section_at(image, relocations->header.sh_link);
    for (Cursor rest = {relocations->data}; table && rest.rest.size > 0;) {
        Elf64_Rela relocation;
        cursor_copy(&rest, &relocation, sizeof relocation);
        unsigned kind = ELF64_R_TYPE(relocation.r_info);
        if (kind != R_X86_64_JUMP_SLOT && kind != R_X86_64_GLOB_DAT)
            continue;
        Elf64_Sym symbol = elf_image_symbol(image, table, ELF64_R_SYM(relocation.r_info));
        const char *name = span_string(elf_image_linked_data(image, table), symbol.st_name);
        if (name && *name && ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT)
            g_hash_table_insert(slots, GSIZE_TO_POINTER(relocation.r_offset),
                                g_memdup2(&(Slot){name, kind == R_X86_64_JUMP_SLOT}, sizeof(Slot)));
    }
}

GHashTable *linkage_slots(const ElfImage *image)
{
    GHashTable *slots = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const ElfSection *section = NULL;
    for (size_t i = 1; (section = elf_image_section_at(image, i)); i++)
        if (section->header.sh_type == SHT_RELA && (section->header.sh_flags & SHF_ALLOC))
            add_slots(slots, image, section);
    return slots;
}

bool linkage_relocates_code(const ElfImage *image)
{
    const ElfSection *dynamic = elf_image_section(image, ".dynamic");
    for (Cursor rest = {dynamic ? dynamic->data : (Span){0}}; rest.rest.size > 0;) {
        Elf64_Dyn entry;
        cursor_copy(&rest, &entry, sizeof entry);
        if (entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
            return true;
    }
    return false;
}
