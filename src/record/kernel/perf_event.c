#include "record/kernel/perf_event.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/procfs.h"

/* PERF_FORMAT_LOST, which older headers lack. */
#define FORMAT_LOST (1U << 4)

enum {
    HIGHEST_USABLE_PARANOID = 2,
    DESCRIPTORS_LEFT_FOR_FILES = 32,
};

struct perf_event_attr perf_event_describe(enum perf_sw_ids kind)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = kind,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .exclude_callchain_kernel = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
    };
}

int perf_event_open(const struct perf_event_attr *description, pid_t tid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, description, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_event_open_for(const struct perf_event_attr *description, const PerfTarget *target,
                        int cpu, int leader)
{
    struct perf_event_attr aimed = *description;
    aimed.inherit = target->tid >= 0;
    aimed.enable_on_exec = target->from_exec && leader < 0;
    /* A member counts whenever its leader does. */
    aimed.disabled = leader < 0;
    bool is_cgroup = target->cgroup >= 0;
    return (int)syscall(SYS_perf_event_open, &aimed, is_cgroup ? target->cgroup : target->tid, cpu,
                        leader, PERF_FLAG_FD_CLOEXEC | (is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

bool perf_event_is_near_limit(int fd)
{
    return fd >= getdtablesize() - DESCRIPTORS_LEFT_FOR_FILES;
}

/* Returns 0 or the error. */
static int try_open(bool with_kernel, uint64_t read_format)
{
    struct perf_event_attr description = perf_event_describe(PERF_COUNT_SW_TASK_CLOCK);
    description.read_format = read_format;
    description.exclude_kernel = !with_kernel;
    int fd = perf_event_open(&description, 0, -1);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

uint64_t perf_event_lost_format(void)
{
    return try_open(false, FORMAT_LOST) == 0 ? FORMAT_LOST : 0;
}

static void explain_denial(PerfAccess *access, int cause)
{
    int64_t paranoid = 0;
    bool kernel_has_them = procfs_setting("kernel/perf_event_paranoid", &paranoid);
    bool filtered = prctl(PR_GET_SECCOMP) > 0;
    if (cause == EACCES && paranoid > HIGHEST_USABLE_PARANOID) {
        access->denial = g_strdup_printf("kernel.perf_event_paranoid is %d", (int)paranoid);
        access->remedy = g_strdup("sudo sysctl kernel.perf_event_paranoid=2");
    } else if (filtered && kernel_has_them) {
        access->denial = g_strdup("a seccomp filter, such as a container's, forbids them");
        access->remedy = g_strdup("docker run --cap-add PERFMON ...");
    } else if (cause == ENOSYS) {
        access->denial = g_strdup("this kernel does not have them");
    } else {
        access->denial = g_strdup_printf("the kernel answers \"%s\"", g_strerror(cause));
        if (cause == EACCES || cause == EPERM)
            access->remedy = g_strdup("sudo dwell run ...");
    }
}

PerfAccess perf_access_probe(void)
{
    if (try_open(true, 0) == 0)
        return (PerfAccess){.allowed = true, .sees_kernel = true};
    int cause = try_open(false, 0);
    PerfAccess access = {.allowed = cause == 0};
    if (!access.allowed)
        explain_denial(&access, cause);
    return access;
}

void perf_access_clear(PerfAccess *access)
{
    g_clear_pointer(&access->denial, g_free);
    g_clear_pointer(&access->remedy, g_free);
}

bool perf_event_enable(int fd)
{
    return ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0;
}

bool perf_event_disable(int fd)
{
    return ioctl(fd, PERF_EVENT_IOC_DISABLE, 0) == 0;
}

int perf_event_open_pacer(pid_t tid, int64_t period_ns, int signal)
{
    struct perf_event_attr description = perf_event_describe(PERF_COUNT_SW_TASK_CLOCK);
    description.sample_period = (uint64_t)period_ns;
    description.remove_on_exec = 1;
    int fd = perf_event_open(&description, tid, -1);
    if (fd < 0)
        return -1;
    if (fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){F_OWNER_TID, tid}) == 0 &&
        fcntl(fd, F_SETSIG, signal) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0)
        return fd;
    close(fd);
    return -1;
}
