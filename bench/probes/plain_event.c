/* Preloaded, it samples the program with a plain perf event that nobody reads, to show what the
 * kernel alone costs. PLAIN_EVENT says what a sample does besides: `short` takes the start of the
 * stack, `whole` all of it, and `signal` calls a handler that does nothing. */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/arch.h"

enum {
    PERIOD_NS = 993700,
    SHORT_COPY = 2048,
    LARGEST_COPY = 65528,
    RING_SIZE = 4 << 20,
};

static bool is_asked(const char *kind)
{
    return strcmp(getenv("PLAIN_EVENT") ?: "", kind) == 0;
}

static void do_nothing(int number)
{
    (void)number;
}

static bool signal_at_each_sample(int fd)
{
    return signal(SIGURG, do_nothing) != SIG_ERR && fcntl(fd, F_SETOWN, getpid()) == 0 &&
           fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0;
}

/* The kernel overwrites a ring that is mapped only for reading. */
static bool map_ring(int fd)
{
    return mmap(NULL, getpagesize() + RING_SIZE, PROT_READ, MAP_SHARED, fd, 0) != MAP_FAILED;
}

__attribute__((constructor)) static void start_sampling(void)
{
    struct perf_event_attr event = {
        .size = sizeof event,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PERIOD_NS,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .exclude_kernel = 1,
    };
    if (is_asked("short") || is_asked("whole")) {
        event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        event.sample_regs_user = ARCH_PERF_REGISTERS;
        event.sample_stack_user = is_asked("short") ? SHORT_COPY : LARGEST_COPY;
    }
    int fd = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
    if (fd < 0 || !(is_asked("signal") ? signal_at_each_sample(fd) : map_ring(fd)))
        err(EXIT_FAILURE, "cannot sample");
}
