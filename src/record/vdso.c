#include "record/vdso.h"

#include <elf.h>

#include "record/procfs.h"
#include "symbols/sections.h"

enum {
    LARGEST_VDSO = 256 << 10,
};

/* The kernel has one name for both. The loader has one for each. */
VdsoKind vdso_kind(const MappedFile *file)
{
    if (g_str_equal(file->path, "[vdso]"))
        return file->address > UINT32_MAX ? VDSO_OWN : VDSO_32_BIT;
    if (g_str_equal(file->path, "linux-gate.so.1"))
        return VDSO_32_BIT;
    return g_str_equal(file->path, "linux-vdso.so.1") ? VDSO_OWN : VDSO_NONE;
}

/* The kernel maps the whole file, which ends with its section table. */
static ElfImage *read_from_process(pid_t pid, uint64_t address)
{
    Elf32_Ehdr header = {0};
    procfs_read_memory(pid, address, &header, sizeof header);
    size_t size = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
    if (header.e_machine != EM_386 || size > LARGEST_VDSO)
        return NULL;
    void *copy = g_malloc(size);
    g_autoptr(GBytes) contents = g_bytes_new_take(copy, size);
    if (procfs_read_memory(pid, address, copy, size) != size)
        return NULL;
    return elf_image_from_bytes(contents, NULL);
}

OpenedFile vdso_open(const MappedFile *file)
{
    ElfImage *image = vdso_kind(file) == VDSO_OWN ? elf_image_open_vdso(NULL)
                                                  : read_from_process(file->pid, file->address);
    return (OpenedFile){.image = image, .path = g_strdup("[vdso]")};
}
