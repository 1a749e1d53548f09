/* Turns the agents' records into tasks and weighted stacks. */
#pragma once

#include "record/tasks.h"
#include "wire/channel.h"
#include "wire/preload.h"

typedef struct {
    Tasks *tasks;
    const WireShared *shared;
    int64_t period_ns;
    uint32_t own_namespace;
    int64_t now_ns; /* of the drain under way, and of the one before */
    int64_t before_ns;
    GHashTable *modules; /* by the agents' identity for them */
    GArray *new_threads; /* TaskId: those that await a pacer */
    uint64_t unsampled_programs[PRELOAD_OBSTACLE_COUNT];
} AgentRecords;

void agent_records_init(AgentRecords *records, Tasks *tasks, const WireShared *shared,
                        int64_t period_ns);
void agent_records_deinit(AgentRecords *records);

/* A WireRecordHandler whose context is an AgentRecords. */
void agent_records_take(void *context, WireHeader *record, size_t size);

/* Warns that the program at `path` runs without the agent. */
void agent_records_note_obstacle(AgentRecords *records, PreloadObstacle obstacle, const char *path);
