/* A thread's share of the sums: its stacks, its sites, and its part in finding the peak. */
#pragma once

#include "agent/heap/room.h"
#include "agent/heap/sampling.h"
#include "agent/walker.h"

typedef struct Edge Edge;
typedef struct TrailStep TrailStep;
typedef struct TrailCheck TrailCheck;
typedef struct NewFrame NewFrame;

typedef struct Ledger {
    Walker walker;
    struct Ledger *older;
    _Atomic bool is_taken;

    WireHeapRef ref;
    WireHeapLedger *sums;
    WireHeapRef node_chunk; /* those being filled */
    WireHeapRef site_chunk;
    Edge *edges;
    size_t edge_count;
    size_t edge_capacity;

    /* The rest is for stacks.c. */
    TrailStep *trail;
    TrailCheck *checks;
    NewFrame *new_frames;
    size_t trail_depth;
    size_t trail_capacity;
    uint32_t trail_generation;
} Ledger;

/* Starts with no ledgers, also in a child. */
void ledgers_begin(void);

/* One that no other thread is using, `preferred` if possible; NULL if there is no room. */
Ledger *ledger_take(Ledger *preferred);
void ledger_give_back(Ledger *ledger);

/* These two make what they do not find, or fail with WIRE_HEAP_NOWHERE, also if given that. */
WireHeapRef ledger_node(Ledger *ledger, WireHeapRef parent, CodeLocation location);
WireHeapRef ledger_site(Ledger *ledger, WireHeapRef origin, WireHeapKind kind);

/* `site` is this ledger's. */
void ledger_add(Ledger *ledger, WireHeapRef site, uint64_t size, Weight weight);

/* `site` may be any ledger's. */
void ledger_subtract(Ledger *ledger, WireHeapRef site, Weight weight, bool is_short_lived);
