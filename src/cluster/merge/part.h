/* One node's result, on its way into the merged one. */
#pragma once

#include "store/reader.h"

/* From a part's times to the merged result's. It never runs backwards. */
typedef struct {
    int64_t shift_ns; /* where the part's time 0 falls; not negative, and 0 for the earliest */
    int64_t drift_ppb;
} PartClock;

typedef struct Merge Merge;

typedef struct {
    Result *result;
    PartClock clock;
    StoreNode node; /* its row in the merged result */
    /* What to add to an index of `result`, other than 0, for the id in the merged result. */
    uint32_t process_base;
    uint32_t thread_base;
    uint32_t site_base;
    /* By its own indexes. What nodes share becomes one, but no two rows of one part do. */
    uint32_t *module_ids;
    uint32_t *location_ids;
    uint32_t *stack_ids;
    uint32_t *object_ids;
    Merge *merge;
} MergePart;

/* The merged result's stack for a stand-in such as STORE_NOT_SAMPLED, which is made if it is new.
 * `name` is a literal. */
uint32_t part_stand_in(const MergePart *part, const char *name);

static inline int64_t part_time(const MergePart *part, int64_t time_ns)
{
    return part->clock.shift_ns + time_ns -
           (int64_t)((double)time_ns * (double)part->clock.drift_ppb / 1e9);
}

/* How far two parts' clocks may still be apart, or STORE_UNKNOWN. */
static inline int64_t part_clock_doubt_ns(const MergePart *one, const MergePart *other)
{
    int64_t own_ns = one->node.clock_error_ns, its_ns = other->node.clock_error_ns;
    if (one == other)
        return 0;
    return own_ns == STORE_UNKNOWN || its_ns == STORE_UNKNOWN ? STORE_UNKNOWN : own_ns + its_ns;
}
