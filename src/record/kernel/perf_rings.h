/* The kernel's ring buffers, one for each CPU, read as a single stream in order of time. */
#pragma once

#include "record/kernel/perf_event.h"
#include "unwind/cursor.h"

typedef struct PerfRings PerfRings;

/* Every event that writes to the rings must have these, and sample_id_all. */
#define PERF_RINGS_SAMPLE_TYPE                                                                     \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_STREAM_ID)

/* A sample starts with its event's id, its instruction's address and this; any other record ends
 * with this and the id. */
typedef struct {
    int32_t pid;
    int32_t tid;
    uint64_t time_ns;
    uint64_t stream_id;
} PerfStamp;

typedef struct {
    const struct perf_event_header *header; /* the rest of the record follows it */
    PerfStamp stamp;   /* with the time as this process's CLOCK_MONOTONIC has it */
    uint64_t event_id; /* of the event that was opened, not of an inherited copy */
    int cpu;
    bool is_spare; /* its ring is */
} PerfRecord;

/* Of a sample: the address of its instruction, and what follows its stamp. */
uint64_t perf_sample_address(const PerfRecord *sample);
Cursor perf_sample_body(const PerfRecord *sample);

typedef void PerfRecordHandler(void *context, const PerfRecord *record);

/* As large as the limit on locked memory allows, up to what is useful. */
PerfRings *perf_rings_new(GError **error);
void perf_rings_free(PerfRings *rings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PerfRings, perf_rings_free)

int perf_rings_cpus(const PerfRings *rings);
size_t perf_rings_size(const PerfRings *rings);
size_t perf_rings_wanted_size(void);

/* Sends the records of an event that is bound to `cpu` into that CPU's ring. */
bool perf_rings_connect(PerfRings *rings, int event, int cpu);

/* Adds rings for events that may overflow without costing the others anything: their samples join
 * the stream, and their other records, losses too, are dropped. Where locked memory is short, these
 * rings give up half of theirs. Only before anything is connected. NULL if none are to be had.
 * They are up to `factor`, a power of two, times the usual size. A second call gives the same. */
PerfRings *perf_rings_add_spare(PerfRings *rings, size_t factor);

/* Finds every record from before `horizon_ns`, which must not lie in the future. Whatever caused
 * one of them, on any CPU, is then among them. */
void perf_rings_collect(PerfRings *rings, int64_t horizon_ns);

/* Hands over, in order, those up to `until_ns`. With the last of them the rings get their room
 * back. */
void perf_rings_deliver(PerfRings *rings, int64_t until_ns, PerfRecordHandler *handle,
                        void *context);

/* False if no record can have been lost since the last call, for no ring was half full. */
bool perf_rings_may_have_overflowed(PerfRings *rings);
