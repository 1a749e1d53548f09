#include "cluster/node/daemon.h"

#include <glib/gstdio.h>
#include <sched.h>
#include <unistd.h>

#include "cluster/link/uplink.h"
#include "cluster/node/door.h"
#include "cluster/node/orders.h"
#include "files/guarded.h"
#include "record/clock.h"
#include "record/profile.h"
#include "store/format.h"
#include "store/placement.h"
#include "symbols/symbols.h"
#include "wire/job.h"

#define REPORT_INTERVAL_NS (400 * NS_PER_MS)

typedef struct {
    Orders orders;
    char *own_folder; /* if the job's is not on this node */
    char *path;
    Recording *recording;
    Uplink *uplink; /* NULL without a front end */
} Daemon;

static void daemon_clear(Daemon *daemon)
{
    g_clear_pointer(&daemon->uplink, uplink_free);
    g_clear_pointer(&daemon->recording, recording_free);
    if (daemon->own_folder)
        g_rmdir(daemon->own_folder);
    g_free(daemon->own_folder);
    g_free(daemon->path);
    orders_clear(&daemon->orders);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Daemon, daemon_clear)

/* The first rank may be bound to one CPU, on which it spins. The job's cpuset still holds. */
static void unbind(void)
{
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
}

static bool choose_path(Daemon *daemon, GError **error)
{
    const Orders *orders = &daemon->orders;
    if (*orders->invitation && access(orders->folder, W_OK | X_OK) != 0) {
        g_autofree char *name = g_path_get_basename(orders->folder);
        g_autofree char *pattern = g_strconcat(name, "-XXXXXX", NULL);
        daemon->own_folder = guarded_make_tmp(pattern);
        if (!daemon->own_folder) {
            placement_set_error(error, guarded_tmp_dir(), g_strerror(errno));
            return false;
        }
    }
    g_autofree char *host = g_strdelimit(g_strdup(g_get_host_name()), "/", '_');
    daemon->path = g_strdup_printf("%s/%s.%d" STORE_SUFFIX, daemon->own_folder ?: orders->folder,
                                   host, getpid());
    return true;
}

static bool start(Daemon *daemon, Door *door, GError **error)
{
    if (!orders_read(g_getenv(JOB_VARIABLE), &daemon->orders, error) || !choose_path(daemon, error))
        return false;
    RecordingOptions *options = &daemon->orders.options;
    options->command = door_command(door);
    options->output = daemon->path;
    options->adopts = true;
    daemon->recording = recording_start(options, error);
    return daemon->recording && recording_begin(daemon->recording, error);
}

static void call_front_end(Daemon *daemon)
{
    MpiCollector *mpi = recording_mpi(daemon->recording);
    if (!mpi || !*daemon->orders.invitation)
        return;
    g_autoptr(GError) error = NULL;
    daemon->uplink = uplink_new(daemon->orders.invitation, mpi_collector_node(mpi), &error);
    if (!daemon->uplink)
        profile_warn(recording_profile(daemon->recording), "no-uplink",
                     "%s could not be watched live: %s", g_get_host_name(), error->message);
}

static void keep_clock_readings(Daemon *daemon)
{
    g_autoptr(GArray) readings = g_array_new(false, false, sizeof(StoreClockReading));
    uplink_take_readings(daemon->uplink, readings);
    for (guint i = 0; i < readings->len; i++)
        mpi_collector_add_clock_reading(recording_mpi(daemon->recording),
                                        &g_array_index(readings, StoreClockReading, i));
}

static void report(Daemon *daemon)
{
    MpiCollector *mpi = recording_mpi(daemon->recording);
    uplink_report(daemon->uplink, mpi_collector_glance(mpi), mpi_collector_load(mpi));
}

/* Returns how many ranks are left. */
static guint record_ranks(Daemon *daemon, Door *door)
{
    Recording *recording = daemon->recording;
    int64_t report_due_ns = 0;
    guint ranks = door_serve(door, recording);
    while (ranks > 0 && recording_step(recording, door_fd(door))) {
        ranks = door_serve(door, recording);
        if (!daemon->uplink)
            continue;
        recording_pause(recording, uplink_wants_pause(daemon->uplink));
        if (clock_now_ns() >= report_due_ns) {
            keep_clock_readings(daemon);
            report(daemon);
            report_due_ns = clock_now_ns() + REPORT_INTERVAL_NS;
        }
    }
    return ranks;
}

/* A rank is waiting, and the merged result is no worse for the names that a server is slow with. */
static void hurry(const char *module)
{
    (void)module;
    static int64_t first_ns;
    first_ns = first_ns ?: clock_now_ns();
    if (clock_now_ns() - first_ns > 5 * NS_PER_SECOND)
        symbols_cancel_downloads();
}

static void finish(Daemon *daemon, guint ranks_left, int exit_status)
{
    Profile *profile = recording_profile(daemon->recording);
    profile->run.exit_status = exit_status;
    if (ranks_left > 0 && clock_now_ns() < profile->end_ns)
        profile_warn(profile, "daemon-ended",
                     "The recording on %s was ended by a signal while %u of its ranks still ran, "
                     "so it lacks what they did after that.",
                     g_get_host_name(), ranks_left);
    if (daemon->uplink) {
        uplink_read_clock(daemon->uplink);
        keep_clock_readings(daemon);
    }
    recording_end(daemon->recording);
    if (daemon->uplink)
        report(daemon);
    /* What a failure leaves is still worth having, and says that it is unfinished. */
    recording_finish(daemon->recording, hurry, NULL);
    if (daemon->uplink && uplink_deliver(daemon->uplink, daemon->path) && daemon->own_folder)
        g_unlink(daemon->path);
}

bool daemon_run(void)
{
    g_autoptr(Door) door = door_new(JOB_LISTENER_FD);
    if (!door)
        return false;
    unbind();
    g_auto(Daemon) daemon = {0};
    g_autoptr(GError) error = NULL;
    if (!start(&daemon, door, &error)) {
        door_refuse(door, error->message);
        return true;
    }
    call_front_end(&daemon);
    guint ranks_left = record_ranks(&daemon, door);
    door_close(door);
    finish(&daemon, ranks_left, door_exit_status(door));
    return true;
}
