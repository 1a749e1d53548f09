#include "agent/envoy/divert.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if __ELF_NATIVE_CLASS == 64
#define SYMBOL_OF ELF64_R_SYM
#define RELOCATIONS DT_RELA
#define RELOCATIONS_SIZE DT_RELASZ
typedef Elf64_Rela Relocation;
#else
#define SYMBOL_OF ELF32_R_SYM
#define RELOCATIONS DT_REL
#define RELOCATIONS_SIZE DT_RELSZ
typedef Elf32_Rel Relocation;
#endif

typedef struct {
    const struct link_map *map;
    const char *name;
    void *replacement;
    int count;
} Diversion;

static uintptr_t dynamic_value(const struct link_map *map, long tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these in place, unless the section is read-only. */
static const void *dynamic_pointer(const struct link_map *map, long tag)
{
    uintptr_t address = dynamic_value(map, tag);
    return (const void *)(address < map->l_addr ? address + map->l_addr : address);
}

static bool lies_in(const struct dl_phdr_info *object, uintptr_t address, uint32_t type,
                    uintptr_t alignment)
{
    for (const ElfW(Phdr) *segment = object->dlpi_phdr;
         segment < object->dlpi_phdr + object->dlpi_phnum; segment++) {
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == type && (type != PT_LOAD || (segment->p_flags & PF_W)) &&
            address >= (start & -alignment) && address < ((start + segment->p_memsz) & -alignment))
            return true;
    }
    return false;
}

static bool write_slot(const struct dl_phdr_info *object, uintptr_t slot, void *value)
{
    uintptr_t page_size = (uintptr_t)getpagesize();
    void *page = (void *)(slot & -page_size);
    bool is_protected = lies_in(object, slot, PT_GNU_RELRO, page_size);
    if (!lies_in(object, slot, PT_LOAD, 1) ||
        (is_protected && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0))
        return false;
    *(void **)slot = value;
    if (is_protected)
        mprotect(page, page_size, PROT_READ);
    return true;
}

static void divert_in_table(Diversion *diversion, const struct dl_phdr_info *object, long table_tag,
                            long size_tag)
{
    const struct link_map *map = diversion->map;
    const ElfW(Sym) *symbols = dynamic_pointer(map, DT_SYMTAB);
    const char *names = dynamic_pointer(map, DT_STRTAB);
    const Relocation *table = dynamic_pointer(map, table_tag);
    size_t count = dynamic_value(map, size_tag) / sizeof *table;
    for (size_t i = 0; i < count; i++) {
        size_t index = SYMBOL_OF(table[i].r_info);
        if (index != STN_UNDEF && symbols[index].st_shndx == SHN_UNDEF &&
            strcmp(names + symbols[index].st_name, diversion->name) == 0)
            diversion->count +=
                write_slot(object, map->l_addr + table[i].r_offset, diversion->replacement);
    }
}

static int divert_in_object(struct dl_phdr_info *object, size_t size, void *data)
{
    (void)size;
    Diversion *diversion = data;
    if (!lies_in(object, (uintptr_t)diversion->map->l_ld, PT_DYNAMIC, 1))
        return 0;
    divert_in_table(diversion, object, DT_JMPREL, DT_PLTRELSZ);
    divert_in_table(diversion, object, RELOCATIONS, RELOCATIONS_SIZE);
    return 1;
}

bool envoy_divert(const void *code, const char *name, void *replacement)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)code, &object) != 0)
        return false;
    Diversion diversion = {object.dlfo_link_map, name, replacement, 0};
    dl_iterate_phdr(divert_in_object, &diversion);
    return diversion.count > 0;
}
