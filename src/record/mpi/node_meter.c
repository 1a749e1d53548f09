#include "record/mpi/node_meter.h"

#include <sys/sysinfo.h>

#include "record/clock.h"
#include "record/procfs.h"

#define LOAD_INTERVAL_NS (500 * NS_PER_MS)

static int64_t memory_bytes(const char *meminfo, const char *field)
{
    const char *found = meminfo ? strstr(meminfo, field) : NULL;
    return found ? g_ascii_strtoll(found + strlen(field), NULL, 10) * 1024 : 0;
}

/* What passes through a bond or a bridge is counted at its members. */
static bool leaves_the_node(const char *interface)
{
    g_autofree char *bond = g_strdup_printf("/sys/class/net/%s/bonding", interface);
    g_autofree char *bridge = g_strdup_printf("/sys/class/net/%s/bridge", interface);
    return !g_str_equal(interface, "lo") && !g_file_test(bond, G_FILE_TEST_EXISTS) &&
           !g_file_test(bridge, G_FILE_TEST_EXISTS);
}

static void add_network(StoreNodeLoad *totals)
{
    enum {
        SENT_BYTES = 8,
    };
    g_autofree char *text = procfs_read(NULL, "/proc/self/net/dev");
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 0);
    for (char **line = lines; *line; line++) {
        char *rest = strrchr(*line, ':');
        if (!rest)
            continue;
        *rest++ = '\0';
        if (!leaves_the_node(g_strchug(*line)))
            continue;
        totals->received_bytes += g_ascii_strtoll(rest, &rest, 10);
        for (int column = 1; column < SENT_BYTES; column++)
            g_ascii_strtoll(rest, &rest, 10);
        totals->sent_bytes += g_ascii_strtoll(rest, NULL, 10);
    }
}

static void read_totals(NodeMeter *meter, int64_t now_ns)
{
    g_autofree char *meminfo = procfs_read(NULL, "/proc/meminfo");
    meter->node.memory_bytes = memory_bytes(meminfo, "MemTotal:");
    meter->totals = (StoreNodeLoad){
        .busy_ns = procfs_machine_times().busy_ns,
        .used_bytes = meter->node.memory_bytes - memory_bytes(meminfo, "MemAvailable:"),
    };
    add_network(&meter->totals);
    meter->read_ns = now_ns;
}

void node_meter_init(NodeMeter *meter)
{
    *meter = (NodeMeter){.node = {.id = 1, .name = g_get_host_name(), .cpus = get_nprocs()}};
    read_totals(meter, clock_now_ns());
}

void node_meter_describe(NodeMeter *meter, const Profile *profile, int64_t now_ns)
{
    StoreNode *node = &meter->node;
    if (node->monotonic_ns != profile->start_ns)
        node->realtime_ns = g_get_real_time() * 1000 - (clock_now_ns() - profile->start_ns);
    node->monotonic_ns = profile->start_ns;
    node->end_ns = profile_time(profile, now_ns);
}

void node_meter_read(NodeMeter *meter, Profile *profile, int64_t now_ns, bool last)
{
    int64_t since_ns = meter->read_ns;
    if (!last && now_ns - since_ns < LOAD_INTERVAL_NS)
        return;
    StoreNodeLoad before = meter->totals;
    read_totals(meter, now_ns);
    StoreNodeLoad load = {
        .start_ns = profile_time(profile, since_ns),
        .end_ns = profile_time(profile, now_ns),
        .node_id = meter->node.id,
        .used_bytes = meter->totals.used_bytes,
        /* An interface may have gone away. */
        .received_bytes = MAX(meter->totals.received_bytes - before.received_bytes, 0),
        .sent_bytes = MAX(meter->totals.sent_bytes - before.sent_bytes, 0),
    };
    if (load.end_ns <= load.start_ns)
        return;
    /* The kernel counts in whole ticks. */
    load.busy_ns = CLAMP(meter->totals.busy_ns - before.busy_ns, 0,
                         (load.end_ns - load.start_ns) * meter->node.cpus);
    meter->load = load;
    g_array_append_val(profile->batch->mpi.loads, load);
}
