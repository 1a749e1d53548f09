#include "agent/mpi/wrappers/switchboard/withdrawal.h"

#include <link.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/mpi/wrappers/switchboard/line.h"

typedef struct dl_phdr_info Object;

/* Pages that have been made writable. */
typedef struct {
    void *start;
    size_t size;
    int protection;
} Opening;

static const ElfW(Phdr) * segment_at(const Object *object, uint32_t type, uintptr_t address)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == type &&
            address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static uintptr_t dynamic_value(const Object *object, int64_t tag)
{
    for (int i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

/* The loader relocates these only where the section is writable. */
static void *dynamic_pointer(const Object *object, int64_t tag)
{
    uintptr_t value = dynamic_value(object, tag);
    return (void *)(!value || segment_at(object, PT_LOAD, value) ? value
                                                                 : object->dlpi_addr + value);
}

static int protection_at(const Object *object, uintptr_t address)
{
    /* The loader leaves the last page of that part writable, if it is not whole. */
    if (segment_at(object, PT_GNU_RELRO, address | (getpagesize() - 1)))
        return PROT_READ;
    const ElfW(Phdr) *segment = segment_at(object, PT_LOAD, address);
    uint32_t flags = segment ? segment->p_flags : 0;
    return PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);
}

static bool open_pages(Opening *opening, const Object *object, void *start, size_t size)
{
    size_t offset = (uintptr_t)start % getpagesize();
    *opening =
        (Opening){(char *)start - offset, offset + size, protection_at(object, (uintptr_t)start)};
    return mprotect(opening->start, opening->size, opening->protection | PROT_WRITE) == 0;
}

static void close_pages(const Opening *opening)
{
    mprotect(opening->start, opening->size, opening->protection);
}

static int compare_entry(const void *entry, const void *line)
{
    const void *other = ((const Line *)line)->entry;
    return (entry > other) - (entry < other);
}

static const Line *line_at(const void *entry, size_t line_count)
{
    return bsearch(entry, switchboard_lines, line_count, sizeof(Line), compare_entry);
}

/* Only the type changes, so a look-up that another thread is in the middle of still ends well. */
static void hide_own_symbols(const Object *self, size_t line_count)
{
    ElfW(Sym) *symbols = dynamic_pointer(self, DT_SYMTAB);
    size_t count = ((const Elf32_Word *)dynamic_pointer(self, DT_HASH))[1];
    Opening opening;
    if (!open_pages(&opening, self, symbols, count * sizeof(*symbols)))
        return;
    for (size_t i = 0; i < count; i++) {
        const Line *line = line_at((void *)(self->dlpi_addr + symbols[i].st_value), line_count);
        if (line && (line->state == LINE_IDLE || line->state == LINE_ABSENT))
            symbols[i].st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FILE);
    }
    close_pages(&opening);
}

static void clear_weak_references(const Object *object, size_t line_count)
{
    const ElfW(Sym) *symbols = dynamic_pointer(object, DT_SYMTAB);
    const ElfW(Rela) *relocations = dynamic_pointer(object, DT_RELA);
    size_t count = dynamic_value(object, DT_RELASZ) / sizeof(*relocations);
    for (size_t i = dynamic_value(object, DT_RELACOUNT); i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM(relocations[i].r_info)];
        void **place = (void **)(object->dlpi_addr + relocations[i].r_offset);
        if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF ||
            (uintptr_t)place % sizeof(*place) != 0 || !*place)
            continue;
        const Line *line = line_at(*place, line_count);
        Opening opening;
        if (line && line->state == LINE_ABSENT &&
            open_pages(&opening, object, place, sizeof(*place))) {
            *place = NULL;
            close_pages(&opening);
        }
    }
}

/* The loader's lock keeps threads that do this apart. */
static int revise(Object *object, size_t size __attribute__((unused)), void *line_count)
{
    if (segment_at(object, PT_LOAD, (uintptr_t)switchboard_lines))
        hide_own_symbols(object, *(size_t *)line_count);
    else
        clear_weak_references(object, *(size_t *)line_count);
    return 0;
}

void withdraw_idle_names(void)
{
    size_t line_count = 0;
    while (switchboard_lines[line_count].name)
        line_count++;
    dl_iterate_phdr(revise, &line_count);
}
