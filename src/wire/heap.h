/* The heap's sums. They lie in pools of shared memory that the recorder owns, so they outlast a
 * process that is killed. A process takes chunks from the pools, and lists them in its book. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "arch/arch.h"
#include "wire/records.h"

enum {
    WIRE_HEAP_POOLS = 8,
    WIRE_HEAP_OFFSET_BITS = 29,
    WIRE_HEAP_UNIT = 16,
    WIRE_HEAP_CHUNK_SIZE = ARCH_LARGEST_PAGE > 16 << 10 ? ARCH_LARGEST_PAGE : 16 << 10,
    WIRE_HEAP_CHUNK_UNITS = WIRE_HEAP_CHUNK_SIZE / WIRE_HEAP_UNIT,
    WIRE_HEAP_SIZE_BITS = 48,
    WIRE_HEAP_BUCKETS = WIRE_HEAP_SIZE_BITS + 1, /* by the number of bits in the size */
    WIRE_HEAP_ONE = 1 << 16, /* in a count of blocks, since a sample stands for a fraction */
};

/* A pool's number, then an offset in units. A pool's first chunk holds only the channel's cookie,
 * which leaves the lowest values free to mean something else. */
typedef uint32_t WireHeapRef;

enum {
    WIRE_HEAP_NOWHERE = WIRE_NODE_NONE,
    WIRE_HEAP_ROOT = WIRE_NODE_ROOT,
    WIRE_HEAP_TRUNCATED = WIRE_NODE_TRUNCATED,
};

static inline uint32_t wire_heap_pool(WireHeapRef ref)
{
    return ref >> WIRE_HEAP_OFFSET_BITS;
}

static inline uint64_t wire_heap_offset(WireHeapRef ref)
{
    return (uint64_t)(ref & ((1U << WIRE_HEAP_OFFSET_BITS) - 1)) * WIRE_HEAP_UNIT;
}

static inline WireHeapRef wire_heap_chunk_of(WireHeapRef ref)
{
    return ref & -WIRE_HEAP_CHUNK_UNITS;
}

/* Part of the memory that the recorder shares with all agents. */
typedef struct {
    _Alignas(64) int64_t sample_bytes; /* 0 to see every block */
    _Atomic int64_t now_ns;            /* as of the recorder's last look */
    _Atomic bool is_paused;            /* until --delay is over, and once the recording is */
    _Alignas(64) _Atomic uint32_t unrecorded_processes;
    _Atomic uint32_t
        unannounced_children; /* that allocated, and were made without fork's handlers */
    struct {
        int32_t segment; /* each is larger than the last, and is attached only when needed */
        uint32_t chunks;
        _Atomic uint32_t taken;
    } pools[WIRE_HEAP_POOLS];
} WireHeapShared;

typedef enum {
    WIRE_HEAP_BOOK,
    WIRE_HEAP_LEDGER,
    WIRE_HEAP_NODES,
    WIRE_HEAP_SITES,
} WireHeapContent;

/* Starts every chunk. */
typedef struct {
    _Alignas(64) WireHeapRef older;
    uint32_t content;
    WireHeapRef ledger;     /* the only one that writes these nodes or sites */
    _Atomic uint32_t count; /* of them */
} WireHeapChunk;

/* A stack. */
typedef struct {
    uint64_t location; /* a CodeLocation, whose module id indexes the module table */
    WireHeapRef parent;
    WireHeapRef block_site; /* if it has one */
} WireHeapNode;

typedef enum {
    WIRE_HEAP_BLOCKS,
    WIRE_HEAP_MAPPINGS,
    WIRE_HEAP_FOREIGN, /* what this ledger freed of another's site: its sums are negative */
} WireHeapKind;

typedef struct {
    WireHeapRef origin; /* the stack, or the other ledger's site */
    uint32_t kind;
    int64_t allocations;
    int64_t allocated_bytes;
    int64_t short_lived;
    int64_t live_blocks;
    int64_t live_bytes;
    /* A new peak touches no site. Each notes what it held before it next changes. */
    int64_t peak_seen;
    int64_t bytes_at_peak_seen;
} WireHeapSite;

/* One thread at a time writes a ledger and its sites, and so needs no lock. */
typedef struct {
    WireHeapChunk chunk;
    _Atomic int64_t pending_bytes; /* not yet in the book's level */
    struct {
        int64_t allocations;
        int64_t bytes;
    } sizes[WIRE_HEAP_BUCKETS];
} WireHeapLedger;

/* A process. Each group of fields has a cache line, since they change at different rates. */
typedef struct {
    WireHeapChunk chunk;

    _Atomic int64_t peak_bytes;
    _Atomic int64_t slack_bytes; /* how much a ledger may have pending */
    _Atomic int64_t writers;     /* ledgers in use */

    _Alignas(64) _Atomic int64_t level_bytes;
    _Atomic int64_t ceiling_bytes; /* the level with several writers was never above this */
    _Atomic uint64_t transfers;    /* of pending bytes, while there were several */

    _Alignas(64) _Atomic int64_t peak_ns;
    _Atomic int64_t timed_peak_bytes;
    _Atomic int64_t peak_mapping_bytes;
    _Atomic int64_t mapping_bytes;
    _Atomic int64_t own_bytes; /* resident in the process, but Dwell's */
    _Atomic int64_t untracked;
    _Atomic WireHeapRef newest_chunk;

    _Atomic int64_t peak_resident_bytes; /* 0 unless it was read at exit */
    _Atomic bool has_exited;
    _Atomic bool has_tried_exec;
    _Atomic bool was_interrupted; /* in a hook, so that other calls went unseen */
} WireHeapBook;

enum {
    WIRE_HEAP_OPENED = WIRE_FAMILY_HEAP,
};

typedef struct {
    WireHeader header;
    WireHeapRef book;
    uint32_t allocator_is_linked_in;
    uint64_t allocator; /* CodeLocations: of malloc, and of the agent */
    uint64_t agent;
} WireHeapOpened;

_Static_assert(sizeof(WireHeapNode) == WIRE_HEAP_UNIT && sizeof(WireHeapSite) == 64 &&
                   sizeof(WireHeapChunk) == 64,
               "items fill a chunk, and a site is one cache line");
