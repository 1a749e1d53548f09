#include "agent/memory.h"

#include <errno.h>
#include <sys/syscall.h>

/* The kernel reads the new mask before it looks at the request, which is a senseless one. So the
 * error tells whether it could read, and nothing changes. */
bool memory_is_readable(uint64_t address)
{
    uint64_t word = address & ~7ULL;
    return word != 0 && arch_syscall(SYS_rt_sigprocmask, -1, (long)word, 0, 8) == -EINVAL;
}

static bool read_after_asking(StackReader *reader, uint64_t address, uint64_t *word)
{
    LiveStack *stack = (LiveStack *)reader;
    uint64_t page = address / ARCH_SMALLEST_PAGE;
    if (address % ARCH_WORD_SIZE != 0 ||
        (page != stack->readable_page && !memory_is_readable(address)))
        return false;
    stack->readable_page = page;
    *word = *(const uintptr_t *)(uintptr_t)address;
    return true;
}

void live_stack_init(LiveStack *stack, uint64_t stack_pointer, uint64_t top, uint64_t size)
{
    uint64_t in_use = top - stack_pointer;
    *stack = (LiveStack){
        .reader = {.bytes = (const uint8_t *)(uintptr_t)stack_pointer,
                   .start = stack_pointer,
                   .size = in_use <= size ? in_use : 0,
                   .read_elsewhere = read_after_asking},
        .readable_page = UINT64_MAX,
    };
}
