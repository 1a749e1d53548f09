/* Waits summed over threads, by whatever a view tells its rows apart by. */
#pragma once

#include "analysis/waits/waiting.h"

typedef struct {
    uint64_t parts[4];
} WaitKey;

typedef struct {
    WaitKey key;
    ResultWaitTotal total; /* its ids are those of the heaviest part */
    int64_t heaviest_ns;
    int64_t threads;
    uint32_t last_thread_id;
    bool idle;
    bool has_other_objects; /* than that of `total` */
} WaitGroup;

/* False to leave the waits out. */
typedef bool WaitKeyMaker(const Result *result, const ResultWaitTotal *total, WaitKey *key);

/* The WaitGroups of the WaitSums in `waits`, heaviest first. Idle waits group apart, and come last.
 */
GArray *wait_groups_new(const Result *result, const GArray *waits, WaitKeyMaker *make_key);
