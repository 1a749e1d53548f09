/* Puts records in the order of their times, in bounded memory.
 *
 * perf copies out one CPU's ring after another, and marks the end of each round. No record is older
 * than the newest of the round before the last. Where there are no marks, or the rounds are huge,
 * the oldest records are let go when the room is full. */
#pragma once

#include "import/perf/fields.h"

typedef struct PerfOrder PerfOrder;

typedef struct {
    FileRecord record;
    PerfFields fields;
    uint64_t number; /* keeps the order of those with one time */
    uint8_t bytes[];
} HeldRecord;

PerfOrder *perf_order_new(void);
void perf_order_free(PerfOrder *order);

/* Keeps a copy. */
void perf_order_add(PerfOrder *order, const FileRecord *record, const PerfFields *fields);

void perf_order_end_round(PerfOrder *order);
void perf_order_end_input(PerfOrder *order);
bool perf_order_is_full(const PerfOrder *order);

/* The oldest record, if it is due; else NULL. The caller frees it. */
HeldRecord *perf_order_take(PerfOrder *order);
