#include "debug/recorder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "debug/detention.h"
#include "debug/wrapper.h"
#include "record/clock.h"

enum {
    ORDER_SIZE = 64,
    /* GDB learns how the program has ended a little later than the recording may. */
    PATIENCE_FOR_STATUS_MS = 2000,
};

typedef struct {
    int orders, answers;
    Recording *recording;
    Profile *profile;
    Detention detention;
    bool is_attached;
    bool has_begun;
    bool has_ended;
} Recorder;

static void refuse(const Recorder *recorder, const GError *error)
{
    dprintf(recorder->answers, "error %s%c", error->message, '\0');
}

static void answer(const Recorder *recorder, const GError *error)
{
    if (error) {
        refuse(recorder, error);
        return;
    }
    const Profile *profile = recorder->profile;
    dprintf(recorder->answers, "ok %" PRId64 " %" PRId64 " %s%c",
            profile_time(profile, clock_now_ns()), profile->cpu_ns,
            recording_path(recorder->recording) ?: "", '\0');
}

static bool attach(Recorder *recorder, GError **error)
{
    recorder->is_attached =
        recorder->is_attached ||
        recording_attach(recorder->recording, recorder->detention.program, error);
    return recorder->is_attached;
}

static void follow(Recorder *recorder, pid_t pid, GError **error)
{
    recorder->detention.program = pid;
    detention_restart(&recorder->detention);
    recording_admit(recorder->recording, pid);
    /* The kernel must introduce the threads that the agent will speak for. */
    if (recording_ticket(recorder->recording))
        attach(recorder, error);
}

static bool can_sample(const Profile *profile, GError **error)
{
    if (profile->run.unsampled_programs == 0 || profile->run.perf_denial == NULL)
        return true;
    g_set_error(
        error, RECORD_ERROR, RECORD_ERROR_FAILED,
        "cannot sample %s: the agent cannot be loaded into a program that is static, setuid "
        "or built for another C library.\nThe kernel sampler needs perf events, but %s.\nLink it "
        "dynamically%s%s",
        profile->run.program, profile->run.perf_denial,
        profile->run.perf_remedy ? ", or allow perf events: " : ".",
        profile->run.perf_remedy ?: "");
    return false;
}

static void begin(Recorder *recorder, GError **error)
{
    recorder->has_begun = can_sample(recorder->profile, error) && attach(recorder, error) &&
                          recording_begin(recorder->recording, error);
    recorder->has_ended = !recorder->has_begun;
}

static void look(Recorder *recorder)
{
    if (!recorder->profile->is_held)
        detention_look(&recorder->detention, recorder->profile);
}

static void hold(Recorder *recorder, bool is_held)
{
    look(recorder);
    recording_hold(recorder->recording, is_held);
    detention_restart(&recorder->detention);
}

static void end(Recorder *recorder, GError **error)
{
    recorder->has_ended = true;
    if (!recorder->has_begun)
        return;
    look(recorder);
    detention_warn(&recorder->detention, recorder->profile);
    recording_end(recorder->recording);
    recording_finish(recorder->recording, NULL, error);
}

static void commit(Recorder *recorder, GError **error)
{
    look(recorder);
    detention_warn(&recorder->detention, recorder->profile);
    if (!recording_commit(recorder->recording))
        end(recorder, error);
}

static void obey(Recorder *recorder)
{
    char order[ORDER_SIZE + 1] = {0};
    if (read(recorder->orders, order, ORDER_SIZE) <= 0) {
        end(recorder, NULL);
        return;
    }
    char *numbers = strchrnul(order, ' ');
    int first = (int)strtol(numbers, &numbers, 10), second = (int)strtol(numbers, NULL, 10);
    g_autoptr(GError) error = NULL;
    if (g_str_has_prefix(order, "follow ")) {
        follow(recorder, first, &error);
    } else if (g_str_has_prefix(order, "begin ")) {
        begin(recorder, &error);
    } else if (g_str_has_prefix(order, "run ")) {
        hold(recorder, false);
    } else if (g_str_has_prefix(order, "hold ")) {
        hold(recorder, true);
    } else if (g_str_has_prefix(order, "commit ")) {
        commit(recorder, &error);
    } else {
        recorder->profile->run.exit_status = first < 0 ? STORE_UNKNOWN : first;
        recorder->profile->run.exit_signal = second;
        end(recorder, &error);
    }
    answer(recorder, error);
}

static void serve(Recorder *recorder)
{
    while (!recorder->has_ended) {
        look(recorder);
        bool goes_on = recording_step(recorder->recording, recorder->orders);
        if (!goes_on)
            hold(recorder, true);
        struct pollfd orders = {recorder->orders, POLLIN, 0};
        if (poll(&orders, 1, goes_on ? 0 : PATIENCE_FOR_STATUS_MS) > 0) {
            obey(recorder);
        } else if (!goes_on) {
            /* The next order finds this answer. */
            g_autoptr(GError) error = NULL;
            end(recorder, &error);
            if (error)
                refuse(recorder, error);
        }
    }
}

void recorder_serve(const RecordingOptions *options, const char *ticket_path)
{
    /* A recording lets go of the standard descriptors. */
    Recorder recorder = {.orders = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0),
                         .answers = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0),
                         .detention = {.debugger = getppid(), .program = options->pid},
                         .is_attached = options->pid != 0};
    RecordingOptions debugged = *options;
    debugged.is_debugged = true;
    debugged.adopts = options->command != NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(Recording) recording = recording_start(&debugged, &error);
    if (!recording) {
        refuse(&recorder, error);
        return;
    }
    recorder.recording = recording;
    recorder.profile = recording_profile(recording);
    const WireTicket *ticket = recording_ticket(recording);
    bool is_ready = !ticket || wrapper_leave_ticket(ticket_path, ticket, &error);
    answer(&recorder, error);
    if (is_ready)
        serve(&recorder);
}
