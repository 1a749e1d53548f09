#include "cluster/front/job.h"

#include <inttypes.h>
#include <poll.h>

#include "cluster/front/folder.h"
#include "cluster/front/follower.h"
#include "cluster/front/hub.h"
#include "cluster/merge/merge.h"
#include "cluster/node/launch.h"
#include "record/attach.h"
#include "record/clock.h"
#include "record/procfs.h"
#include "record/run_facts.h"

enum {
    WATCH_PERIOD_MS = 500,
    END_PERIOD_MS = 10,
    LONG_MERGE_BYTES = 32 << 20, /* some seconds' work */
};

/* How long to wait after the launcher: for a node that has not been heard at all, for one whose
 * ranks run on, and for one that is finding names for its result. */
#define UNHEARD_PATIENCE_NS (1500 * NS_PER_MS)
#define RUNNING_PATIENCE_NS (5 * NS_PER_SECOND)
#define CLOSING_PATIENCE_NS (120 * NS_PER_SECOND)

struct Job {
    const RecordingOptions *options;
    SignalRelay relay;
    Child launcher;
    bool is_launched;
    char *folder;
    bool keeps_folder;
    Advisor advisor;
    Board *board;
    Hub *hub;
    Follower *follower;
};

/* Ctrl-Z stays pending until the launcher has stopped, as Open MPI's never does. Otherwise the
 * shell would take the terminal from under it. */
static void mask_suspension(int how)
{
    sigset_t suspension;
    sigemptyset(&suspension);
    sigaddset(&suspension, SIGTSTP);
    pthread_sigmask(how, &suspension, NULL);
}

Job *job_new(const RecordingOptions *options, const char *place, GError **error)
{
    g_autoptr(Job) job = g_new(Job, 1);
    *job = (Job){.options = options, .board = board_new()};
    if (!signal_relay_init(&job->relay, error))
        return NULL;
    mask_suspension(SIG_BLOCK);
    signal_relay_start_witness(&job->relay);
    if (!(job->folder = folder_make(options->output, error)) ||
        !(job->hub = hub_new(job->board, job->folder, place, error)))
        return NULL;
    job->advisor = (Advisor){job->folder, place != NULL, clock_now_ns()};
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

static void suspend_with_launcher(const Job *job)
{
    g_autofree char *state = procfs_status_field(job->launcher.pid, "State");
    if (state && *state == 'T') {
        mask_suspension(SIG_UNBLOCK);
        mask_suspension(SIG_BLOCK);
    }
}

int job_wait(Job *job, JobNotice *notice, void *context)
{
    while (!child_has_ended(&job->launcher)) {
        suspend_with_launcher(job);
        Roll roll = roll_call(job->board);
        AdviceKind kind = ADVICE_HINT;
        g_autofree char *advice = advice_while_running(&job->advisor, &roll, clock_now_ns(), &kind);
        if (advice)
            notice(context, kind, advice);
        relay_signals(job, WATCH_PERIOD_MS);
    }
    raise(SIGCONT); /* drops a Ctrl-Z that is still pending */
    mask_suspension(SIG_UNBLOCK);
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
            notice(context, ADVICE_HINT,
                   "waiting for nodes to finish; Ctrl-C merges what they have.");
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
    return advice_on_no_result(&job->advisor, &roll, job->options->command[0],
                               child_exit_status(&job->launcher));
}

char *job_explain_absence(Job *job)
{
    Roll roll = roll_call(job->board);
    return advice_on_absent_results(&job->advisor, &roll, folder_count_results(job->folder));
}

bool job_merge_is_long(const Job *job)
{
    return folder_bytes(job->folder) >= LONG_MERGE_BYTES;
}

static char *describe_refusals(Board *board)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&board->mutex);
    if (board->refused_peers == 0 && board->malformed_messages == 0)
        return NULL;
    return g_strdup_printf("The front end turned away connections without the job's key (%" PRId64
                           ") and malformed messages (%" PRId64 "). The result does not depend "
                           "on them.",
                           board->refused_peers, board->malformed_messages);
}

static char *merge_interruptibly(Job *job, char **parts, const MergeOptions *options,
                                 GError **error)
{
    sigset_t endings, before;
    sigemptyset(&endings);
    /* A short one had better finish, under the second Ctrl-C that a launcher asks for. */
    if (job_merge_is_long(job)) {
        relay_signals(job, 0);
        sigaddset(&endings, SIGINT);
        sigaddset(&endings, SIGTERM);
    }
    pthread_sigmask(SIG_UNBLOCK, &endings, &before);
    char *path = merge_results(parts, options, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return path;
}

char *job_merge(Job *job, GError **error)
{
    g_auto(GStrv) parts = merge_list_parts(job->folder, error);
    if (!parts)
        return NULL;
    Roll roll = roll_call(job->board);
    g_autofree char *absence = advice_on_absent_results(&job->advisor, &roll, g_strv_length(parts));
    bool is_whole = !absence && roll.unfinished_nodes == 0 && folder_results_are_whole(parts);

    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    /* The merge misses ranks by itself, but not a whole job of several. */
    if (absence && g_strv_length(parts) < roll.nodes)
        g_ptr_array_add(warnings, g_strndup(absence, strcspn(absence, "\n")));
    g_ptr_array_add(warnings, describe_refusals(job->board));
    g_ptr_array_add(warnings, NULL);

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
        .warnings = (char **)warnings->pdata,
        .left_out = &left_out,
    };
    char *path = merge_interruptibly(job, parts, &options, error);
    job->keeps_folder = !path || !is_whole || left_out > 0;
    return path;
}

const char *job_kept_folder(const Job *job)
{
    return job->keeps_folder ? job->folder : NULL;
}
