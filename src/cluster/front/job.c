#include "cluster/front/job.h"

#include <inttypes.h>
#include <poll.h>

#include "cluster/front/folder.h"
#include "cluster/front/follower.h"
#include "cluster/front/hub.h"
#include "cluster/front/roll.h"
#include "cluster/merge/merge.h"
#include "cluster/node/launch.h"
#include "record/attach.h"
#include "record/clock.h"
#include "record/run_facts.h"

enum {
    WATCH_PERIOD_MS = 500,
    END_PERIOD_MS = 10,
};

/* A node may use the folder for a moment while it connects. */
#define UNCONNECTED_AFTER_NS (2 * NS_PER_SECOND)
/* How long no new rank may appear before the others count as missing. */
#define MISSING_AFTER_NS (4 * NS_PER_SECOND)
/* How long to wait after the launcher: for a node that has not been heard at all, for one whose
 * ranks run on, and for one that is finding names for its result. */
#define UNHEARD_PATIENCE_NS (1500 * NS_PER_MS)
#define RUNNING_PATIENCE_NS (5 * NS_PER_SECOND)
#define CLOSING_PATIENCE_NS (120 * NS_PER_SECOND)

struct Job {
    const RecordingOptions *options;
    const char *place;
    SignalRelay relay;
    Child launcher;
    bool is_launched;
    char *folder;
    bool keeps_folder;
    Board *board;
    Hub *hub;
    Follower *follower;
};

Job *job_new(const RecordingOptions *options, const char *place, GError **error)
{
    g_autoptr(Job) job = g_new(Job, 1);
    *job = (Job){.options = options, .place = place, .board = board_new()};
    if (!signal_relay_init(&job->relay, error))
        return NULL;
    signal_relay_start_witness(&job->relay);
    if (!(job->folder = folder_make(options->output, error)) ||
        !(job->hub = hub_new(job->board, job->folder, place, error)))
        return NULL;
    g_auto(GStrv) environment =
        launch_environment(options, job->folder, hub_invitation(job->hub), error);
    if (!environment ||
        !child_fork(&job->launcher, options->command, environment, &job->relay, error))
        return NULL;
    attach_raise_descriptor_limit(); /* each node takes one */
    job->follower = follower_new(job->board, job->folder, error);
    return job->follower ? g_steal_pointer(&job) : NULL;
}

static void stop_listening(Job *job)
{
    g_clear_pointer(&job->follower, follower_free);
    g_clear_pointer(&job->hub, hub_free);
}

void job_free(Job *job)
{
    if (job->launcher.pid && !job->is_launched)
        child_cancel(&job->launcher);
    stop_listening(job);
    if (job->folder && !job->keeps_folder)
        folder_remove(job->folder);
    signal_relay_deinit(&job->relay);
    board_free(job->board);
    g_free(job->folder);
    g_free(job);
}

Board *job_board(Job *job)
{
    return job->board;
}

bool job_launch(Job *job, const GArray *inherited, GError **error)
{
    if (!child_release(&job->launcher, job->options->command[0], error))
        return false;
    child_release_descriptors(inherited);
    return job->is_launched = job->keeps_folder = true;
}

/* Returns whether a signal has asked to end. */
static bool relay_signals(Job *job, int timeout_ms)
{
    poll(&(struct pollfd){job->relay.fd, POLLIN}, 1, timeout_ms);
    bool is_asked = false;
    for (int number; (number = signal_relay_next(&job->relay, job->launcher.pid));)
        is_asked |= signal_asks_to_end(number);
    return is_asked;
}

static const char *way_in(const Job *job)
{
    return job->place ? "Check that they can reach the address of --listen, and any firewall."
                      : "With `--listen all` they connect to it over the network.";
}

static char *explain_missing_ranks(const Job *job, const Roll *roll)
{
    return g_strdup_printf("the front end has heard only %" PRId64 " of %" PRId64 " ranks.\n"
                           "The others' nodes may neither reach the front end nor share its folder.\n%s",
                           roll->heard_ranks, roll->ranks, way_in(job));
}

static void hint_at_listening(const Job *job, JobNotice *notice, void *context)
{
    g_autofree char *text = g_strconcat(
        "some nodes cannot reach the front end, so it follows them through the\n"
        "shared folder, which is slower and cannot measure their clocks.\n",
        way_in(job), NULL);
    notice(context, JOB_HINT, text);
}

int job_wait(Job *job, JobNotice *notice, void *context)
{
    bool has_hinted = false, has_warned = false;
    int64_t heard_ranks = 0, new_rank_ns = 0, all_connected_ns = clock_now_ns();
    while (!child_has_ended(&job->launcher)) {
        Roll roll = roll_call(job->board);
        int64_t now_ns = clock_now_ns();
        if (roll.nodes_through_folder == 0)
            all_connected_ns = now_ns;
        if (roll.heard_ranks != heard_ranks)
            new_rank_ns = now_ns;
        heard_ranks = roll.heard_ranks;

        if (!has_hinted && (has_hinted = now_ns - all_connected_ns > UNCONNECTED_AFTER_NS))
            hint_at_listening(job, notice, context);
        if (!has_warned && heard_ranks < roll.ranks && now_ns - new_rank_ns > MISSING_AFTER_NS) {
            g_autofree char *text = explain_missing_ranks(job, &roll);
            notice(context, JOB_WARNING, text);
            has_warned = true;
        }
        relay_signals(job, WATCH_PERIOD_MS);
    }
    return child_exit_status(&job->launcher);
}

static int64_t patience_ns(const Job *job, const Roll *roll)
{
    if (roll->closing_nodes > 0)
        return CLOSING_PATIENCE_NS;
    if (roll->working_nodes > 0)
        return RUNNING_PATIENCE_NS;
    if (roll->heard_ranks < roll->ranks || folder_count_results(job->folder) > roll->nodes)
        return UNHEARD_PATIENCE_NS;
    return 0;
}

void job_wait_for_nodes(Job *job, JobNotice *notice, void *context)
{
    relay_signals(job, 0); /* those were meant for the launcher */
    int64_t start_ns = clock_now_ns();
    bool has_told = false;
    Roll roll;
    do {
        roll = roll_call(job->board);
        if (clock_now_ns() - MAX(start_ns, roll.sent_result_ns) >= patience_ns(job, &roll))
            break;
        if (!has_told && clock_now_ns() - start_ns > 2 * UNHEARD_PATIENCE_NS) {
            has_told = true;
            notice(context, JOB_HINT, "waiting for nodes to finish; Ctrl-C merges what they have.");
        }
    } while (!relay_signals(job, END_PERIOD_MS));
    stop_listening(job);
}

char *job_explain_emptiness(Job *job)
{
    if (folder_count_results(job->folder) > 0)
        return NULL;
    Roll roll = roll_call(job->board);
    job->keeps_folder = false;
    if (roll.heard_ranks > 0)
        return g_strdup("there is no result: no node has delivered its own.\n"
                        "Nodes that do not share this folder keep theirs in $TMPDIR or /tmp: "
                        "gather them, and use `dwell merge`.");
    if (child_exit_status(&job->launcher) != 0)
        return g_strdup_printf("there is no result: %s ended with status %d before any MPI rank "
                               "appeared.",
                               job->options->command[0], child_exit_status(&job->launcher));
    return g_strdup_printf(
        "there is no result: no MPI rank appeared.\n"
        "The program must link Open MPI or MPICH dynamically; for any other, use `dwell run`.\n"
        "Other nodes need Dwell at the same path, and either this folder or %s.",
        job->place ? "a way to the address of --listen" : "`--listen all`");
}

static char *describe_strays(Board *board)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    if (board->refused_peers == 0 && board->malformed_messages == 0)
        return NULL;
    return g_strdup_printf("The front end turned away connections without the job's key (%" PRId64
                           ") and malformed messages (%" PRId64 "). The result does not depend "
                           "on them.",
                           board->refused_peers, board->malformed_messages);
}

char *job_merge(Job *job, GError **error)
{
    g_auto(GStrv) parts = merge_list_parts(job->folder, error);
    if (!parts)
        return NULL;
    Roll roll = roll_call(job->board);
    bool is_whole = roll.unfinished_nodes == 0 && folder_results_are_whole(parts);
    g_autofree char *missing = NULL;
    if (roll.heard_ranks < roll.ranks && g_strv_length(parts) <= roll.nodes)
        missing = g_strdelimit(explain_missing_ranks(job, &roll), "\n", ' ');
    if (missing)
        missing[0] = g_ascii_toupper(missing[0]);
    g_autofree char *strays = describe_strays(job->board);

    g_autoptr(GStringChunk) text = g_string_chunk_new(256);
    StoreRun run = {0};
    run_facts_describe(&run, text, job->options->command, job->options->analyses);
    run_facts_note_exit(&run, &job->launcher);
    unsigned left_out = 0;
    MergeOptions options = {
        .output = job->options->output,
        .command = run.command,
        .exit_status = run.exit_status,
        .exit_signal = run.exit_signal,
        .warnings = (char *[]){missing ?: strays, missing ? strays : NULL, NULL},
        .left_out = &left_out,
    };
    char *path = merge_results(parts, &options, error);
    job->keeps_folder = !path || !is_whole || left_out > 0 || missing || g_strv_length(parts) < roll.nodes;
    return path;
}

const char *job_kept_folder(const Job *job)
{
    return job->keeps_folder ? job->folder : NULL;
}
