/* Headers are checked and copied out once, so that later changes to the file cannot mislead. */
#include "symbols/image.h"

#include "symbols/mapping.h"
#include "symbols/range_index.h"
#include "symbols/sections.h"
#include "symbols/unwind_table.h"
#include "unwind/notes.h"

#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FINGERPRINT_BYTES = 4096,
    MAX_BUILD_ID_BYTES = 64,
};

struct ElfImage {
    Span contents;
    FileMapping *mapping; /* either this */
    GBytes *memory;       /* or this backs the contents */

    Elf64_Ehdr header;
    GArray *segments;          /* Elf64_Phdr */
    GArray *sections;          /* ElfSection */
    RangeIndex *code_sections; /* those of `sections` that hold instructions */
    char *section_names;
    bool is_cut_short;
    Span build_id_bytes;
    char *build_id;
    EhFrame unwind_table;
    bool owns_index; /* as the linker left none */

    /* The file as it was when opened. */
    char *path;
    struct stat status;
    uint32_t fingerprint;
};

/* The linker's name for the ELF header of the running program. */
extern const ElfW(Ehdr) own_header __asm__("__ehdr_start");

static Span file_span(const ElfImage *image, uint64_t offset, uint64_t size, uint64_t address)
{
    if (offset >= image->contents.size || size == 0)
        return (Span){0};
    return (Span){image->contents.bytes + offset, MIN(size, image->contents.size - offset),
                  address};
}

static Span segment_span(const ElfImage *image, const Elf64_Phdr *segment)
{
    return file_span(image, segment->p_offset, segment->p_filesz, segment->p_vaddr);
}

static uint64_t read_word(const ElfImage *image, Cursor *cursor)
{
    return elf_image_is_64_bit(image) ? cursor_unsigned(cursor, 8) : cursor_unsigned(cursor, 4);
}

static bool refuse(GError **error, const char *reason)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, reason);
    return false;
}

static bool read_header(ElfImage *image, GError **error)
{
    Elf64_Ehdr *header = &image->header;
    Cursor cursor = cursor_from(image->contents, 0);
    cursor_copy(&cursor, header, offsetof(Elf64_Ehdr, e_entry));
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return refuse(error, "it is not an ELF file");
    if (header->e_ident[EI_DATA] != ELFDATA2LSB ||
        (header->e_ident[EI_CLASS] != ELFCLASS32 && header->e_ident[EI_CLASS] != ELFCLASS64))
        return refuse(error, "it is not a little-endian ELF file of 32 or 64 bits");
    header->e_entry = read_word(image, &cursor);
    header->e_phoff = read_word(image, &cursor);
    header->e_shoff = read_word(image, &cursor);
    size_t rest = offsetof(Elf64_Ehdr, e_flags);
    cursor_copy(&cursor, (uint8_t *)header + rest, sizeof *header - rest);
    return !cursor.failed || refuse(error, "its ELF header is cut short");
}

static Elf64_Phdr read_segment(const ElfImage *image, Cursor *cursor)
{
    Elf64_Phdr wide;
    if (elf_image_is_64_bit(image)) {
        cursor_copy(cursor, &wide, sizeof wide);
        return wide;
    }
    Elf32_Phdr narrow;
    cursor_copy(cursor, &narrow, sizeof narrow);
    return (Elf64_Phdr){narrow.p_type,  narrow.p_flags,  narrow.p_offset, narrow.p_vaddr,
                        narrow.p_paddr, narrow.p_filesz, narrow.p_memsz,  narrow.p_align};
}

static bool read_segments(ElfImage *image, GError **error)
{
    const ElfSection *first = elf_image_section_at(image, 0);
    uint32_t count =
        image->header.e_phnum == PN_XNUM && first ? first->header.sh_info : image->header.e_phnum;
    Cursor cursor = cursor_from(image->contents, image->header.e_phoff);
    for (uint32_t i = 0; i < count; i++) {
        Elf64_Phdr segment = read_segment(image, &cursor);
        if (cursor.failed)
            return refuse(error, "its program headers are cut short");
        g_array_append_val(image->segments, segment);
    }
    return true;
}

static ElfSection read_section(const ElfImage *image, Cursor *cursor)
{
    ElfSection section = {.name = ""};
    Elf64_Shdr *header = &section.header;
    header->sh_name = cursor_unsigned(cursor, 4);
    header->sh_type = cursor_unsigned(cursor, 4);
    header->sh_flags = read_word(image, cursor);
    header->sh_addr = read_word(image, cursor);
    header->sh_offset = read_word(image, cursor);
    header->sh_size = read_word(image, cursor);
    header->sh_link = cursor_unsigned(cursor, 4);
    header->sh_info = cursor_unsigned(cursor, 4);
    header->sh_addralign = read_word(image, cursor);
    header->sh_entsize = read_word(image, cursor);
    if (header->sh_type == SHT_NOBITS || header->sh_type == SHT_NULL)
        return section;
    Span data = file_span(image, header->sh_offset, header->sh_size, header->sh_addr);
    section.is_cut_short = data.size < header->sh_size;
    if (!section.is_cut_short)
        section.data = data;
    return section;
}

static void name_sections(ElfImage *image, size_t names_index)
{
    const ElfSection *names = elf_image_section_at(image, names_index);
    if (!names || !names->data.size)
        return;
    image->section_names = g_memdup2(names->data.bytes, names->data.size);
    image->section_names[names->data.size - 1] = '\0';
    for (unsigned i = 0; i < image->sections->len; i++) {
        ElfSection *section = &g_array_index(image->sections, ElfSection, i);
        if (section->header.sh_name < names->data.size)
            section->name = image->section_names + section->header.sh_name;
    }
}

/* A program runs without its section table, so a damaged one is no error. */
static void read_sections(ElfImage *image)
{
    const Elf64_Ehdr *header = &image->header;
    if (!header->e_shoff)
        return;
    Cursor cursor = cursor_from(image->contents, header->e_shoff);
    ElfSection first = read_section(image, &cursor);
    g_array_append_val(image->sections, first);
    /* Numbers too large for the ELF header are kept in the first section's. */
    uint64_t count = header->e_shnum ? header->e_shnum : first.header.sh_size;
    for (uint64_t i = 1; i < count && !cursor.failed; i++) {
        ElfSection section = read_section(image, &cursor);
        g_array_append_val(image->sections, section);
    }
    image->is_cut_short = cursor.failed;
    if (cursor.failed)
        g_array_set_size(image->sections, 0);
    name_sections(image,
                  header->e_shstrndx == SHN_XINDEX ? first.header.sh_link : header->e_shstrndx);
}

static void index_code_sections(ElfImage *image)
{
    for (unsigned i = 0; i < image->sections->len; i++) {
        const Elf64_Shdr *header = &elf_image_section_at(image, i)->header;
        if (header->sh_flags & SHF_EXECINSTR)
            range_index_add(image->code_sections, header->sh_addr,
                            header->sh_addr + header->sh_size, i);
    }
    /* The first search sorts, which has to be over before threads share the image. */
    range_index_find(image->code_sections, 0);
}

static void search_notes(ElfImage *image, Span notes, uint64_t alignment)
{
    Span id = notes_find(notes, alignment, "GNU", NT_GNU_BUILD_ID);
    if (image->build_id || id.size <= 1 || id.size > MAX_BUILD_ID_BYTES)
        return;
    image->build_id_bytes = id;
    image->build_id = build_id_to_hex(id.bytes, id.size);
}

/* Sections come first: the segments of a debug file point at data that it no longer holds. */
static void find_build_id(ElfImage *image)
{
    for (unsigned i = 0; i < image->sections->len; i++) {
        const ElfSection *section = elf_image_section_at(image, i);
        if (section->header.sh_type == SHT_NOTE)
            search_notes(image, section->data, section->header.sh_addralign);
    }
    for (unsigned i = 0; i < image->segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(image->segments, Elf64_Phdr, i);
        if (segment->p_type == PT_NOTE)
            search_notes(image, segment_span(image, segment), segment->p_align);
    }
}

static Span eh_frame_hdr(const ElfImage *image)
{
    for (unsigned i = 0; i < image->segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(image->segments, Elf64_Phdr, i);
        if (segment->p_type == PT_GNU_EH_FRAME)
            return segment_span(image, segment);
    }
    return (Span){0};
}

static void find_unwind_table(ElfImage *image)
{
    bool is_32_bit = !elf_image_is_64_bit(image);
    Span header = eh_frame_hdr(image);
    EhFrame *table = &image->unwind_table;
    if (header.size > 0)
        *table = eh_frame_from_header(elf_image_segment_at(image, header.address), header.address,
                                      is_32_bit);
    if (table->index_size > 0) {
        /* Entries that are writable lie in another segment than their index. */
        table->data =
            elf_image_segment_at(image, table->index_base + (uint64_t)table->index->entry);
        return;
    }

    const ElfSection *section = elf_image_section(image, ".eh_frame");
    image->owns_index = section != NULL;
    if (section)
        *table = unwind_table_index(section->data, is_32_bit);
}

static bool read_headers(ElfImage *image, GError **error)
{
    image->segments = g_array_new(false, false, sizeof(Elf64_Phdr));
    image->sections = g_array_new(false, false, sizeof(ElfSection));
    image->code_sections = range_index_new();
    if (!read_header(image, error))
        return false;
    read_sections(image);
    if (!read_segments(image, error))
        return false;
    index_code_sections(image);
    find_build_id(image);
    find_unwind_table(image);
    return true;
}

/* The two ends of the file hold its segment and section tables. */
static uint32_t take_fingerprint(const ElfImage *image)
{
    Span file = image->contents;
    size_t size = MIN(file.size, (size_t)FINGERPRINT_BYTES);
    uint32_t sum = libdeflate_crc32(0, file.bytes, size);
    sum = libdeflate_crc32(sum, file.bytes + file.size - size, size);
    if (image->build_id)
        sum = libdeflate_crc32(sum, image->build_id_bytes.bytes, image->build_id_bytes.size);
    return sum;
}

ElfImage *elf_image_open(int fd, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0) {
        refuse(error, "it is empty or not a regular file");
        return NULL;
    }
    FileMapping *mapping = file_mapping_new(fd, status.st_size, error);
    if (!mapping)
        return NULL;
    g_autoptr(ElfImage) image = g_new0(ElfImage, 1);
    image->mapping = mapping;
    image->contents = (Span){.bytes = file_mapping_bytes(mapping), .size = status.st_size};
    if (!read_headers(image, error))
        return NULL;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    image->path = g_file_read_link(link, NULL);
    image->status = status;
    image->fingerprint = take_fingerprint(image);
    return g_steal_pointer(&image);
}

ElfImage *elf_image_open_path(const char *path, GError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) {
        int cause = errno;
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(cause), "it cannot be opened: %s",
                    g_strerror(cause));
        return NULL;
    }
    ElfImage *image = elf_image_open(fd, error);
    close(fd);
    return image;
}

ElfImage *elf_image_from_bytes(GBytes *contents, GError **error)
{
    g_autoptr(ElfImage) image = g_new0(ElfImage, 1);
    image->memory = g_bytes_ref(contents);
    image->contents.bytes = g_bytes_get_data(contents, &image->contents.size);
    return read_headers(image, error) ? g_steal_pointer(&image) : NULL;
}

ElfImage *elf_image_open_vdso(GError **error)
{
    const ElfW(Ehdr) *header = (const ElfW(Ehdr) *)getauxval(AT_SYSINFO_EHDR);
    if (!header) {
        refuse(error, "this kernel provides no vDSO");
        return NULL;
    }
    /* The kernel maps the whole file, which ends with its section table. */
    size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
    g_autoptr(GBytes) contents = g_bytes_new_static(header, size);
    return elf_image_from_bytes(contents, error);
}

void elf_image_free(ElfImage *image)
{
    if (!image)
        return;
    g_clear_pointer(&image->mapping, file_mapping_free);
    g_bytes_unref(image->memory);
    g_array_unref(image->segments);
    g_array_unref(image->sections);
    range_index_free(image->code_sections);
    g_free(image->section_names);
    g_free(image->build_id);
    if (image->owns_index)
        g_free((void *)image->unwind_table.index);
    g_free(image->path);
    g_free(image);
}

const char *elf_image_build_id(const ElfImage *image)
{
    return image->build_id;
}

bool elf_image_is_native(const ElfImage *image)
{
    return image->header.e_machine == own_header.e_machine &&
           image->header.e_ident[EI_CLASS] == own_header.e_ident[EI_CLASS];
}

bool elf_image_is_i386(const ElfImage *image)
{
    return image->header.e_machine == EM_386;
}

uint64_t elf_image_entry(const ElfImage *image)
{
    return image->header.e_entry;
}

static uint64_t first_page_of(const Elf64_Phdr *segment)
{
    return segment->p_offset & -(uint64_t)sysconf(_SC_PAGESIZE);
}

/* Fails unless the segment is code, and the page at `offset` is one of its own. */
static bool place_code_page(const Elf64_Phdr *segment, uint64_t offset, uint64_t *address)
{
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
        offset < first_page_of(segment) || offset >= segment->p_offset + segment->p_filesz)
        return false;
    *address = segment->p_vaddr - segment->p_offset + offset;
    return true;
}

bool elf_image_code_address(const ElfImage *image, uint64_t offset, uint64_t *address)
{
    bool found = false;
    for (unsigned i = 0; i < image->segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(image->segments, Elf64_Phdr, i);
        if (!place_code_page(segment, offset, address))
            continue;
        found = true;
        /* Where one segment ends in the page that starts the next, a mapping is of the latter. */
        if (offset == first_page_of(segment))
            break;
    }
    return found;
}

bool elf_image_maps_code(const ElfImage *image, uint64_t offset, uint64_t address)
{
    for (unsigned i = 0; i < image->segments->len; i++) {
        uint64_t own = 0;
        if (place_code_page(&g_array_index(image->segments, Elf64_Phdr, i), offset, &own) &&
            own == address)
            return true;
    }
    return false;
}

Span elf_image_segment_at(const ElfImage *image, uint64_t address)
{
    for (unsigned i = 0; i < image->segments->len; i++) {
        const Elf64_Phdr *segment = &g_array_index(image->segments, Elf64_Phdr, i);
        Span span = segment_span(image, segment);
        if (segment->p_type == PT_LOAD && address >= span.address &&
            address - span.address < span.size)
            return span;
    }
    return (Span){0};
}

const EhFrame *elf_image_unwind_table(const ElfImage *image)
{
    return &image->unwind_table;
}

/* The mapping keeps the inode alive, so no other file can have its number. */
static bool was_modified_at_its_path(const ElfImage *image)
{
    const struct stat *then = &image->status;
    struct stat now;
    if (!image->path || stat(image->path, &now) != 0 || now.st_dev != then->st_dev ||
        now.st_ino != then->st_ino)
        return false;
    return now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
           now.st_mtim.tv_nsec != then->st_mtim.tv_nsec;
}

bool elf_image_was_overwritten(const ElfImage *image)
{
    if (!image->mapping)
        return false;
    if (take_fingerprint(image) != image->fingerprint || file_mapping_lost_pages(image->mapping))
        return true;
    /* An unchanged build-id vouches for the code, whatever `touch` did to the time. */
    return !image->build_id && was_modified_at_its_path(image);
}

Span elf_image_contents(const ElfImage *image)
{
    return image->contents;
}

bool elf_image_is_64_bit(const ElfImage *image)
{
    return image->header.e_ident[EI_CLASS] == ELFCLASS64;
}

unsigned elf_image_machine(const ElfImage *image)
{
    return image->header.e_machine;
}

bool elf_image_is_cut_short(const ElfImage *image)
{
    return image->is_cut_short;
}

const ElfSection *elf_image_section_at(const ElfImage *image, size_t index)
{
    return index < image->sections->len ? &g_array_index(image->sections, ElfSection, index) : NULL;
}

const ElfSection *elf_image_section(const ElfImage *image, const char *name)
{
    for (unsigned i = 0; i < image->sections->len; i++) {
        const ElfSection *section = &g_array_index(image->sections, ElfSection, i);
        if (g_str_equal(section->name, name))
            return section;
    }
    return NULL;
}

const ElfSection *elf_image_code_section(const ElfImage *image, uint64_t address)
{
    const Range *range = range_index_find(image->code_sections, address);
    return range ? elf_image_section_at(image, range->value) : NULL;
}

Elf64_Sym elf_image_symbol(const ElfImage *image, const ElfSection *table, size_t index)
{
    if (elf_image_is_64_bit(image)) {
        Elf64_Sym wide;
        Cursor cursor = cursor_from(table->data, index * sizeof wide);
        cursor_copy(&cursor, &wide, sizeof wide);
        return wide;
    }
    Elf32_Sym narrow;
    Cursor cursor = cursor_from(table->data, index * sizeof narrow);
    cursor_copy(&cursor, &narrow, sizeof narrow);
    return (Elf64_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                       narrow.st_shndx, narrow.st_value, narrow.st_size};
}

size_t elf_image_symbol_count(const ElfImage *image, const ElfSection *table)
{
    return table->data.size / (elf_image_is_64_bit(image) ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
}

Span elf_image_linked_data(const ElfImage *image, const ElfSection *section)
{
    const ElfSection *linked = elf_image_section_at(image, section->header.sh_link);
    return linked ? linked->data : (Span){0};
}

char *build_id_to_hex(const uint8_t *bytes, size_t size)
{
    GString *hex = g_string_sized_new(2 * size);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(hex, "%02x", bytes[i]);
    return g_string_free(hex, false);
}
