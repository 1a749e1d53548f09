#include "record/watch/watchpoint.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include "arch/arch.h"
#include "record/error.h"

uint64_t watchpoint_split(uint64_t address, uint64_t size, WatchRange *ranges)
{
    uint64_t count = 0;
    for (; size > 0 && count < WATCHPOINT_MOST_REGISTERS; count++) {
        uint64_t width = WATCHPOINT_WIDEST;
        while (width > size || address % width != 0)
            width /= 2;
        ranges[count] = (WatchRange){address, width};
        address += width;
        size -= width;
    }
    return count + size / WATCHPOINT_WIDEST + (size % WATCHPOINT_WIDEST != 0);
}

/* At a period of 1 the kernel never throttles such an event. */
struct perf_event_attr watchpoint_describe(bool with_kernel)
{
    struct perf_event_attr description = perf_event_describe(0);
    description.type = PERF_TYPE_BREAKPOINT;
    description.bp_type = HW_BREAKPOINT_W;
    description.sample_period = 1;
    description.exclude_kernel = !with_kernel;
    description.remove_on_exec = 1;
    return description;
}

/* Some hypervisors and emulators accept a watchpoint, and never let it fire. */
static bool fires(int fd, volatile uint64_t *watched)
{
    uint64_t count = 0;
    if (perf_event_enable(fd))
        *watched = 1;
    return read(fd, &count, sizeof count) == sizeof count && count > 0;
}

static void explain_lack(int cause, GError **error)
{
    g_autofree char *reason =
        cause == 0        ? g_strdup("the debug registers of this machine, or its hypervisor, "
                                            "never fire")
        : cause == ENOSPC ? g_strdup("a debugger or another profiler has all debug registers")
        : cause == EINVAL ? g_strdup("the kernel refuses a watchpoint, as those before 5.13 do")
                          : g_strdup_printf("this machine offers no debug registers (the kernel "
                                            "answers \"%s\")",
                                            g_strerror(cause));
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "%s.\nGDB can watch without them, slowly: `set can-use-hw-watchpoints 0`.", reason);
}

unsigned watchpoint_count_registers(const PerfAccess *access, GError **error)
{
    if (!access->allowed) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "a watchpoint needs perf events, but %s.%s%s", access->denial,
                    access->remedy ? "\nAllow them: " : "", access->remedy ?: "");
        return 0;
    }
    static volatile uint64_t watched;
    struct perf_event_attr description = watchpoint_describe(false);
    description.bp_addr = (uintptr_t)&watched;
    description.bp_len = sizeof watched;
    int fds[WATCHPOINT_MOST_REGISTERS];
    unsigned count = 0;
    while (count < G_N_ELEMENTS(fds) && (fds[count] = perf_event_open(&description, 0, -1)) >= 0)
        count++;
    int cause = count == 0 ? errno : 0;
    bool works = count > 0 && fires(fds[0], &watched);
    for (unsigned i = 0; i < count; i++)
        close(fds[i]);
    if (!works)
        explain_lack(cause, error);
    return works ? count : 0;
}

int watchpoint_open_trap(pid_t tid, uint64_t address)
{
    struct perf_event_attr description = watchpoint_describe(false);
    description.bp_type = HW_BREAKPOINT_X;
    description.bp_addr = address;
    description.bp_len = ARCH_HAS_LINK_REGISTER ? HW_BREAKPOINT_LEN_4 : sizeof(long);
    int fd = perf_event_open(&description, tid, -1);
    if (fd < 0)
        return -1;
    if (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) == 0 &&
        fcntl(fd, F_SETSIG, SIGSTOP) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0 &&
        perf_event_enable(fd))
        return fd;
    close(fd);
    return -1;
}
