/* What -a calls adds to a result. Counts are each process's, summed over its threads and its life.
 * A `callee_id` is the location of a function's first instruction, whose outermost frame names it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The stand-in that is the leaf of a sample taken in Dwell's counting or timing code. */
#define STORE_PROBE "[dwell probe]"

/* Calls from one place to one function. Written, it adds to what is there. */
typedef struct {
    uint32_t process_id;
    /* The location of the call, as in a stack; 0 if unknown. After a tail call, it is the call that
     * the callee will return to. */
    uint32_t caller_id;
    uint32_t callee_id;
    int64_t calls;
} StoreCall;

/* How much of a module was patched. Written, it replaces the module's row. A module without one is
 * counted only where a patched module calls into it. */
typedef struct {
    uint32_t module_id;
    int64_t functions;
    int64_t patched;
    const char *problem; /* why none of it could be, or NULL */
} StoreCoverage;

/* A function whose calls are not known, rather than zero. Written, it replaces its row. */
typedef struct {
    uint32_t callee_id;
    const char *reason; /* a phrase, such as "another function jumps into its first bytes" */
} StoreUncounted;

/* The timed calls of one function, less the probe's cost. Written, it replaces its row. */
typedef struct {
    uint32_t callee_id;
    int64_t calls;     /* that returned, and so have a time */
    int64_t abandoned; /* left by an exception or longjmp, or still running at the end */
    int64_t untimed;   /* that the probe had no room for */
    int64_t total_ns;
    int64_t least_ns;
    int64_t most_ns;
    int64_t probe_ns; /* what was taken off each */
} StoreTiming;

/* Its timed calls of from_ns <= length < to_ns. A function's buckets do not overlap, and each is at
 * most 1 ns or a sixteenth of `from_ns` wide. Written, it adds to what is there. */
typedef struct {
    uint32_t callee_id;
    int64_t from_ns;
    int64_t to_ns;
    int64_t calls;
} StoreTimingBucket;

/* One timed call. Where there are many, only some are kept. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t thread_id;
    uint32_t callee_id;
} StoreCallSpan;
