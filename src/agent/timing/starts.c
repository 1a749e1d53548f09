/* The starts of the calls in progress, by the place of their return addresses. That place has one
 * call at a time, on whichever stack and thread, so nothing needs to learn of an exception, a
 * longjmp or a switch of fibers: a start that was left behind is overwritten some day. */
#include "agent/timing/integer_only.h"
BEGIN_INTEGER_ONLY

#include <sys/mman.h>
#include <sys/resource.h>

#include "agent/timing/timing.h"

enum {
    /* A page of starts serves one stretch of a stack. */
    STARTS_IN_PAGE = ARCH_PAGE_SIZE / sizeof(CallStart),
    PAGE_BITS = 16,
    SCARCE_PAGE_BITS = 11,
    PROBES = 64,
    DEPTH_SHIFT = 56,
};

static uint32_t page_bits;
static CallStart (*pages)[STARTS_IN_PAGE];
static _Atomic uint64_t *stretches; /* for each page: the one that it serves, or 0 */

bool starts_init(void)
{
    struct rlimit addresses = {0};
    arch_syscall(SYS_prlimit64, 0, RLIMIT_AS, 0, (long)&addresses);
    page_bits = addresses.rlim_cur == RLIM_INFINITY ? PAGE_BITS : SCARCE_PAGE_BITS;
    long size = (long)(sizeof *pages + sizeof *stretches) << page_bits;
    long address = arch_syscall6(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0)
        return false;
    arch_syscall(SYS_madvise, address, size, MADV_NOHUGEPAGE, 0);
    arch_syscall(SYS_madvise, address, size, MADV_DONTDUMP, 0);
    pages = (void *)address;
    stretches = (void *)(pages + (1UL << page_bits));
    return true;
}

CallStart *starts_at(const uint64_t *slot, uint32_t depth)
{
    uint64_t word = (uint64_t)slot / sizeof *slot;
    uint64_t stretch = word / STARTS_IN_PAGE | (uint64_t)depth << DEPTH_SHIFT;
    uint64_t hash = stretch * 0x9e3779b97f4a7c15ULL >> (64 - page_bits);
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        uint64_t page = (hash + probe) & ((1UL << page_bits) - 1);
        if (timing_claim(&stretches[page], stretch))
            return &pages[page][word % STARTS_IN_PAGE];
    }
    return NULL;
}

END_INTEGER_ONLY
