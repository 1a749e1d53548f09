/* What a program said of itself, through libdwell or ITT. Lengths are elapsed time, less pauses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The name of a region for which its thread had no room left, or that was given none. */
#define STORE_OTHER_REGIONS "[other]"
#define STORE_UNNAMED_REGION "[unnamed]"

#define STORE_STAY_TICK_NS 1000 /* a stay begins and ends on one, as the timeline's entries do */

/* The numbers are part of the format. Only the first kind has children, or stays. */
typedef enum {
    STORE_REGION_NESTED,    /* begun and ended by one thread, within its parent */
    STORE_REGION_FRAME,     /* a root: instances may overlap, and belong to the ending thread */
    STORE_REGION_MARK,      /* an instant, within its parent */
    STORE_REGION_COUNTER,   /* a root: its value was set, for the whole process */
    STORE_REGION_STRAY_END, /* a root with an empty name: an end that had no beginning */
    STORE_REGION_KINDS,
} StoreRegionKind;

/* A node of the tree that all threads share. Recursion gives a name several on one path.
 * A parent's id is lower than its children's. */
typedef struct {
    uint32_t id;
    uint32_t parent_id;
    StoreRegionKind kind;
    const char *name;
} StoreRegion;

/* Instances of from_ns <= length < to_ns. It is at most 1 ns or 1/64 of `from_ns` wide. */
typedef struct {
    int64_t from_ns;
    int64_t to_ns;
    int64_t count;
} StoreRegionBucket;

/* What one thread did with one region so far. Written, it replaces the row with its id. Rows that
 * agree in region and thread add up. */
typedef struct {
    uint32_t id;
    uint32_t region_id;
    uint32_t thread_id;
    int64_t count;      /* of instances that ended, of marks, or of values */
    int64_t dropped;    /* those of them that have no StoreRegionSpan */
    int64_t unfinished; /* open when the thread or the recording ended, or open at present */
    int64_t unfinished_ns;
    int64_t total_ns; /* with unfinished_ns, as is the next */
    int64_t self_ns;
    int64_t least_ns; /* these two and the histogram are of those that ended */
    int64_t most_ns;
    int64_t last_ns; /* a counter's: when it got `last_value`. All values are finite. */
    double last_value, least_value, most_value, mean_value;
    const void *histogram; /* as region_buckets_pack makes it */
    size_t histogram_size;
} StoreRegionTotal;

/* One instance, mark or value; the last two have no length. Of frequent ones only some are kept,
 * so a span's parent may have none. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t thread_id;
    uint32_t region_id;
    union {
        double value;
        uint64_t value_bits;
    };
} StoreRegionSpan;

/* Whatever the result has of this thread with start_ns <= time < end_ns (an entry of the timeline,
 * a counter's sample, the start of a wait) happened with this region innermost. It says nothing of
 * the moments between those. A thread's stays do not overlap; what is in none was in no region. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t thread_id;
    uint32_t region_id;
} StoreRegionStay;
