#include "record/system/system_access.h"

#include <sched.h>
#include <unistd.h>

#include "record/kernel/perf_event.h"
#include "record/procfs.h"

/* The inode number that the kernel gives its first PID namespace. */
#define OUTERMOST_PID_NAMESPACE 0xEFFFFFFCU

char *system_access_denial(void)
{
    struct perf_event_attr description = perf_event_describe(PERF_COUNT_SW_CPU_CLOCK);
    description.exclude_kernel = 0;
    int fd = perf_event_open(&description, -1, sched_getcpu());
    int cause = errno;
    if (fd >= 0) {
        close(fd);
        return NULL;
    }

    int64_t paranoid = 0;
    procfs_setting("kernel/perf_event_paranoid", &paranoid);
    if (cause == EACCES && paranoid > 0)
        return g_strdup_printf("that takes privilege while kernel.perf_event_paranoid is %d.\n%s, "
                               "or allow it to all users: sudo sysctl kernel.perf_event_paranoid=0",
                               (int)paranoid,
                               geteuid() == 0 ? "Give the container CAP_PERFMON" : "Run with sudo");
    PerfAccess access = perf_access_probe();
    char *denial =
        access.allowed
            ? g_strdup_printf("the kernel answers \"%s\".", g_strerror(cause))
            : g_strdup_printf("that needs perf events, but %s.%s%s", access.denial,
                              access.remedy ? "\nTo allow them: " : "", access.remedy ?: "");
    perf_access_clear(&access);
    return denial;
}

char *system_access_blindness(void)
{
    if (procfs_pid_namespace() == OUTERMOST_PID_NAMESPACE)
        return NULL;
    return g_strdup("from inside a PID namespace, such as a container's, the processes outside "
                    "look like idle time.\nRun Dwell on the host or with `docker run --pid=host`, "
                    "or record this container with --cgroup /");
}
