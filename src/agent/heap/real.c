#include "agent/heap/real.h"

#include <gnu/libc-version.h>
#include <link.h>

#include "agent/hooks.h"

RealAllocator real;

void *real_find(const char *name)
{
    real.is_looking = true;
    void *next = hook_find_next(name, NULL);
    /* A success clears what a failure left for dlerror. */
    if (!next)
        hook_find_next("free", NULL);
    real.is_looking = false;
    return next;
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

/* The loader passes over a symbol without a value. */
void real_withdraw(const void *hook)
{
    Elf64_Sym *symbol = extent_holds(real.agent_code, (uint64_t)hook) ? symbol_at(hook) : NULL;
    if (!symbol)
        return;
    long page = (long)&symbol->st_value & -ARCH_PAGE_SIZE;
    if (arch_syscall(SYS_mprotect, page, ARCH_PAGE_SIZE, PROT_READ | PROT_WRITE, 0) != 0)
        return;
    symbol->st_value = 0;
    arch_syscall(SYS_mprotect, page, ARCH_PAGE_SIZE, PROT_READ, 0);
}

/* An executable that is not position-independent gives an address even to what it only imports. */
static bool executable_defines_malloc(void)
{
    const void *first = dlsym(RTLD_DEFAULT, "malloc");
    if (extent_holds(real.agent_code, (uint64_t)first))
        return false;
    const Elf64_Sym *symbol = symbol_at(first);
    return symbol && symbol->st_shndx != SHN_UNDEF;
}

void real_find_optional(void)
{
    real_is_ready();
    real.agent_code = module_around(&real);
    real.loader_code = module_around((const void *)_r_debug.r_brk);
    if (!extent_holds(module_around(gnu_get_libc_version()), (uint64_t)real.malloc))
        real.allocator_code = module_around(real.malloc);
    real.excuse_leak = real_find("__lsan_ignore_object");
    real.is_linked_in = executable_defines_malloc();
#define LOOK_UP(name)                                                                              \
    if (!(real.name = real_find(#name)))                                                           \
        real_withdraw(name);
    OPTIONAL_ENTRIES(LOOK_UP)
#undef LOOK_UP
}
