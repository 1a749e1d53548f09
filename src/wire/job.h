/* How a rank finds its node's daemon, or starts it, and goes on as a recorded program.
 *
 * This runs in the rank's own process, before the program, and needs only the C library. Ranks race
 * to bind one abstract socket; the winner hands it to a new daemon. */
#pragma once

#include <inttypes.h>

#include "wire/environment.h"

/* Open MPI forwards variables whose names begin so, and keeps them off its command lines. */
#define JOB_VARIABLE "OMPI_DWELL_JOB"
#define JOB_USHER_VARIABLE "LD_AUDIT"
#define JOB_USHER_FILE "libdwell-usher.so"
#define JOB_DAEMON_COMMAND "node"

/* The variable's value has a Job's fields, in their order. */
#define JOB_FORMAT "%016" PRIx64 ",%016" PRIx64 ",%s,%s"

typedef struct {
    uint64_t id;        /* tells apart the jobs of one user; no secret */
    uint64_t front;     /* the seat's mark of the process that started the launcher */
    const char *orders; /* for the daemon; they end at a comma */
    const char *dwell;  /* the program's path */
} Job;

/* `job` points into `text`, which may be NULL. */
bool job_parse(const char *text, Job *job);

/* Where a launcher's variables place this process. A number that they do not tell is -1. */
typedef struct {
    long rank;
    long local_rank;
    long size;
    uint64_t mark; /* the same for a process and all that merely inherit its variables */
} JobSeat;

JobSeat job_seat(void);

/* The most telling come first. */
typedef enum {
    JOB_OPEN_MPI_LAUNCHER,
    JOB_HYDRA_LAUNCHER,
    JOB_SLURM_LAUNCHER,
    JOB_OTHER_LAUNCHER,
    JOB_OTHER_HELPER, /* such as a launcher's daemon, which may itself have a seat */
    JOB_NO_HELPER,
} JobHelper;

/* Goes by the name in `path`, and that of the file to which it leads. */
JobHelper job_helper(const char *path);

/* Whether a shell would find a launcher by this name. */
bool job_is_launcher(const char *command);

enum {
    JOB_LISTENER_FD = 3, /* the daemon's */
    JOB_REQUEST_SIZE = 16384,
    JOB_PROBLEM_SIZE = 512,
};

/* A rank's request is its program's path and its arguments, each with a zero byte, as far as they
 * fit. The daemon answers once it is ready for the rank's next exec. */
typedef struct {
    char problem[JOB_PROBLEM_SIZE]; /* empty if the rank will be recorded */
    int32_t daemon;
    bool has_ticket;
    WireTicket ticket;
} JobAnswer;

/* Executes the program at `path` in place of this process: recorded if that can be, and else after
 * a word on stderr. `text` is as the variable's value. Returns only if exec fails. */
void job_enter(const char *text, const char *path, char *const *arguments,
               char *const *environment);
