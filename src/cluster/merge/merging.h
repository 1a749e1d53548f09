/* A merge in progress, for the files that carry it out. */
#pragma once

#include "cluster/merge/merge.h"
#include "cluster/merge/part.h"
#include "store/format.h"
#include "store/writer.h"

struct Merge {
    const MergeOptions *options;
    MergePart *parts; /* at least one */
    size_t count;
    StoreWriter *writer;
    StoreRun run;
    GStringChunk *text;
    uint32_t last_module_id, last_location_id, last_stack_id;
    GHashTable *stand_ins; /* the ids of their stacks, by name */
};

#define FOR_EACH_PART(part, merge)                                                                 \
    for (MergePart *part = (merge)->parts; part < (merge)->parts + (merge)->count; part++)

/* The context of a visitor that copies a part's timed rows. */
typedef struct {
    StoreWriter *writer;
    const MergePart *part;
} Copy;

static inline uint32_t merged_id(uint32_t base, uint32_t index)
{
    return index ? base + index : 0;
}

static inline int64_t merged_sum(int64_t one, int64_t other)
{
    return MIN(one + other, STORE_LARGEST_AMOUNT);
}

/* STORE_UNKNOWN stays what it is. */
static inline int64_t merged_time(const MergePart *part, int64_t time_ns)
{
    return time_ns < 0 ? STORE_UNKNOWN : store_tame(part_time(part, store_tame(time_ns)));
}

/* A recorder that is still at work writes timed rows beyond the totals that were loaded. */
static inline int64_t part_horizon(const MergePart *part)
{
    const StoreRun *run = &part->result->run;
    return run->finished == 1 || run->elapsed_ns < 0 ? INT64_MAX : run->elapsed_ns + 1;
}

static inline int64_t part_end(const MergePart *part)
{
    return merged_time(part, MAX(part->result->run.elapsed_ns, 0));
}

/* In this order, since each may need the ids that an earlier one gives. */
void merge_facts(Merge *merge);
bool merge_code(Merge *merge, GError **error);
bool merge_threads(Merge *merge, GError **error);
bool merge_waits_and_io(Merge *merge, GError **error);
bool merge_concurrency(Merge *merge, GError **error);
bool merge_calls(Merge *merge, GError **error);
bool merge_heaps(Merge *merge, GError **error);
bool merge_counters(Merge *merge, GError **error);
bool merge_regions(Merge *merge, GError **error);
bool merge_ranks(Merge *merge, GError **error);
