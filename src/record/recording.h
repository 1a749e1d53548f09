/* One recording, from the launch or attach to the finished result. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "record/analyses.h"
#include "record/error.h"
#include "record/mpi/collector.h"
#include "wire/environment.h"

enum {
    RECORDING_DEFAULT_FREQUENCY = 1000,
    /* An interrupt can take 20 microseconds in a virtual machine. */
    RECORDING_FREQUENCY_LIMIT = 20000,
};

/* As `env` has them, since every other status is the program's. */
enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

typedef struct {
    char **command;   /* or NULL, to attach to `pid` or to record the machine */
    bool adopts;      /* others run the command, and recording_adopt is told of each */
    bool is_debugged; /* a debugger has the program, and the recording starts in a hold */
    pid_t pid;
    bool system;        /* all processes; a command then only says for how long */
    const char *cgroup; /* likewise, but only those of this control group; or NULL */
    char **source_maps; /* as in SourceOptions */
    const char *output; /* NULL for PROGRAM.N.dwell */
    SamplerChoice sampler;
    Analyses analyses;
    int frequency;
    int64_t delay_ns;
    int64_t duration_ns; /* 0 for no limit */
} RecordingOptions;

static inline bool recording_is_of_machine(const RecordingOptions *options)
{
    return options->system || options->cgroup;
}

typedef struct Recording Recording;
typedef struct Profile Profile;

/* Optional. Called now and then while the result is being finished, with the module that holds it
 * up, if one does. */
typedef void RecordingProgress(const char *module);

/* On failure nothing has been launched, and no file made or replaced. Takes over the process's
 * signals and standard input and output for good. */
Recording *recording_start(const RecordingOptions *options, GError **error);
void recording_free(Recording *recording);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_free)

/* The status to exit with when recording_start has failed. */
int recording_failure_status(const GError *error);

/* Gives the result its name, so that it can be read. Optional: recording_run does it otherwise.
 * After a failure, nothing is left to do but to wait for the program. */
bool recording_publish(Recording *recording, GError **error);

/* Records until the program ends or the time is up, and finishes the result. After a failure the
 * result, if it has a path, holds what had been committed. Either way the program may run on. */
bool recording_run(Recording *recording, RecordingProgress *progress, GError **error);
const char *recording_path(const Recording *recording);

/* For a failure of those two: its cause, and what became of the result and the program. */
char *recording_explain_failure(const Recording *recording, const GError *error);

/* Whether a launched program is still running. */
bool recording_has_child(const Recording *recording);

/* Waits for a launched program, and returns its status as a shell would; 0 for an attached one. */
int recording_wait(Recording *recording);

/* recording_run in its parts, for a caller with work of its own between them. A step takes in what
 * has happened, and waits for a moment or until `fd` (or -1) is readable; it returns false once the
 * recording should end. */
bool recording_begin(Recording *recording, GError **error);
bool recording_step(Recording *recording, int fd);
void recording_end(Recording *recording);
bool recording_finish(Recording *recording, RecordingProgress *progress, GError **error);

/* The rest is for such a caller, until recording_finish. */

/* Follows a process from its next exec. It needs the ticket, unless that is NULL. */
bool recording_adopt(Recording *recording, pid_t pid, GError **error);
const WireTicket *recording_ticket(const Recording *recording);

/* In a pause, neither samples nor MPI calls are kept. */
void recording_pause(Recording *recording, bool is_paused);

/* For a debugger, which may step before recording_begin, and so leave no file if it never begins.
 * The first lets libdwell find the recorder, in a process that the debugger has started. The second
 * follows that process, which may have the ticket. */
void recording_admit(Recording *recording, pid_t pid);
bool recording_attach(Recording *recording, pid_t pid, GError **error);

/* In a hold the result's clock stands still, and nothing is kept. */
void recording_hold(Recording *recording, bool is_held);

/* Waits until all so far can be read from the result. Returns false if writing has failed. */
bool recording_commit(Recording *recording);

Profile *recording_profile(Recording *recording);

/* NULL unless MPI calls are recorded. */
MpiCollector *recording_mpi(const Recording *recording);
