/* What libdwell shares with a recorder. Programs sum their regions here, so totals are exact at any
 * rate and outlive a killed process.
 *
 * Programs keep the library that they were linked with. So the door never changes, and neither
 * does a version of the area: a new one gets the next number, and recorders offer both. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REGION_DOOR_MAGIC UINT64_C(0x726f6f446c6c7744) /* "DwllDoor" */

enum {
    REGION_VERSION = 1,
    REGION_VERSION_LIMIT = 16,
    REGION_PID_LIMIT = 1 << 22, /* the kernel's own */
};

/* A System V segment with no key, which is known by its size among the user's own. */
typedef struct {
    _Atomic uint64_t magic; /* set last, and cleared when the recording ends */
    uint64_t pid_namespace;
    int64_t opened_ns;                          /* of two that would do, the newer is taken */
    int32_t areas[REGION_VERSION_LIMIT];        /* a segment for each version, or -1 */
    _Atomic uint32_t unknown_version_processes; /* those that found none for theirs */
    _Atomic uint32_t unattached_processes;      /* or could not attach it */
    _Atomic uint8_t pids[REGION_PID_LIMIT / 8]; /* a bit for each whose descendants are wanted */
} WireRegionDoor;

_Static_assert(sizeof(WireRegionDoor) == 524384, "the door's size is its name");

/* The rest is version 1. */

enum {
    REGION_THREAD_LIMIT = 4096,
    REGION_CELL_LIMIT = 1 << 18,
    REGION_TALLIES_PER_THREAD = 10000,
    REGION_NAME_SIZE = 256,
    REGION_THREAD_NAME_SIZE = 64,
    REGION_CHAINS = 1024,
    REGION_SHORTCUT_BITS = 8,

    REGION_BUCKET_BITS = 6,   /* an octave has 64 buckets */
    REGION_LONGEST_BITS = 47, /* 39 hours; longer ones share the last bucket */
    REGION_OCTAVES = REGION_LONGEST_BITS - REGION_BUCKET_BITS + 1,

    /* A tally may have an event for each `event_interval_ns`, and save up for this long. */
    REGION_EVENT_CREDIT_NS = 2000000000,
};

/* The first five are StoreRegionKinds. */
typedef enum {
    REGION_NESTED,
    REGION_FRAME,
    REGION_MARK,
    REGION_COUNTER,
    REGION_STRAY_END,
    REGION_PAUSE, /* these two are only events */
    REGION_RESUME,
} RegionKind;

/* A node of one thread's tree. A path is open at most once, so the tree is also the stack. */
typedef struct {
    uint32_t parent; /* a cell, as are all links; 0 for none */
    uint16_t kind;
    _Atomic uint16_t is_open;
    uint64_t start_tick; /* or a counter's last */
    _Atomic uint64_t start_reading;
    _Atomic uint64_t count;
    _Atomic uint64_t total_ns;
    union {
        struct {
            uint64_t least_ns, most_ns;
        };
        struct {
            double least_value, most_value;
        };
    };
    uint64_t event_due_tick;
    union {
        int64_t stopped_ns; /* the debugger's count at the start */
        double last_value;
    };
    double value_sum;
    uint32_t next_in_chain;
    _Atomic uint32_t next_made; /* the thread's tallies in order, and so parents first */
    _Atomic uint32_t octaves[REGION_OCTAVES];
    char name[REGION_NAME_SIZE]; /* it has no terminator if it was cut */
} WireRegionTally;

/* Cells are zero when they are taken. */
typedef union {
    WireRegionTally tally;
    _Atomic uint64_t buckets[1 << REGION_BUCKET_BITS];
    _Atomic uint32_t next_free;
} WireRegionCell;

_Static_assert(sizeof(WireRegionCell) == 512, "version 1 is fixed");

/* A stay: the time between two changes of a thread's innermost region. Or an event: an instance,
 * a mark, a counter's value, a pause. */
typedef struct {
    union {
        uint64_t start_tick;
        double value;
    };
    uint64_t end_tick;
    uint32_t tally;
    uint32_t kind;
} WireRegionEntry;

typedef enum {
    REGION_THREAD_FREE,
    REGION_THREAD_CLAIMED,
    REGION_THREAD_LIVE,
} RegionThreadState;

/* Only its thread writes it, through any copy of the library. The recorder zeroes and frees it. */
typedef struct {
    _Alignas(64) _Atomic uint32_t current; /* the innermost open tally */
    uint32_t untallied_depth;              /* open regions within it, for which there was no room */
    _Atomic uint64_t since_tick;           /* of the present stay */
    _Atomic uint64_t stays_written;        /* the ring is overwritten */
    _Atomic uint64_t events_written;       /* this one is not */
    _Atomic uint64_t events_read;
    int32_t pid, tid;
    uint64_t image; /* it differs after exec */
    uint64_t joined_tick;
    _Atomic uint32_t first_made;
    uint32_t last_made;
    uint32_t tallies_made;
    _Atomic uint32_t namings; /* how often the program gave it a name; else that is the kernel's */
    char name[REGION_THREAD_NAME_SIZE];
    uint32_t shortcuts[1 << REGION_SHORTCUT_BITS]; /* by the address of a name */
    uint32_t chains[REGION_CHAINS];                /* by its text */
} WireRegionThread;

/* A process's watch runs with the ticks, except while something stops it. Above these bits is its
 * reading if it is stopped, and else the ticks that it has missed. 0 until the process joins. */
enum {
    REGION_WATCH_IN_USE = 1,
    REGION_WATCH_PAUSED = 2, /* by the program */
    REGION_WATCH_HELD = 4,   /* by the recorder */
    REGION_WATCH_STOPPED = REGION_WATCH_PAUSED | REGION_WATCH_HELD,
    REGION_WATCH_BITS = 3,
};

typedef struct {
    uint32_t counts_cycles; /* a tick is the processor's; else a CLOCK_MONOTONIC nanosecond */
    uint32_t starts_paused;
    _Atomic uint64_t tick_scale; /* nanoseconds in 2^32 ticks; set before anyone is admitted */
    /* A sample holds a thread up for longer than this, so a shorter stay cannot have one. */
    uint64_t shortest_stay_ticks;
    _Atomic uint64_t event_interval_ns;
    uint32_t roomy_threads; /* the first so many have the longer rings */
    _Atomic uint32_t is_held;

    _Alignas(64) _Atomic uint32_t threads_used; /* those beyond were never claimed */
    _Atomic uint32_t cells_used;
    _Atomic uint64_t free_cells; /* the first, and above it a count of changes */
    _Atomic uint64_t untallied;  /* regions, marks and values for which there was no room */
    _Atomic uint8_t thread_states[REGION_THREAD_LIMIT];

    _Alignas(4096) _Atomic uint64_t watches[REGION_PID_LIMIT];
    WireRegionCell cells[REGION_CELL_LIMIT];
    WireRegionThread threads[REGION_THREAD_LIMIT];
    WireRegionEntry entries[];
} WireRegionArea;

_Static_assert(sizeof(WireRegionArea) == 189538304, "version 1 is fixed");

/* Where a thread's two rings are in `entries`. Their sizes are powers of two. */
typedef struct {
    size_t stays, stay_size;
    size_t events, event_size;
} RegionRings;

static inline RegionRings region_rings(size_t roomy_threads, size_t thread)
{
    const RegionRings roomy = {.stay_size = 1 << 16, .event_size = 1 << 14};
    const RegionRings narrow = {.stay_size = 1 << 9, .event_size = 1 << 8};
    size_t roomy_before = thread < roomy_threads ? thread : roomy_threads;
    RegionRings rings = thread < roomy_threads ? roomy : narrow;
    rings.stays = roomy_before * (roomy.stay_size + roomy.event_size) +
                  (thread - roomy_before) * (narrow.stay_size + narrow.event_size);
    rings.events = rings.stays + rings.stay_size;
    return rings;
}

static inline size_t region_area_size(size_t roomy_threads)
{
    return sizeof(WireRegionArea) +
           region_rings(roomy_threads, REGION_THREAD_LIMIT).stays * sizeof(WireRegionEntry);
}

typedef struct {
    uint64_t tick;
    uint64_t reading; /* of the process's watch */
} RegionMoment;

static inline uint64_t region_watch_read(uint64_t watch, uint64_t tick)
{
    uint64_t ticks = watch >> REGION_WATCH_BITS;
    return watch & REGION_WATCH_STOPPED ? ticks : tick - ticks;
}

/* The watch with `bit` set or cleared at `tick`. */
static inline uint64_t region_watch_turn(uint64_t watch, uint64_t bit, bool is_set, uint64_t tick)
{
    uint64_t reading = region_watch_read(watch, tick);
    uint64_t bits = (is_set ? watch | bit : watch & ~bit) & ((1 << REGION_WATCH_BITS) - 1);
    uint64_t missed = tick > reading ? tick - reading : 0;
    return (bits & REGION_WATCH_STOPPED ? reading : missed) << REGION_WATCH_BITS | bits;
}

/* CPUs' counters may differ by a little, so an end may seem to come before its start. */
static inline uint64_t region_length_ns(uint64_t from, uint64_t to, uint64_t tick_scale)
{
    return to > from ? (uint64_t)((unsigned __int128)(to - from) * tick_scale >> 32) : 0;
}

/* A bucket's number is its octave, and then REGION_BUCKET_BITS for its place there. */
static inline uint32_t region_bucket_of(uint64_t ns)
{
    ns = ns >> REGION_LONGEST_BITS ? (UINT64_C(1) << REGION_LONGEST_BITS) - 1 : ns;
    uint32_t shift = (63 ^ __builtin_clzll(ns | 1 << REGION_BUCKET_BITS)) - REGION_BUCKET_BITS;
    return (shift << REGION_BUCKET_BITS) + (uint32_t)(ns >> shift);
}

static inline int64_t region_bucket_start_ns(uint32_t bucket)
{
    uint32_t octave = bucket >> REGION_BUCKET_BITS;
    uint32_t shift = octave > 0 ? octave - 1 : 0;
    return (int64_t)(bucket - (shift << REGION_BUCKET_BITS)) << shift;
}

/* Gives back a cell that has been zeroed. */
static inline void region_cell_free(WireRegionArea *area, uint32_t cell)
{
    uint64_t list = area->free_cells;
    do
        area->cells[cell].next_free = (uint32_t)list;
    while (
        !atomic_compare_exchange_weak(&area->free_cells, &list, ((list >> 32) + 1) << 32 | cell));
}
