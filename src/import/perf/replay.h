/* Plays the kernel's records, in order, into the recorder's own tasks and profile. */
#pragma once

#include "import/perf/binaries.h"
#include "import/perf/frames.h"
#include "import/perf/generated.h"
#include "import/perf/weights.h"
#include "record/account/tasks.h"

/* What is to be said of the recording at its end. */
typedef struct {
    int64_t samples; /* of any event, that were kept */
    int64_t timed_samples;
    int64_t idle_ns;
    int64_t skipping_samples; /* whose chain passes over a caller */
    int64_t foreign_samples;  /* of a guest or a hypervisor */
    int64_t late_records;
    int64_t lost_records;
    int64_t lost_samples;
    bool was_throttled;
    bool has_deferred_chains;
    bool has_unknown_registers;
    bool lacks_mappings;
    bool has_fork;
    bool has_exec;
    char program[TASK_NAME_SIZE]; /* the first that was executed, or else sampled */
} ReplayNotes;

typedef struct {
    Profile *profile;
    Binaries *binaries;
    Weights *weights;
    RecordedKernel *kernel;
    GeneratedCode *generated;
    PerfFrames *frames;
    Tasks tasks;
    GQueue exits;
    int64_t now_ns; /* 0 until a record has a time */
    ReplayNotes notes;
} Replay;

/* The header has all its events. */
Replay *replay_new(Profile *profile, const PerfHeader *header, const Origin *origin);
void replay_free(Replay *replay);

/* Returns what is wrong with a damaged record, or NULL. */
const char *replay_take(Replay *replay, const FileRecord *record, const PerfFields *fields);

/* Before each batch is taken. */
void replay_settle(Replay *replay, bool last);
