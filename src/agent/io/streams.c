/* Sees the I/O inside stdio. glibc's streams reach the kernel through tables of functions, and not
 * through symbols that could be interposed, so the tables themselves are changed. Only two of them
 * have names; the others, such as popen's, are found by the functions that they hold. */
#include <link.h>
#include <stdio.h>
#include <sys/mman.h>

#include "agent/io/call.h"

/* Four neighbouring slots of glibc's struct _IO_jump_t. */
typedef struct {
    ssize_t (*read)(FILE *, void *, ssize_t);
    ssize_t (*write)(FILE *, const void *, ssize_t);
    void *seek;
    int (*close)(FILE *);
} Slots;

static Slots original;
static int (*original_pipe_close)(FILE *);

static ssize_t read_stream(FILE *stream, void *data, ssize_t size)
{
    RETURN_WATCHED(original.read(stream, data, size), CALL_READ, stream->_fileno);
}

static ssize_t write_stream(FILE *stream, const void *data, ssize_t size)
{
    RETURN_WATCHED(original.write(stream, data, size), CALL_WRITE, stream->_fileno, size);
}

static int close_with(int (*close)(FILE *), FILE *stream)
{
    int fd = stream->_fileno;
    call_before_close(fd);
    int result = close(stream);
    descriptor_forget(fd);
    return result;
}

static int close_stream(FILE *stream)
{
    return close_with(original.close, stream);
}

static int close_pipe_stream(FILE *stream)
{
    return close_with(original_pipe_close, stream);
}

static void patch_tables(uint64_t start, uint64_t end)
{
    for (uint64_t at = (start + 7) & ~7ULL; at + sizeof(Slots) <= end; at += sizeof(void *)) {
        Slots *slots = (Slots *)(uintptr_t)at;
        if (slots->read != original.read || slots->write != original.write)
            continue;
        slots->read = read_stream;
        slots->write = write_stream;
        if (slots->close == original.close)
            slots->close = close_stream;
        else if (slots->close == original_pipe_close)
            slots->close = close_pipe_stream;
    }
}

/* The loader protects only the whole pages of the RELRO segment. */
static bool protect_relro(const ElfW(Phdr) * relro, uint64_t bias, int protection)
{
    if (!relro)
        return true;
    uint64_t start = (bias + relro->p_vaddr) & -arch_page_size();
    uint64_t end = (bias + relro->p_vaddr + relro->p_memsz) & -arch_page_size();
    return arch_syscall(SYS_mprotect, (long)start, (long)(end - start), protection, 0) == 0;
}

static void patch_library(const ElfW(Ehdr) * header, uint64_t bias)
{
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    const ElfW(Phdr) *relro = NULL, *end = segments + header->e_phnum;
    for (const ElfW(Phdr) *segment = segments; segment < end; segment++)
        relro = segment->p_type == PT_GNU_RELRO ? segment : relro;
    if (!protect_relro(relro, bias, PROT_READ | PROT_WRITE))
        return;
    for (const ElfW(Phdr) *segment = segments; segment < end; segment++) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
            patch_tables(bias + segment->p_vaddr, bias + segment->p_vaddr + segment->p_filesz);
    }
    protect_relro(relro, bias, PROT_READ);
}

/* Runs after the agent's own constructor, whose file is linked first. */
__attribute__((constructor)) static void watch_streams(void)
{
    if (!calls_are_watched())
        return;
    original.read = hook_find_next("_IO_file_read", NULL);
    original.write = hook_find_next("_IO_file_write", NULL);
    original.close = hook_find_next("_IO_file_close", NULL);
    original_pipe_close = hook_find_next("_IO_proc_close", NULL);
    struct dl_find_object library;
    if (original.read && original.write && original.close && original_pipe_close &&
        _dl_find_object(original.read, &library) == 0)
        patch_library(library.dlfo_map_start, library.dlfo_link_map->l_addr);
}
