#include "agent/timing/starts.h"

#include <sys/mman.h>
#include <sys/resource.h>

enum {
    SCARCE_PAGE_BITS = 11,
};

Starts starts;

bool starts_init(void)
{
    struct rlimit addresses = {0};
    arch_syscall(SYS_prlimit64, 0, RLIMIT_AS, 0, (long)&addresses);
    long count = 1L << (addresses.rlim_cur == RLIM_INFINITY ? STARTS_PAGE_BITS : SCARCE_PAGE_BITS);
    long size = count * (long)(sizeof *starts.pages + sizeof *starts.stretches);
    long address = arch_syscall6(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0)
        return false;
    arch_syscall(SYS_madvise, address, size, MADV_NOHUGEPAGE, 0);
    arch_syscall(SYS_madvise, address, size, MADV_DONTDUMP, 0);
    starts.page_mask = count - 1;
    starts.pages = (void *)address;
    starts.stretches = (void *)(starts.pages + count);
    return true;
}
