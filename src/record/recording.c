#include "record/recording.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/archiver.h"
#include "record/attach.h"
#include "record/clock.h"
#include "record/gaps.h"
#include "record/procfs.h"
#include "record/ptrace/ptrace_source.h"
#include "record/regions/collector.h"
#include "record/run_facts.h"
#include "record/sources.h"
#include "symbols/symbols.h"

/* The first batches come early, so that symbols load while even a short program is running. With
 * the archiver's patience, the longest keeps the result less than a second behind. */
#define FIRST_BATCH_NS (25 * NS_PER_MS)
#define LONGEST_BATCH_NS (400 * NS_PER_MS)
#define PROGRESS_INTERVAL_NS (400 * NS_PER_MS)

/* A hair off the round figure, so that samples do not keep step with the program's own rhythm. */
#define PERIOD_SKEW 0.9937

enum {
    DRAINING_NICENESS = -10,
    MOST_WAITING_MB = 256,
};

struct Recording {
    RecordingOptions options;
    GStringChunk *text;
    SignalRelay relay;
    PerfAccess access;
    Profile profile;
    Tasks tasks;
    Sources *sources;
    MachineTimes machine_at_start;
    StoreWriter *writer;
    Archiver *archiver;
    int64_t batch_ns; /* how long the present batch is, and when it is due */
    int64_t batch_due_ns;
    Child child;
    int attached_fd; /* a pidfd, or -1 */
    bool is_published;
    bool has_failed;
    bool asked_to_end;
};

static bool open_sources(Recording *recording, GError **error)
{
    const RecordingOptions *options = &recording->options;
    SourcePlan plan = {
        .command =
            options->command && !recording_is_of_machine(options) ? options->command[0] : NULL,
        .adopts = options->adopts && !options->is_debugged,
        .is_debugged = options->is_debugged,
        .system = options->system,
        .cgroup = options->cgroup,
        .sampler = options->sampler,
        .analyses = options->analyses,
        .period_ns = (int64_t)(PERIOD_SKEW * NS_PER_SECOND / options->frequency),
        .access = &recording->access,
    };
    recording->sources = sources_new(&recording->tasks, &plan, error);
    return recording->sources != NULL;
}

static bool prepare(Recording *recording, char **command, const char *program, GError **error)
{
    StoreRun *run = &recording->profile.run;
    run_facts_describe(run, recording->text, command, recording->options.analyses);
    run->program = g_string_chunk_insert(recording->text, program);
    run->frequency = recording->options.frequency;
    run->delay_ns = recording->options.delay_ns;
    run->attached = recording->options.pid != 0;

    recording->writer = store_writer_new(recording->options.output, program, error);
    if (!recording->writer)
        return false;
    store_writer_map_sources(recording->writer, recording->options.source_maps);
    recording->access = perf_access_probe();
    run->perf_denial = recording->access.denial;
    run->perf_remedy = recording->access.remedy;
    return open_sources(recording, error);
}

static void set_hold(Recording *recording, bool is_held, int64_t time_ns)
{
    Profile *profile = &recording->profile;
    profile->is_held = is_held;
    if (is_held)
        gaps_add(profile->gaps, time_ns, INT64_MAX);
    else
        gaps_close(profile->gaps, time_ns);
    if (recording->tasks.regions)
        regions_hold(recording->tasks.regions, is_held, time_ns);
}

static void start_clock(Recording *recording)
{
    Profile *profile = &recording->profile;
    recording->machine_at_start = procfs_machine_times();
    profile->start_ns = clock_now_ns() + recording->options.delay_ns;
    if (recording->options.is_debugged)
        set_hold(recording, true, profile->start_ns);
    if (recording->options.duration_ns > 0)
        profile->end_ns = profile->start_ns + recording->options.duration_ns;
}

static bool launch(Recording *recording, GError **error)
{
    char **command = recording->options.command;
    g_autofree char *program = g_path_get_basename(command[0]);
    signal_relay_start_witness(&recording->relay);
    if (!prepare(recording, command, program, error))
        return false;

    if (!recording->options.analyses.mpi)
        run_facts_note_launcher(&recording->profile, command[0]);
    char **environment = sources_environment(recording->sources, command);
    if (!child_fork(&recording->child, command, environment, &recording->relay, error))
        return false;
    attach_raise_descriptor_limit();
    if (!sources_follow_child(recording->sources, recording->child.pid, error) ||
        !attach_check_spare_descriptors(error)) {
        child_cancel(&recording->child);
        return false;
    }
    start_clock(recording);
    if (recording->options.analyses.watched)
        child_open_gate(&recording->child);
    if (!sources_await_start(recording->sources, error)) {
        child_cancel(&recording->child);
        return false;
    }
    return child_release(&recording->child, command[0], error);
}

static bool await_others(Recording *recording, GError **error)
{
    char **command = recording->options.command;
    g_autofree char *program = g_path_get_basename(command[0]);
    attach_raise_descriptor_limit();
    if (!prepare(recording, command, program, error))
        return false;
    start_clock(recording);
    return true;
}

static bool attach(Recording *recording, GError **error)
{
    pid_t pid = attach_process_of(recording->options.pid);
    g_autofree char *program = procfs_thread_name(pid, pid);
    recording->attached_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (!program || recording->attached_fd < 0) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot attach to %d: %s.", pid,
                    program ? g_strerror(errno) : "there is no such process");
        return false;
    }
    g_auto(GStrv) arguments = procfs_arguments(pid);
    attach_raise_descriptor_limit();
    if (!prepare(recording, arguments ?: (char *[]){program, NULL}, program, error))
        return false;
    run_facts_note_earlier_children(&recording->profile, pid);
    sources_ask_for_names(recording->sources, pid);
    start_clock(recording);
    return sources_attach(recording->sources, pid, error);
}

/* A command only says for how long, and what the exit status is. */
static bool follow_machine(Recording *recording, GError **error)
{
    const RecordingOptions *options = &recording->options;
    char **command = options->command;
    if (command)
        signal_relay_start_witness(&recording->relay);
    if (!prepare(recording, command ?: (char *[]){NULL}, options->system ? "system" : "cgroup",
                 error))
        return false;
    run_facts_name_scope(&recording->profile.run, recording->text, options->cgroup);
    if (command && !child_fork(&recording->child, command, NULL, &recording->relay, error))
        return false;
    attach_raise_descriptor_limit();
    if (!sources_follow_machine(recording->sources, error)) {
        if (command)
            child_cancel(&recording->child);
        return false;
    }
    start_clock(recording);
    return !command || child_release(&recording->child, command[0], error);
}

Recording *recording_start(const RecordingOptions *options, GError **error)
{
    child_reserve_standard_descriptors();
    g_autoptr(GArray) inherited = child_list_descriptors();
    g_autoptr(Recording) recording = g_new0(Recording, 1);
    recording->options = *options;
    recording->text = g_string_chunk_new(256);
    recording->attached_fd = -1;
    profile_init(&recording->profile);
    tasks_init(&recording->tasks, &recording->profile);
    bool (*begin)(Recording *, GError **) = options->command ? launch : attach;
    if (recording_is_of_machine(options))
        begin = follow_machine;
    if (options->adopts)
        begin = await_others;
    if (!signal_relay_init(&recording->relay, error) || !begin(recording, error))
        return NULL;
    child_release_descriptors(inherited);
    return g_steal_pointer(&recording);
}

int recording_failure_status(const GError *error)
{
    if (g_error_matches(error, RECORD_ERROR, RECORD_ERROR_NOT_FOUND))
        return EXIT_NOT_FOUND;
    return g_error_matches(error, RECORD_ERROR, RECORD_ERROR_CANNOT_RUN) ? EXIT_CANNOT_RUN
                                                                         : EXIT_OWN_FAILURE;
}

static void stop_sampling(Recording *recording)
{
    g_clear_pointer(&recording->sources, sources_free);
    tasks_deinit(&recording->tasks);
}

void recording_free(Recording *recording)
{
    stop_sampling(recording);
    g_clear_pointer(&recording->writer, store_writer_free);
    profile_deinit(&recording->profile);
    perf_access_clear(&recording->access);
    signal_relay_deinit(&recording->relay);
    if (recording->attached_fd >= 0)
        close(recording->attached_fd);
    g_string_chunk_free(recording->text);
    g_free(recording);
}

const char *recording_path(const Recording *recording)
{
    return recording->is_published ? store_writer_path(recording->writer) : NULL;
}

bool recording_has_child(const Recording *recording)
{
    return recording->child.pid != 0;
}

/* Waits as signal_relay_wait does, and notes what the signals mean for the recording. */
static void wait_for(Recording *recording, struct pollfd *watched, size_t count, int64_t timeout_ns)
{
    RelayedSignals signals =
        signal_relay_wait(&recording->relay, recording->child.pid, watched, count, timeout_ns);
    recording->asked_to_end |= signals.asks_to_end && !recording_has_child(recording);
    if (signals.any_came) {
        ptrace_source_release_stragglers();
        child_has_ended(&recording->child);
    }
}

/* Until the next drain, or until `fd` is readable. False if the recording cannot go on. */
static bool rest(Recording *recording, int fd, int64_t timeout_ns)
{
    enum {
        ARCHIVER_DONE,
        ATTACHED_GONE,
        CALLERS_OWN,
    };
    struct pollfd watched[] = {
        [ARCHIVER_DONE] = {recording->archiver ? archiver_done_fd(recording->archiver) : -1,
                           POLLIN},
        [ATTACHED_GONE] = {recording->attached_fd, POLLIN},
        [CALLERS_OWN] = {fd, POLLIN},
    };
    wait_for(recording, watched, G_N_ELEMENTS(watched), timeout_ns);
    return !watched[ARCHIVER_DONE].revents && !watched[ATTACHED_GONE].revents;
}

static bool program_has_ended(const Recording *recording)
{
    return recording->options.command && !recording->options.adopts && recording->child.pid == 0;
}

/* As if -d had run out, so that memory is bounded and what the result has is whole. */
static void end_if_disk_is_behind(Recording *recording, int64_t now_ns)
{
    if (archiver_waiting_bytes(recording->archiver) <= (size_t)MOST_WAITING_MB << 20)
        return;
    Profile *profile = &recording->profile;
    profile->end_ns = now_ns;
    profile_warn(profile, "slow-disk",
                 "The recording was ended after %.1f s, since %d MB were waiting to be written. "
                 "The program ran on. Use -o to put the result on a faster disk, or lower -F.",
                 (double)profile_time(profile, now_ns) / NS_PER_SECOND, MOST_WAITING_MB);
}

bool recording_step(Recording *recording, int fd)
{
    Profile *profile = &recording->profile;
    int64_t now_ns = clock_now_ns();
    if (now_ns >= profile->end_ns)
        return false;
    int64_t wait_ns = sources_drain(recording->sources, now_ns);
    wait_ns = MIN(wait_ns, profile->end_ns - now_ns);
    if (recording->archiver && now_ns >= recording->batch_due_ns) {
        end_if_disk_is_behind(recording, now_ns);
        sources_settle(recording->sources, now_ns, false);
        archiver_submit(recording->archiver, profile_take_batch(profile, now_ns));
        recording->batch_ns = MIN(2 * recording->batch_ns, LONGEST_BATCH_NS);
        recording->batch_due_ns = now_ns + recording->batch_ns;
    }
    wait_ns = MAX(now_ns + wait_ns - clock_now_ns(), 0);
    return rest(recording, fd, wait_ns) && !recording->asked_to_end &&
           !program_has_ended(recording);
}

static Batch *take_last_batch(Recording *recording)
{
    Profile *profile = &recording->profile;
    int64_t now_ns = clock_now_ns();
    bool in_time = now_ns <= profile->end_ns;
    profile->end_ns = MIN(profile->end_ns, now_ns);
    sources_drain(recording->sources, profile->end_ns);
    sources_settle(recording->sources, profile->end_ns, true);

    MachineTimes machine = procfs_machine_times();
    profile->run.stolen_ns = MAX(machine.stolen_ns - recording->machine_at_start.stolen_ns, 0);
    profile->run.machine_busy_ns = MAX(machine.busy_ns - recording->machine_at_start.busy_ns, 0);
    if (now_ns < profile->start_ns)
        profile_warn(profile, "delay",
                     "Nothing was recorded: the run was over before --delay was. Shorten it.");
    if (program_has_ended(recording))
        run_facts_note_exit(&profile->run, &recording->child);
    if (program_has_ended(recording) && !recording_is_of_machine(&recording->options)) {
        run_facts_note_survivors(&recording->tasks);
        if (in_time && recording->options.delay_ns == 0 && profile->paused_cpu_ns == 0)
            run_facts_note_usage(profile, &recording->child, now_ns);
    }
    profile->run.finished = true;
    return profile_take_batch(profile, now_ns);
}

void recording_end(Recording *recording)
{
    archiver_submit(recording->archiver, take_last_batch(recording));
}

static void wait_for_archiver(Recording *recording, RecordingProgress *progress)
{
    Archiver *archiver = recording->archiver;
    recording->asked_to_end = false;
    int64_t quiet_until_ns = clock_now_ns() + PROGRESS_INTERVAL_NS;
    for (;;) {
        struct pollfd done = {archiver_done_fd(archiver), POLLIN};
        wait_for(recording, &done, 1, PROGRESS_INTERVAL_NS);
        if (done.revents)
            return;
        const Module *module = archiver_current_module(archiver);
        if (clock_now_ns() >= quiet_until_ns) {
            if (progress)
                progress(module ? module->name : NULL);
            if (recording->asked_to_end)
                symbols_cancel_downloads();
        }
    }
}

bool recording_publish(Recording *recording, GError **error)
{
    store_writer_put_run(recording->writer, &recording->profile.run);
    recording->is_published = store_writer_publish(recording->writer, error);
    recording->has_failed = !recording->is_published;
    if (recording->has_failed)
        stop_sampling(recording);
    return recording->is_published;
}

bool recording_begin(Recording *recording, GError **error)
{
    if (!recording->is_published && !recording_publish(recording, error))
        return false;
    recording->archiver = archiver_new(recording->writer, true);
    /* Where that is allowed, this thread goes ahead of a program that keeps every CPU busy. */
    setpriority(PRIO_PROCESS, (id_t)gettid(), DRAINING_NICENESS);
    recording->batch_ns = FIRST_BATCH_NS;
    recording->batch_due_ns = clock_now_ns() + FIRST_BATCH_NS;
    return true;
}

bool recording_finish(Recording *recording, RecordingProgress *progress, GError **error)
{
    stop_sampling(recording);
    wait_for_archiver(recording, progress);
    recording->has_failed = !archiver_finish(g_steal_pointer(&recording->archiver), error);
    return !recording->has_failed;
}

bool recording_run(Recording *recording, RecordingProgress *progress, GError **error)
{
    if (!recording_begin(recording, error))
        return false;
    while (recording_step(recording, -1))
        continue;
    recording_end(recording);
    return recording_finish(recording, progress, error);
}

bool recording_adopt(Recording *recording, pid_t pid, GError **error)
{
    return sources_follow_child(recording->sources, pid, error);
}

const WireTicket *recording_ticket(const Recording *recording)
{
    return sources_ticket(recording->sources);
}

void recording_pause(Recording *recording, bool is_paused)
{
    if (profile_pause(&recording->profile, is_paused, clock_now_ns()) && recording_mpi(recording))
        mpi_collector_pause(recording_mpi(recording), is_paused);
}

void recording_admit(Recording *recording, pid_t pid)
{
    if (recording->tasks.regions)
        regions_admit(recording->tasks.regions, pid);
}

bool recording_attach(Recording *recording, pid_t pid, GError **error)
{
    return !recording->tasks.sees_switches || sources_attach(recording->sources, pid, error);
}

static int64_t catch_up(Recording *recording)
{
    int64_t now_ns = clock_now_ns();
    sources_drain(recording->sources, now_ns);
    sources_settle(recording->sources, now_ns, false);
    return now_ns;
}

void recording_hold(Recording *recording, bool is_held)
{
    if (is_held == recording->profile.is_held)
        return;
    int64_t drained_ns = catch_up(recording);
    set_hold(recording, is_held, is_held ? drained_ns : clock_now_ns());
}

bool recording_commit(Recording *recording)
{
    int64_t now_ns = catch_up(recording);
    return archiver_commit(recording->archiver, profile_take_batch(&recording->profile, now_ns));
}

Profile *recording_profile(Recording *recording)
{
    return &recording->profile;
}

MpiCollector *recording_mpi(const Recording *recording)
{
    return sources_mpi(recording->sources);
}

char *recording_explain_failure(const Recording *recording, const GError *error)
{
    const char *path = recording_path(recording);
    GString *message = g_string_new(error->message);
    if (path && !g_file_test(path, G_FILE_TEST_EXISTS))
        g_string_append(
            message, "\nThe result was removed or moved meanwhile. Use -o to keep it elsewhere.");
    else if (path)
        g_string_append_printf(message, "\nThe recording has stopped; %s keeps what came before.",
                               path);
    if (recording_has_child(recording))
        g_string_append(message, "\nThe program runs on, undisturbed.");
    return g_string_free(message, false);
}

int recording_wait(Recording *recording)
{
    if (!recording->options.command)
        return 0;
    while (recording_has_child(recording))
        wait_for(recording, NULL, 0, -1);

    StoreRun *run = &recording->profile.run;
    if (run->exit_status == STORE_UNKNOWN && !recording->has_failed) {
        run_facts_note_exit(run, &recording->child);
        store_writer_put_run(recording->writer, run);
        store_writer_finish(recording->writer, NULL);
    }
    return child_exit_status(&recording->child);
}
