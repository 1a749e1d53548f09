/* The processes and threads that the ptrace sampler follows. Nothing tells of them, so /proc is
 * asked every few milliseconds, and what lives for less than that may be missed. */
#pragma once

#include "record/ptrace/hold.h"
#include "record/ptrace/traits.h"

/* A thread. The fields after the first are the sampler's. */
typedef struct {
    TaskFiles files;
    TaskClocks clocks; /* as last read */
    int64_t sampled_turn;
    int64_t due_ns;
    int64_t rest_ns; /* between two looks */
    int64_t walk_ns; /* of its last sample */
    unsigned passes; /* stops in a row that gave no sample */
    unsigned restarts;
    unsigned refusals;
    bool was_runnable;
} Strand;

typedef enum {
    FATE_UNDECIDED,
    FATE_SAMPLED,
    FATE_AGENTS,
    FATE_EARLIER, /* a child from before the attach */
    FATE_PRIVATE,
    FATE_TRACES,
    FATE_UNMENDABLE,
    FATE_REFUSED, /* the kernel did not let Dwell trace it */
    FATE_COUNT,
} Fate;

/* A process. Only one that is sampled has strands. */
typedef struct {
    pid_t pid;
    ProgramMark mark;
    Fate fate;
    bool is_under_tracer; /* an ancestor has the trait */
    bool traces;
    bool is_go;
    uint32_t row_id;
    GPtrArray *strands;
    unsigned threads; /* as the kernel last counted them */

    Hold hold;
    guint turn; /* of the strand that is held, or is next */
    int64_t held_since_ns;
    uint64_t mapped_bytes;
    int64_t mappings_read_ns;
    int64_t mappings_cost_ns;
} Subject;

typedef struct {
    Tasks *tasks;
    TraitReader *reader;
    bool is_beside_agent;
    bool insists; /* the user has asked for ptrace, at any risk */
    bool is_attaching;
    GHashTable *subjects; /* by pid */
    struct {
        unsigned count;
        char example[TASK_NAME_SIZE];
    } fates[FATE_COUNT];
} Census;

void census_init(Census *census, Tasks *tasks, bool is_beside_agent, bool insists);
void census_deinit(Census *census);

/* From the next census on, follows the process and all that comes of it. */
Subject *census_add(Census *census, pid_t pid);

/* Returns whether anything has changed. */
bool census_take(Census *census, int64_t now_ns);

/* The last one: the time that no sample has taken is accounted for. */
void census_close(Census *census, int64_t now_ns);

/* The process's threads are ended, and it is sampled no more until its next exec. */
void census_give_up(Census *census, Subject *subject, Fate fate, const char *name, int64_t now_ns);

/* NULL if the agent's records have put another in its place. */
Thread *census_thread(const Census *census, const Subject *subject, const Strand *strand);

/* The CPU time that the thread has been seen to use since this was last called. */
int64_t census_take_time(Thread *thread, const Strand *strand);

void census_end_strand(Census *census, Subject *subject, guint index, int64_t now_ns);
