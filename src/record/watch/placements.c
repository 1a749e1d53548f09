#include "record/watch/placements.h"

#include <poll.h>
#include <unistd.h>

#include "record/procfs.h"

enum {
    MOST_ATTEMPTS = 50,
};

typedef struct {
    int fd;
    int64_t *total;
} OpenWatchpoint;

struct Placements {
    KernelSource *kernel;
    PerfRings *spare;
    GArray *open; /* OpenWatchpoint */
};

Placements *placements_new(KernelSource *kernel, PerfRings *spare)
{
    Placements *placements = g_new(Placements, 1);
    *placements = (Placements){kernel, spare, g_array_new(false, false, sizeof(OpenWatchpoint))};
    return placements;
}

static const OpenWatchpoint *open_at(const Placements *placements, guint index)
{
    return &g_array_index(placements->open, OpenWatchpoint, index);
}

static void close_from(Placements *placements, guint first)
{
    for (guint i = first; i < placements->open->len; i++)
        close(open_at(placements, i)->fd);
    g_array_set_size(placements->open, first);
}

void placements_free(Placements *placements)
{
    close_from(placements, 0);
    g_array_unref(placements->open);
    g_free(placements);
}

/* Returns 0 or the error. */
static int open_in_thread(Placements *placements, pid_t tid, const Placement *wanted)
{
    PerfRings *rings = wanted->total ? placements->spare : kernel_source_rings(placements->kernel);
    struct perf_event_attr description = wanted->probe->description;
    description.bp_addr = wanted->range.address;
    description.bp_len = wanted->range.size;
    for (int cpu = 0; cpu < perf_rings_cpus(rings); cpu++) {
        OpenWatchpoint event = {perf_event_open_for(&description, &(PerfTarget){tid, -1}, cpu, -1),
                                wanted->total};
        if (event.fd < 0)
            return errno == ESRCH ? 0 : errno;
        g_array_append_val(placements->open, event);
        if (perf_event_is_near_limit(event.fd))
            return EMFILE;
        if (!perf_rings_connect(rings, event.fd, cpu) ||
            !event_set_claim(kernel_source_events(placements->kernel), wanted->probe, event.fd))
            return errno;
    }
    return 0;
}

static bool has_new_threads(pid_t pid, const GArray *before)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < before->len; i++)
        g_hash_table_add(known, GINT_TO_POINTER(g_array_index(before, pid_t, i)));
    g_autoptr(GArray) now = procfs_threads(pid);
    for (guint i = 0; i < now->len; i++)
        if (!g_hash_table_contains(known, GINT_TO_POINTER(g_array_index(now, pid_t, i))))
            return true;
    return false;
}

/* A thread that was born meanwhile may or may not have inherited them. */
static int open_in_process(Placements *placements, pid_t pid, const GArray *wanted)
{
    g_autoptr(GArray) tids = procfs_threads(pid);
    int cause = 0;
    for (guint i = 0; cause == 0 && i < tids->len * wanted->len; i++)
        cause = open_in_thread(placements, g_array_index(tids, pid_t, i / wanted->len),
                               &g_array_index(wanted, Placement, i % wanted->len));
    return cause == 0 && has_new_threads(pid, tids) ? EAGAIN : cause;
}

int placements_add(Placements *placements, pid_t pid, const GArray *wanted)
{
    guint first = placements->open->len;
    int cause = EAGAIN;
    for (int attempt = 0; cause == EAGAIN && attempt < MOST_ATTEMPTS; attempt++) {
        cause = open_in_process(placements, pid, wanted);
        if (cause != 0)
            close_from(placements, first);
    }
    /* A tally follows its range's counting event, so it never has a write that the count lacks. */
    for (guint i = first; i < placements->open->len; i++)
        perf_event_enable(open_at(placements, i)->fd);
    return cause;
}

static bool has_ended(int fd)
{
    struct pollfd event = {fd};
    return poll(&event, 1, 0) > 0 && event.revents & POLLHUP;
}

void placements_retire(Placements *placements, bool all)
{
    for (guint i = placements->open->len; i-- > 0;) {
        const OpenWatchpoint *event = open_at(placements, i);
        if (!all && !has_ended(event->fd))
            continue;
        uint64_t count_and_lost[2];
        if (event->total && perf_event_disable(event->fd) &&
            read(event->fd, count_and_lost, sizeof count_and_lost) > 0)
            *event->total += (int64_t)count_and_lost[0];
        close(event->fd);
        g_array_remove_index(placements->open, i);
    }
}
