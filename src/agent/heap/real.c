#include "agent/heap/real.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>

#include "agent/hooks.h"

RealAllocator real;

enum {
    PINNED_LIMIT = 512, /* more than the agent has hooks */
};

static const void *pinned[PINNED_LIMIT];
static size_t pinned_count;

static void *find_in(void *scope, const char *name)
{
    int saved_errno = errno;
    real.is_looking = true;
    void *found = dlsym(scope, name);
    /* A success clears what a failure left for dlerror. */
    if (!found)
        hook_find_next("free", NULL);
    real.is_looking = false;
    errno = saved_errno;
    return found;
}

void *real_find(const char *name)
{
    return find_in(RTLD_NEXT, name);
}

static Extent module_around(const void *address)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0)
        return (Extent){0};
    uint64_t start = (uint64_t)object.dlfo_map_start;
    return (Extent){start, (uint64_t)object.dlfo_map_end - start};
}

bool real_find_standard(void)
{
    if (real.is_looking)
        return false;
#define LOOK_UP(name) real.name = real_find(#name);
    STANDARD_ENTRIES(LOOK_UP)
#undef LOOK_UP
    return true;
}

static Elf64_Sym *symbol_at(const void *address)
{
    Dl_info info;
    Elf64_Sym *symbol = NULL;
    return dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) ? symbol : NULL;
}

static bool is_pinned(const void *hook)
{
    for (size_t i = 0; i < pinned_count; i++) {
        if (pinned[i] == hook)
            return true;
    }
    return false;
}

static const void *dynamic_entry(const struct link_map *map, int64_t tag, bool is_address)
{
    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        /* The loader relocates these only where it may write. */
        uint64_t value = entry->d_un.d_val;
        if (entry->d_tag == tag)
            return (const void *)(is_address && value < map->l_addr ? value + map->l_addr : value);
    }
    return NULL;
}

/* Code that tests a weak reference has seen the hook already, but may bind its call only later. */
static void pin_weak_imports(const struct link_map *map)
{
    const Elf64_Rela *calls = dynamic_entry(map, DT_JMPREL, true);
    const Elf64_Sym *symbols = dynamic_entry(map, DT_SYMTAB, true);
    const char *names = dynamic_entry(map, DT_STRTAB, true);
    size_t count = (size_t)dynamic_entry(map, DT_PLTRELSZ, false) / sizeof *calls;
    for (size_t i = 0; calls && symbols && i < count && pinned_count < PINNED_LIMIT; i++) {
        const Elf64_Sym *symbol = &symbols[ELF64_R_SYM(calls[i].r_info)];
        if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF)
            continue;
        const void *hook = find_in(RTLD_DEFAULT, names + symbol->st_name);
        if (extent_holds(real.agent_code, (uint64_t)hook) && !is_pinned(hook))
            pinned[pinned_count++] = hook;
    }
}

/* The loader passes over a symbol without a value. */
void real_withdraw(const void *hook)
{
    Elf64_Sym *symbol = extent_holds(real.agent_code, (uint64_t)hook) ? symbol_at(hook) : NULL;
    if (!symbol || is_pinned(hook))
        return;
    long size = (long)arch_page_size();
    long page = (long)&symbol->st_value & -size;
    if (arch_syscall(SYS_mprotect, page, size, PROT_READ | PROT_WRITE, 0) != 0)
        return;
    symbol->st_value = 0;
    arch_syscall(SYS_mprotect, page, size, PROT_READ, 0);
}

/* An executable that is not position-independent gives an address even to what it only imports. */
static bool executable_defines_malloc(void)
{
    const void *first = find_in(RTLD_DEFAULT, "malloc");
    if (extent_holds(real.agent_code, (uint64_t)first))
        return false;
    const Elf64_Sym *symbol = symbol_at(first);
    return symbol && symbol->st_shndx != SHN_UNDEF;
}

static bool all_blocks_come_from(Extent code)
{
    const void *const entries[] = {real.malloc,         real.calloc,        real.realloc,
                                   real.posix_memalign, real.aligned_alloc, real.memalign,
                                   real.valloc,         real.pvalloc};
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        if (!extent_holds(code, (uint64_t)entries[i]))
            return false;
    }
    return !real.mallocx && !real.rallocx && !real.xallocx;
}

void real_find_optional(void)
{
    real_is_ready();
    real.agent_code = module_around(&real);
    real.loader_code = module_around((const void *)_r_debug.r_brk);
    Extent c_library = module_around(gnu_get_libc_version());
    if (!extent_holds(c_library, (uint64_t)real.malloc))
        real.allocator_code = module_around(real.malloc);
    real.excuse_leak = real_find("__lsan_ignore_object");
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        pin_weak_imports(map);
    real.is_linked_in = executable_defines_malloc();
#define LOOK_UP(name)                                                                              \
    if (!(real.name = real_find(#name)))                                                           \
        real_withdraw(name);
    OPTIONAL_ENTRIES(LOOK_UP)
#undef LOOK_UP
    real.is_c_library = all_blocks_come_from(c_library) && !real.excuse_leak;
}
