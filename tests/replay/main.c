/* Stands in for a launcher and all its nodes: `dwell monitor -- replay --nodes 128 --ranks 32`.
 * Each node has a real uplink and leaves a real result. Without a front end it only writes the
 * results, at once, into --folder. */
#include <stdio.h>
#include <unistd.h>

#include "cluster/link/protocol.h"
#include "cluster/link/uplink.h"
#include "cluster/node/orders.h"
#include "play.h"
#include "record/attach.h"
#include "wire/job.h"

#define GLANCE_PERIOD_NS (400 * NS_PER_MS) /* as a daemon's */

static void check(bool is_well, const GError *error)
{
    if (is_well)
        return;
    fprintf(stderr, "replay: %s\n", error ? error->message : "wrong call; see --help.");
    exit(EXIT_FAILURE);
}

static Play parse(int argc, char **argv, char **folder, gboolean *is_unconnected)
{
    Play play = {.nodes = 4, .ranks_per_node = 4, .peers = 4, .slow_rank = -1, .frequency = 100};
    double seconds = 3, round = 0.1, deadlock = 0, skew = 1.5;
    const GOptionArg whole = G_OPTION_ARG_INT, real = G_OPTION_ARG_DOUBLE;
    const GOptionEntry entries[] = {
        {"nodes", 0, 0, whole, &play.nodes, "How many nodes (4)", "N"},
        {"ranks", 0, 0, whole, &play.ranks_per_node, "Ranks on each (4)", "N"},
        {"peers", 0, 0, whole, &play.peers, "How many others each sends to (4)", "N"},
        {"slow", 0, 0, whole, &play.slow_rank, "The slow rank (the middle one)", "RANK"},
        {"frequency", 0, 0, whole, &play.frequency, "Samples per second (100)", "HZ"},
        {"seconds", 0, 0, real, &seconds, "The length of all rounds (3)", "S"},
        {"round", 0, 0, real, &round, "The length of one (0.1)", "S"},
        {"deadlock", 0, 0, real, &deadlock, "Then hang for this long, and die", "S"},
        {"skew", 0, 0, real, &skew, "Each node's clock is this far ahead of the last (1.5)", "S"},
        {"folder", 0, 0, G_OPTION_ARG_FILENAME, folder, "Not the front end's, but this", "DIR"},
        {"unconnected", 0, 0, G_OPTION_ARG_NONE, is_unconnected, "Report through the folder"},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    bool is_parsed = g_option_context_parse(context, &argc, &argv, &error);
    check(is_parsed && argc == 1 && play.nodes > 0 && play.ranks_per_node > 0 && play.peers > 0 &&
              play_size(&play) > 1 && play.slow_rank < play_size(&play) && play.frequency > 0 &&
              seconds >= 0 && round >= 1e-4 && deadlock >= 0 && skew >= 0,
          error);
    play.peers = MIN(play.peers, play_size(&play) - 1);
    play.slow_rank = play.slow_rank < 0 ? play_size(&play) / 2 : play.slow_rank;
    play.rounds = (int64_t)(seconds / round + 0.5);
    play.round_ns = (int64_t)(round * NS_PER_SECOND);
    play.deadlock_ns = (int64_t)(deadlock * NS_PER_SECOND);
    play.skew_ns = (int64_t)(skew * NS_PER_SECOND);
    play.world = g_random_int() | 1;
    play.start_ns = clock_now_ns();
    play.start_realtime_ns = g_get_real_time() * 1000;
    return play;
}

static void move_front_end_away(char **text)
{
    g_autoptr(Link__Invitation) invitation = protocol_read_invitation(*text, NULL);
    Link__Invitation remote = *invitation;
    remote.host = "";
    remote.n_endpoints = 0;
    g_free(*text);
    *text = protocol_write_invitation(&remote);
}

static void connect_nodes(const Play *play, const char *invitation, GPtrArray *uplinks)
{
    attach_raise_descriptor_limit();
    for (int i = 0; i < play->nodes; i++) {
        StoreNode node = play_node(play, i);
        g_autofree char *name = (char *)node.name;
        g_autoptr(GError) error = NULL;
        Uplink *uplink = uplink_new(invitation, &node, &error);
        check(uplink, error);
        g_ptr_array_add(uplinks, uplink);
    }
}

/* The play stands still while any node is asked to pause, and says so on stdout. */
static void perform(const Play *play, GPtrArray *uplinks)
{
    int64_t time_ns = 0, then_ns = clock_now_ns();
    for (bool was_paused = false;;) {
        StoreNodeLoad load = play_load(play, time_ns - NS_PER_SECOND, time_ns);
        bool is_paused = false;
        for (int i = 0; i < play->nodes; i++) {
            uplink_report(uplinks->pdata[i], play_glance(play, i, time_ns), &load);
            is_paused |= uplink_wants_pause(uplinks->pdata[i]);
        }
        if (is_paused != was_paused)
            dprintf(STDOUT_FILENO, is_paused ? "paused\n" : "resumed\n");
        was_paused = is_paused;
        int64_t left_ns = play_length_ns(play) - time_ns;
        if (left_ns == 0)
            return;
        g_usleep(MIN(left_ns, GLANCE_PERIOD_NS) / 1000);
        int64_t now_ns = clock_now_ns();
        time_ns += is_paused ? 0 : MIN(now_ns - then_ns, left_ns);
        then_ns = now_ns;
    }
}

static void finish_node(const Play *play, int node, const char *folder, Uplink *uplink)
{
    g_autoptr(GArray) readings = g_array_new(false, false, sizeof(StoreClockReading));
    if (uplink) {
        uplink_read_clock(uplink);
        uplink_take_readings(uplink, readings);
    }
    g_autofree char *path = g_strdup_printf("%s/sim%03d.%d.dwell", folder, node + 1, getpid());
    g_autoptr(GError) error = NULL;
    bool is_written = play_write_result(play, node, readings, path, &error);
    check(is_written, error);
    if (uplink)
        uplink_deliver(uplink, path);
}

int main(int argc, char **argv)
{
    g_autofree char *folder = NULL;
    gboolean is_unconnected = false;
    Play play = parse(argc, argv, &folder, &is_unconnected);
    g_auto(Orders) orders = {0};
    g_autoptr(GPtrArray) uplinks = g_ptr_array_new_with_free_func((GDestroyNotify)uplink_free);
    if (g_getenv(JOB_VARIABLE)) {
        g_autoptr(GError) error = NULL;
        bool is_read = orders_read(g_getenv(JOB_VARIABLE), &orders, &error);
        check(is_read, error);
        if (is_unconnected)
            move_front_end_away(&orders.invitation);
        connect_nodes(&play, orders.invitation, uplinks);
        perform(&play, uplinks);
    }
    check(folder || orders.folder, NULL);
    if (folder)
        g_mkdir_with_parents(folder, 0700);
    for (int i = 0; i < play.nodes; i++)
        finish_node(&play, i, folder ?: orders.folder, uplinks->len ? uplinks->pdata[i] : NULL);
    return EXIT_SUCCESS;
}
