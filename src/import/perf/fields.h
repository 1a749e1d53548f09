/* Takes the kernel's records apart. Which fields one has is up to its event: see
 * perf_event_open(2). */
#pragma once

#include "import/perf/header.h"

/* What a record lacks is 0, or empty. The spans lie within the record. */
typedef struct {
    const FileEvent *event; /* NULL for a sample of no known event */
    int32_t pid, tid;
    int64_t time_ns;
    uint64_t ip;
    uint64_t period;
    Span readings; /* see perf_readings_next */
    Span chain;
    Span branches; /* from, to and flags for each */
    uint64_t register_abi;
    Span registers;
    Span stack; /* the part that was filled */
} PerfFields;

/* Returns false if the record is too short for them. */
bool perf_fields_read(const PerfHeader *header, const FileRecord *record, PerfFields *out);

/* One of a sample's user registers, by the kernel's number. */
bool perf_fields_register(const PerfFields *sample, unsigned number, uint64_t *value);

typedef struct {
    uint64_t id;
    uint64_t value; /* so far */
} PerfReading;

/* Takes the next off a cursor on a sample's `readings`. */
bool perf_readings_next(const FileEvent *event, Cursor *readings, PerfReading *out);
