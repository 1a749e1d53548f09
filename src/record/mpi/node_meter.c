#include "record/mpi/node_meter.h"

#include <glob.h>
#include <net/if_arp.h>
#include <sys/sysinfo.h>

#include "record/clock.h"
#include "record/procfs.h"

#define LOAD_INTERVAL_NS (500 * NS_PER_MS)

static GStrv list_paths(const char *pattern)
{
    glob_t found = {0};
    GStrv paths = glob(pattern, GLOB_NOSORT, NULL, &found) == 0 ? g_strdupv(found.gl_pathv)
                                                                : g_new0(char *, 1);
    globfree(&found);
    return paths;
}

static int64_t number_in(const char *folder, const char *name)
{
    g_autofree char *text = procfs_read(NULL, "%s/%s", folder, name);
    return g_ascii_strtoll(text ?: "", NULL, 10);
}

/* What passes through a bond, a bridge or a VLAN is counted at the interfaces below it, and IP over
 * InfiniBand at its port. */
static bool leaves_the_node(const char *interface)
{
    g_autofree char *folder = g_build_filename("/sys/class/net", interface, NULL);
    g_autofree char *pattern = g_build_filename(folder, "lower_*", NULL);
    g_auto(GStrv) lower = list_paths(pattern);
    return !g_str_equal(interface, "lo") && !lower[0] &&
           number_in(folder, "type") != ARPHRD_INFINIBAND;
}

/* RDMA passes the kernel by. Its ports count words of four bytes. */
static void add_rdma(StoreNodeLoad *totals)
{
    g_auto(GStrv) ports = list_paths("/sys/class/infiniband/*/ports/*/counters");
    for (char **port = ports; *port; port++) {
        totals->received_bytes += 4 * number_in(*port, "port_rcv_data");
        totals->sent_bytes += 4 * number_in(*port, "port_xmit_data");
    }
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
    meter->node.memory_bytes = procfs_bytes_in(meminfo, "MemTotal:");
    meter->totals = (StoreNodeLoad){
        .busy_ns = procfs_machine_times().busy_ns,
        .used_bytes = meter->node.memory_bytes - procfs_bytes_in(meminfo, "MemAvailable:"),
    };
    add_network(&meter->totals);
    add_rdma(&meter->totals);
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
