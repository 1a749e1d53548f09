#include "record/procfs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "pmu/ranges.h"
#include "record/clock.h"

char *procfs_read(size_t *size, const char *path_format, ...)
{
    va_list arguments;
    va_start(arguments, path_format);
    g_autofree char *path = g_strdup_vprintf(path_format, arguments);
    va_end(arguments);
    char *text = NULL;
    g_file_get_contents(path, &text, size, NULL);
    return text;
}

size_t procfs_read_memory(pid_t pid, uint64_t address, void *to, size_t size)
{
    ssize_t copied = process_vm_readv(pid, &(struct iovec){to, size}, 1,
                                      &(struct iovec){GSIZE_TO_POINTER(address), size}, 1, 0);
    return (size_t)MAX(copied, 0);
}

static void clear_mapping(void *mapping)
{
    g_free(((ProcMapping *)mapping)->path);
}

GArray *procfs_mappings(pid_t pid)
{
    GArray *mappings = g_array_new(false, false, sizeof(ProcMapping));
    g_array_set_clear_func(mappings, clear_mapping);
    g_autofree char *text = procfs_read(NULL, "/proc/%d/maps", pid);
    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));) {
        ProcMapping mapping = {0};
        char permissions[5];
        int path_at = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
                   &mapping.start, &mapping.end, permissions, &mapping.offset, &mapping.inode,
                   &path_at) != 5)
            continue;
        mapping.executable = permissions[2] == 'x';
        mapping.path = g_strdup(line + path_at);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

GArray *procfs_threads(pid_t pid)
{
    GArray *threads = g_array_new(false, false, sizeof(pid_t));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));) {
        pid_t tid = (pid_t)strtol(name, NULL, 10);
        g_array_append_val(threads, tid);
    }
    return threads;
}

GArray *procfs_children(pid_t pid)
{
    GArray *children = g_array_new(false, false, sizeof(pid_t));
    g_autoptr(GArray) threads = procfs_threads(pid);
    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *text =
            procfs_read(NULL, "/proc/%d/task/%d/children", pid, g_array_index(threads, pid_t, i));
        char *rest = text;
        for (pid_t child = 0; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
            g_array_append_val(children, child);
    }
    return children;
}

char *procfs_thread_name(pid_t pid, pid_t tid)
{
    size_t size = 0;
    char *name = procfs_read(&size, "/proc/%d/task/%d/comm", pid, tid);
    if (name && size > 0)
        name[size - 1] = '\0';
    return name;
}

char *procfs_status_field(pid_t pid, const char *field)
{
    g_autofree char *text = procfs_read(NULL, "/proc/%d/status", pid);
    g_autofree char *label = g_strdup_printf("\n%s:\t", field);
    const char *found = text ? strstr(text, label) : NULL;
    if (!found)
        return NULL;
    found += strlen(label);
    return g_strndup(found, strcspn(found, "\t\n"));
}

GStrv procfs_arguments(pid_t pid)
{
    size_t size = 0;
    g_autofree char *text = procfs_read(&size, "/proc/%d/cmdline", pid);
    if (!text || size == 0)
        return NULL;
    /* A program that sets its own title pads it with empty arguments. */
    while (size > 1 && text[size - 1] == '\0')
        size--;
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        g_strv_builder_add(arguments, text + at);
    return g_strv_builder_end(arguments);
}

GStrv procfs_stat_words(pid_t pid)
{
    g_autofree char *text = procfs_read(NULL, "/proc/%d/stat", pid);
    return g_strsplit(strrchr(text ?: "", ')') ?: "", " ", 0);
}

int64_t procfs_bytes_in(const char *text, const char *label)
{
    const char *found = text ? strstr(text, label) : NULL;
    return found ? g_ascii_strtoll(found + strlen(label), NULL, 10) * 1024 : 0;
}

uint32_t procfs_pid_namespace(void)
{
    struct stat status = {0};
    stat("/proc/self/ns/pid", &status);
    return (uint32_t)status.st_ino;
}

pid_t procfs_inner_pid(pid_t pid)
{
    g_autofree char *text = procfs_read(NULL, "/proc/%d/status", pid);
    char *ids = text ? strstr(text, "\nNSpid:\t") : NULL;
    if (!ids)
        return 0;
    *strchrnul(ids + 1, '\n') = '\0';
    return (pid_t)strtol(strrchr(ids, '\t'), NULL, 10);
}

pid_t procfs_outer_pid(uint32_t namespace, pid_t inner_pid)
{
    g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);
    for (const char *name = NULL; folder && (name = g_dir_read_name(folder));) {
        pid_t pid = (pid_t)strtol(name, NULL, 10);
        g_autofree char *path = g_strdup_printf("/proc/%d/ns/pid", pid);
        struct stat status;
        if (pid > 0 && stat(path, &status) == 0 && status.st_ino == namespace &&
            procfs_inner_pid(pid) == inner_pid)
            return pid;
    }
    return 0;
}

int64_t procfs_start_ns(pid_t pid)
{
    enum {
        START_TICKS = 20,
    };
    g_auto(GStrv) words = procfs_stat_words(pid);
    if (g_strv_length(words) <= START_TICKS)
        return 0;
    struct timespec uptime;
    clock_gettime(CLOCK_BOOTTIME, &uptime);
    int64_t since_boot_ns =
        g_ascii_strtoll(words[START_TICKS], NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
    return clock_now_ns() - (uptime.tv_sec * NS_PER_SECOND + uptime.tv_nsec - since_boot_ns);
}

bool procfs_setting(const char *name, int64_t *value)
{
    g_autofree char *text = procfs_read(NULL, "/proc/sys/%s", name);
    if (text)
        *value = g_ascii_strtoll(text, NULL, 10);
    return text != NULL;
}

static int64_t clock_offset_in(const char *folder)
{
    g_autofree char *text = procfs_read(NULL, "%s/timens_offsets", folder);
    int64_t seconds = 0;
    int64_t nanoseconds = 0;
    if (!text || sscanf(text, "monotonic %" SCNd64 " %" SCNd64, &seconds, &nanoseconds) != 2)
        return 0;
    return seconds * 1000000000 + nanoseconds;
}

int64_t procfs_clock_offset_ns(void)
{
    return clock_offset_in("/proc/self");
}

int64_t procfs_clock_offset_of(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    return clock_offset_in(folder);
}

SchedulerTimes procfs_scheduler_times(pid_t pid, pid_t tid)
{
    g_autofree char *text = procfs_read(NULL, "/proc/%d/task/%d/schedstat", pid, tid);
    if (!text)
        return (SchedulerTimes){-1, -1};
    char *rest = NULL;
    int64_t running_ns = g_ascii_strtoll(text, &rest, 10);
    return (SchedulerTimes){running_ns, g_ascii_strtoll(rest, NULL, 10)};
}

bool *procfs_online_cpus(int cpus)
{
    g_autofree char *text = procfs_read(NULL, "/sys/devices/system/cpu/online");
    bool *online = g_new(bool, cpus);
    memset(online, !text, (size_t)cpus);
    const char *rest = text ?: "";
    for (NumberRange range; ranges_next(&rest, &range);)
        for (uint64_t cpu = range.first; cpu <= range.last && cpu < (uint64_t)cpus; cpu++)
            online[cpu] = true;
    return online;
}

MachineTimes procfs_machine_times(void)
{
    enum {
        IDLE = 3,
        WAITING_FOR_DISK = 4,
        STOLEN = 7,
    };
    g_autofree char *text = procfs_read(NULL, "/proc/stat");
    MachineTimes times = {0};
    char *rest = text ? strchr(text, ' ') : NULL;
    for (int column = 0; rest && column <= STOLEN; column++) {
        int64_t ns = g_ascii_strtoll(rest, &rest, 10) * (1000000000 / sysconf(_SC_CLK_TCK));
        if (column == STOLEN)
            times.stolen_ns = ns;
        else if (column != IDLE && column != WAITING_FOR_DISK)
            times.busy_ns += ns;
    }
    return times;
}
