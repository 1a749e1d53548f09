#include "agent/modules.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "agent/memory.h"
#include "unwind/hash.h"
#include "unwind/notes.h"

typedef struct {
    const char *name;
    uint64_t bias;
    uint64_t entry;
    const ElfPhdr *segments;
    size_t segment_count;
} LoadedFile;

enum {
    PERMANENT_MODULE_LIMIT = 64,
    KEPT_CODE_LIMIT = 256,
    LINK_MAP_WORDS = 112, /* fewer than any glibc has */
};

/* The code of the files loaded at start-up, which are never unloaded. */
static UnwindModule permanent[PERMANENT_MODULE_LIMIT];
static size_t permanent_count;

/* Code as it was before it was patched. A library that is loaded again finds its copy here. */
static struct {
    uint32_t module_id;
    Span code;
} kept[KEPT_CODE_LIMIT];
static _Atomic size_t kept_count;

static LoadedFile program;
static char program_path[PATH_MAX];

/* Files without a build id cannot be recognised from one program to the next. */
static uint64_t salt_without_build_id;

/* Tools that rewrite a file may move its program headers to where only the loader knows, and dlinfo
 * is not safe in a signal handler. In glibc's part of a link map, their address comes just before
 * the entry point and their count, at a place that varies with the release. */
static const ElfPhdr *moved_segments(const struct link_map *map, const ElfEhdr *elf)
{
    const uintptr_t *words = (const uintptr_t *)map;
    for (size_t i = sizeof *map / sizeof *words; i + 2 < LINK_MAP_WORDS; i++)
        if (words[i + 1] == map->l_addr + elf->e_entry && (uint16_t)words[i + 2] == elf->e_phnum &&
            memory_is_readable(words[i]))
            return (const ElfPhdr *)words[i];
    return NULL;
}

static bool describe(const struct dl_find_object *object, LoadedFile *out)
{
    const struct link_map *map = object->dlfo_link_map;
    if (map->l_name[0] == '\0') {
        *out = program;
        return true;
    }
    const ElfEhdr *elf = object->dlfo_map_start;
    if (__builtin_memcmp(elf->e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    const ElfPhdr *segments = elf->e_phoff + elf->e_phnum * sizeof(ElfPhdr) <= ARCH_SMALLEST_PAGE
                                  ? (const ElfPhdr *)((const char *)elf + elf->e_phoff)
                                  : moved_segments(map, elf);
    *out = (LoadedFile){map->l_name, map->l_addr, elf->e_entry, segments, elf->e_phnum};
    return segments != NULL;
}

static Span span_of(const LoadedFile *file, const ElfPhdr *segment)
{
    const uint8_t *bytes = (const uint8_t *)(uintptr_t)(file->bias + segment->p_vaddr);
    return (Span){bytes, segment->p_filesz, segment->p_vaddr};
}

static Span loaded_segment_at(const LoadedFile *file, uint64_t address, uint32_t flags)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const ElfPhdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags) == flags &&
            span_holds(span_of(file, segment), address))
            return span_of(file, segment);
    }
    return (Span){0};
}

static Span find_note(const LoadedFile *file, const char owner[4], uint32_t type)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const ElfPhdr *segment = &file->segments[i];
        if (segment->p_type != PT_NOTE || !loaded_segment_at(file, segment->p_vaddr, PF_R).size)
            continue;
        Span content = notes_find(span_of(file, segment), segment->p_align, owner, type);
        if (content.size > 0)
            return content;
    }
    return (Span){0};
}

static Span build_id_of(const LoadedFile *file)
{
    Span note = find_note(file, "GNU", NT_GNU_BUILD_ID);
    return note.size <= WIRE_BUILD_ID_LIMIT ? note : (Span){0};
}

bool modules_is_go(const void *code)
{
    enum {
        NOTE_GO_BUILD_ID = 4,
    };
    struct dl_find_object object;
    LoadedFile file;
    return _dl_find_object((void *)code, &object) == 0 && describe(&object, &file) &&
           find_note(&file, "Go\0", NOTE_GO_BUILD_ID).size > 0;
}

static uint64_t hash_more(uint64_t hash, const void *data, size_t size)
{
    for (Cursor bytes = {.rest = {data, size, 0}}; bytes.rest.size > 0;) {
        uint64_t word = bytes.rest.size >= 8 ? cursor_unsigned(&bytes, 8) : cursor_byte(&bytes);
        hash = (hash ^ word) * GOLDEN_RATIO + 1;
        hash ^= hash >> 32;
    }
    return hash;
}

static uint64_t identity_of(const LoadedFile *file, Span build_id)
{
    uint64_t hash = hash_more(0, file->name, strlen(file->name));
    if (build_id.size > 0)
        return hash_more(hash, build_id.bytes, build_id.size);
    return hash_more(hash ^ salt_without_build_id, file->segments,
                     file->segment_count * sizeof *file->segments);
}

/* The recorder does not share our current folder. A bare name is the vDSO's, and no path. */
static const char *full_path(const char *name, char *buffer)
{
    size_t size = strlen(name) + 1;
    bool has_folder = false;
    for (size_t i = 0; i < size; i++)
        has_folder |= name[i] == '/';
    if (name[0] == '/' || !has_folder)
        return name;
    long folder_size = arch_syscall(SYS_getcwd, (long)buffer, PATH_MAX, 0, 0);
    if (folder_size <= 0 || (size_t)folder_size + size > PATH_MAX)
        return name;
    buffer[folder_size - 1] = '/';
    memcpy(buffer + folder_size, name, size);
    return buffer;
}

static uint32_t id_of(char *path_buffer, const LoadedFile *file, uint64_t address)
{
    Span build_id = build_id_of(file);
    uint64_t identity = identity_of(file, build_id);
    uint32_t id = wire_module_find(agent.channel, identity);
    if (id != 0)
        return id;

    WireModule record = {agent_header(WIRE_MODULE), identity, address, build_id.size, {0}};
    if (build_id.size > 0)
        memcpy(record.build_id, build_id.bytes, build_id.size);
    const char *path = full_path(file->name, path_buffer);
    if (!wire_send(agent.channel, &record.header, sizeof record, path, strlen(path) + 1))
        return 0;
    return wire_module_add(agent.channel, identity);
}

static EhFrame eh_frame_of(const LoadedFile *file)
{
    EhFrame table = {0};
    for (size_t i = 0; i < file->segment_count; i++) {
        uint64_t header = file->segments[i].p_vaddr;
        if (file->segments[i].p_type == PT_GNU_EH_FRAME)
            table = eh_frame_from_header(loaded_segment_at(file, header, PF_R), header,
                                         ARCH_WORD_SIZE == 4);
    }
    /* Entries that are writable lie in another segment than their index. */
    if (table.index_size > 0)
        table.data = loaded_segment_at(file, table.index_base + (uint64_t)table.index->entry, PF_R);
    return table;
}

static Span unpatched(uint32_t module_id, Span code)
{
    for (size_t i = 0; i < kept_count; i++)
        if (kept[i].module_id == module_id && kept[i].code.address == code.address)
            return kept[i].code;
    return code;
}

static void keep_segment(uint32_t module_id, Span code)
{
    if (kept_count == KEPT_CODE_LIMIT || unpatched(module_id, code).bytes != code.bytes)
        return;
    long copy = arch_syscall6(SYSCALL_MMAP, 0, (long)code.size, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (arch_syscall_failed(copy))
        return;
    code.bytes = memcpy((void *)copy, code.bytes, code.size);
    kept[kept_count].module_id = module_id;
    kept[kept_count].code = code;
    kept_count++;
    for (size_t i = 0; i < permanent_count; i++)
        permanent[i].code = unpatched(permanent[i].id, permanent[i].code);
}

void modules_keep_code(const MappedModule *module, uint64_t bias)
{
    uint32_t walkers = WIRE_SAMPLING | WIRE_THREADING | WIRE_INPUT_OUTPUT | WIRE_HEAP | WIRE_MPI;
    if (!(agent.analyses & walkers))
        return;
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfPhdr *segment = &module->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && (segment->p_flags & PF_R))
            keep_segment(module->id, span_of(&(LoadedFile){.bias = bias}, segment));
    }
}

static bool describe_code(char *path_buffer, const LoadedFile *file, uint64_t address,
                          UnwindModule *out)
{
    Span code = loaded_segment_at(file, address - file->bias, PF_R | PF_X);
    *out = (UnwindModule){
        .start = code.address + file->bias,
        .end = code.address + file->bias + code.size,
        .bias = file->bias,
        .id = code.size > 0 ? id_of(path_buffer, file, address) : 0,
        .eh_frame = eh_frame_of(file),
        .entry = file->entry,
        .is_agent = span_holds(code, (uintptr_t)modules_find - file->bias),
    };
    out->code = unpatched(out->id, code);
    return out->id != 0;
}

/* A small compiler may keep its code in a static array. */
static bool is_in_bss(const LoadedFile *file, uint64_t address)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const ElfPhdr *segment = &file->segments[i];
        uint64_t offset = address - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && offset >= segment->p_filesz && offset < segment->p_memsz)
            return true;
    }
    return false;
}

static const UnwindModule *permanent_at(uint64_t address)
{
    for (size_t i = 0; i < permanent_count; i++)
        if (address - permanent[i].start < permanent[i].end - permanent[i].start)
            return &permanent[i];
    return NULL;
}

bool modules_find(void *context, uint64_t address, UnwindModule *out)
{
    const UnwindModule *known = permanent_at(address);
    if (known) {
        *out = *known;
        return true;
    }

    /* Unlike dl_iterate_phdr, this takes no lock: the sample may have landed inside dlopen. */
    struct dl_find_object object;
    LoadedFile file;
    if (_dl_find_object((void *)(uintptr_t)address, &object) != 0 || !describe(&object, &file) ||
        is_in_bss(&file, address - file.bias)) {
        /* Perhaps code made at run time; there is no cheap way to ask what is executable. */
        out->start = address - address % ARCH_SMALLEST_PAGE;
        out->end = out->start + ARCH_SMALLEST_PAGE;
        out->code = (Span){(const uint8_t *)(uintptr_t)out->start, ARCH_SMALLEST_PAGE, out->start};
        return memory_is_readable(address);
    }

    return describe_code(context, &file, address, out);
}

CodeLocation modules_locate(char *path_buffer, uint64_t address)
{
    const UnwindModule *known = permanent_at(address);
    if (known)
        return location_make(known->id, address - known->bias);
    struct dl_find_object object;
    LoadedFile file;
    if (_dl_find_object((void *)(uintptr_t)address, &object) != 0 || !describe(&object, &file))
        return 0;
    uint32_t id = id_of(path_buffer, &file, address);
    return id != 0 ? location_make(id, address - file.bias) : 0;
}

bool modules_describe_map(char *path_buffer, const struct link_map *map, MappedModule *out)
{
    struct dl_find_object object = {.dlfo_map_start = (void *)map->l_addr,
                                    .dlfo_link_map = (struct link_map *)map};
    LoadedFile file;
    if ((map->l_name[0] != '\0' && !memory_is_readable(map->l_addr)) || !describe(&object, &file))
        return false;
    *out = (MappedModule){id_of(path_buffer, &file, (uintptr_t)map->l_ld), file.segments,
                          file.segment_count};
    return true;
}

static void add_permanent(char *path_buffer, const LoadedFile *file)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const ElfPhdr *segment = &file->segments[i];
        UnwindModule module;
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            describe_code(path_buffer, file, file->bias + segment->p_vaddr, &module) &&
            permanent_count < PERMANENT_MODULE_LIMIT)
            permanent[permanent_count++] = module;
    }
}

void modules_announce_loaded(char *path_buffer)
{
    const struct link_map *first = _r_debug.r_map;
    /* With no AT_BASE, the loader was run by hand, and the link would name the loader. */
    bool linked =
        getauxval(AT_BASE) != 0 && arch_syscall(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe",
                                                (long)program_path, sizeof program_path - 1) > 0;
    if (!linked) {
        const char *name = full_path((const char *)getauxval(AT_EXECFN), path_buffer);
        memcpy(program_path, name, strlen(name) + 1);
    }
    program = (LoadedFile){program_path, first->l_addr, getauxval(AT_ENTRY) - first->l_addr,
                           (const ElfPhdr *)getauxval(AT_PHDR), getauxval(AT_PHNUM)};
    salt_without_build_id = (uint64_t)agent_clock_ns(CLOCK_MONOTONIC) << 16 ^ (uint64_t)agent.pid;

    for (const struct link_map *map = first; map; map = map->l_next) {
        struct dl_find_object object;
        LoadedFile file;
        if (_dl_find_object(map->l_ld, &object) == 0 && describe(&object, &file))
            add_permanent(path_buffer, &file);
    }
}
