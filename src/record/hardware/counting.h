/* `dwell stat`: counts of a whole run, with no samples, no agent and no result file. */
#pragma once

#include "record/hardware/usage.h"
#include "store/counter_rows.h"

typedef struct {
    char **command;      /* or NULL */
    pid_t pid;           /* or 0 */
    bool system;         /* all CPUs, for as long as any command runs */
    char **events;       /* as in Analyses */
    const char *cgroup;  /* with `system`: only this control group; or NULL */
    int64_t duration_ns; /* or 0 */
    bool keeps_stdout;
} CountingOptions;

typedef struct {
    GArray *counters; /* StoreCounter */
    const char *pipeline_models;
    int64_t elapsed_ns;
    int64_t cpu_ns; /* may be STORE_UNKNOWN */
    Usage usage;
    GPtrArray *warnings;
} Counted;

typedef struct Counting Counting;

/* Launches or attaches. Its errors are those of recording_start. */
Counting *counting_start(const CountingOptions *options, GError **error);
void counting_free(Counting *counting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counting, counting_free)

/* Until the program or the duration ends or, with no command, a signal says to. */
const Counted *counting_run(Counting *counting);

bool counting_has_child(const Counting *counting);

/* Waits for the command, and returns its status; 0 if there is none. */
int counting_wait(Counting *counting);
