/* Turns the agents' records into weighted stacks, waits and I/O. */
#pragma once

#include "record/kernel/kernel_records.h"
#include "wire/channel.h"
#include "wire/preload.h"

typedef struct {
    Tasks *tasks;
    KernelRecords *kernel; /* NULL if the agent alone tells of tasks and their CPU time */
    const WireShared *shared;
    uint32_t duties;
    int64_t period_ns;
    uint32_t own_namespace;
    int64_t time_ns;     /* of the record that is being taken */
    GHashTable *modules; /* by the agents' identity for them */
    GHashTable *aliases; /* with `kernel`: our tid for a thread of another PID namespace */
    GArray *new_threads; /* TaskId: those that await a pacer */
    uint64_t unsampled_programs[PRELOAD_OBSTACLE_COUNT];
    bool calls_for_ptrace;
} AgentRecords;

void agent_records_init(AgentRecords *records, Tasks *tasks, KernelRecords *kernel,
                        const WireShared *shared, uint32_t duties, int64_t period_ns);
void agent_records_deinit(AgentRecords *records);

/* `record` is as a WireRecordHandler gets it. `time_ns` is when it is believed to have been sent.
 * One of a Collector's family goes to that. */
void agent_records_take(AgentRecords *records, const GPtrArray *collectors, WireHeader *record,
                        size_t size, int64_t time_ns);

/* Warns that the program at `path` runs without the agent. */
void agent_records_note_obstacle(AgentRecords *records, PreloadObstacle obstacle, const char *path);

/* For the files that deal with each family of records. */

/* An id that the sender of `header` uses, as the tasks know it. */
TaskId agent_records_task_id(const AgentRecords *records, const WireHeader *header, pid_t id);

CodeLocation agent_records_location(const AgentRecords *records, CodeLocation location);

/* A FrameReader's `intern`, whose context is an AgentRecords. */
uint32_t agent_records_stack(void *context, Thread *thread, CodeLocation *frames, size_t count,
                             uint32_t unwind_end);
