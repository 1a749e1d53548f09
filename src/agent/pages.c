#include "agent/pages.h"

#include <sys/mman.h>

#include "agent/agent.h"

static void *map(size_t size, int flags)
{
    long address = arch_syscall6(SYSCALL_MMAP, 0, (long)size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (arch_syscall_failed(address))
        return NULL;
    arch_syscall(SYS_madvise, address, (long)size, MADV_DONTFORK, 0);
    return (void *)address;
}

void *pages_map(size_t size)
{
    return map(size, MAP_NORESERVE | MAP_STACK); /* which keeps huge pages away */
}

void *pages_map_resident(size_t size)
{
    return map(size, MAP_POPULATE);
}

void pages_unmap(void *memory, size_t size)
{
    if (memory)
        arch_syscall(SYS_munmap, (long)memory, (long)size, 0, 0);
}
