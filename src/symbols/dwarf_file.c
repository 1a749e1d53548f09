/* libdw gets an ELF file made up in memory, whose sections point at ours. Given the real file, it
 * would keep a descriptor, map it without our guard against truncation, and inflate every section
 * with zlib, at a third of the speed, though the largest describe only variables. */
#include "symbols/dwarf_file.h"

#include "symbols/decompress.h"
#include "symbols/problem.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

static const char *const SECTIONS[] = {
    "info", "abbrev",  "str",    "line",     "line_str", "str_offsets",
    "addr", "aranges", "ranges", "rnglists", "types",
};

struct DwarfFile {
    GBytes *sections[G_N_ELEMENTS(SECTIONS)];
    GString *section_names;
    Elf *elf;
    Dwarf *dwarf;
    bool has_supplement;
};

static const ElfSection *find_section(const ElfImage *image, const char *name)
{
    g_autofree char *plain = g_strconcat(".debug_", name, NULL);
    g_autofree char *packed = g_strconcat(".zdebug_", name, NULL);
    const ElfSection *section = elf_image_section(image, plain);
    return section ? section : elf_image_section(image, packed);
}

/* libdw returns strings without looking for their end. */
static bool has_open_string(const char *name, GBytes *contents)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(contents, &size);
    return g_str_has_suffix(name, "str") && size && data[size - 1];
}

static bool load_sections(DwarfFile *file, const ElfImage *image, const char *path,
                          GString *problem)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        const ElfSection *section = find_section(image, SECTIONS[i]);
        if (!section || !section->header.sh_size)
            continue;
        file->sections[i] = decompress_section(image, section);
        if (!file->sections[i] || has_open_string(SECTIONS[i], file->sections[i])) {
            note_problem(problem, "section %s of %s is %s", section->name, path,
                         section->is_cut_short ? "cut short" : "damaged");
            return false;
        }
    }
    return true;
}

static Elf_Scn *add_section(Elf *elf, GElf_Shdr header, const void *bytes)
{
    Elf_Scn *section = elf_newscn(elf);
    Elf_Data *data = elf_newdata(section);
    if (!data || !gelf_update_shdr(section, &header))
        return NULL;
    data->d_buf = (void *)bytes;
    data->d_size = header.sh_size;
    return section;
}

static bool describe_sections(DwarfFile *file, const ElfImage *image)
{
    Elf64_Ehdr *header = elf64_newehdr(file->elf);
    if (!header)
        return false;
    header->e_ident[EI_DATA] = ELFDATA2LSB;
    header->e_machine = elf_image_machine(image);
    GString *names = file->section_names;
    g_string_append_c(names, '\0');
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++) {
        Span data = dwarf_file_section(file, SECTIONS[i]);
        GElf_Shdr section = {.sh_name = names->len, .sh_type = SHT_PROGBITS, .sh_size = data.size};
        g_string_append_printf(names, ".debug_%s", SECTIONS[i]);
        g_string_append_c(names, '\0');
        if (data.size && !add_section(file->elf, section, data.bytes))
            return false;
    }
    GElf_Shdr table = {.sh_type = SHT_STRTAB, .sh_size = names->len};
    header->e_shstrndx = elf_ndxscn(add_section(file->elf, table, names->str));
    return header->e_shstrndx != SHN_UNDEF;
}

/* Nothing is read from or written to the descriptor: libdw only takes the folder's name from it. */
static bool start_libdw(DwarfFile *file, const ElfImage *image, const char *path)
{
    int fd = open(g_file_test(path, G_FILE_TEST_EXISTS) ? path : "/", O_PATH | O_CLOEXEC);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    file->elf = elf_begin(fd, ELF_C_WRITE, NULL);
    if (file->elf && describe_sections(file, image))
        file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(fd);
    return file->dwarf != NULL;
}

DwarfFile *dwarf_file_open(const ElfImage *image, const char *path, GString *problem)
{
    DwarfFile *file = g_new0(DwarfFile, 1);
    file->section_names = g_string_new(NULL);
    file->has_supplement = find_section(image, "sup") != NULL;
    if (load_sections(file, image, path, problem) && start_libdw(file, image, path))
        return file;
    note_problem(problem, "the debug data in %s cannot be read: %s", path, dwarf_errmsg(-1));
    dwarf_file_free(file);
    return NULL;
}

void dwarf_file_free(DwarfFile *file)
{
    if (!file)
        return;
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++)
        g_bytes_unref(file->sections[i]);
    g_string_free(file->section_names, true);
    g_free(file);
}

Dwarf *dwarf_file_handle(const DwarfFile *file)
{
    return file->dwarf;
}

bool dwarf_file_has_supplement(const DwarfFile *file)
{
    return file->has_supplement;
}

Span dwarf_file_section(const DwarfFile *file, const char *name)
{
    Span span = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(SECTIONS); i++)
        if (file->sections[i] && g_str_equal(SECTIONS[i], name))
            span.bytes = g_bytes_get_data(file->sections[i], &span.size);
    return span;
}
