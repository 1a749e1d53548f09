/* A thread's share of the sums: its stacks, its sites, and its part in finding the peak. */
#pragma once

#include <float.h>

#include "agent/heap/proofs.h"
#include "agent/heap/room.h"
#include "agent/heap/sampling.h"
#include "agent/trail.h"

/* From a stack to a callee's, or to a site. */
typedef struct {
    uint64_t label; /* a CodeLocation, or the site's kind in a form that none has */
    WireHeapRef from;
    WireHeapRef to;
} Edge;

typedef struct Ledger {
    Proofs proofs;
    struct Ledger *older;
    _Atomic bool is_taken;

    WireHeapRef ref;
    WireHeapLedger *sums;
    WireHeapRef node_chunk; /* those being filled */
    WireHeapRef site_chunk;
    Edge *edges;
    size_t edge_count;
    size_t edge_capacity;
    Trail trail;
} Ledger;

/* Starts with no ledgers, also in a child. */
void ledgers_begin(void);

/* One that no other thread is using, `preferred` if possible; NULL if there is no room. */
Ledger *ledger_take(Ledger *preferred);
void ledger_give_back(Ledger *ledger);

/* Makes the site if need be. It and ledger_node fail with WIRE_HEAP_NOWHERE, also if given that. */
WireHeapRef ledger_site(Ledger *ledger, WireHeapRef origin, WireHeapKind kind);

/* The rare parts of what follows. */
WireHeapRef ledger_add_node(Ledger *ledger, WireHeapRef parent, CodeLocation location);
void ledger_transfer_excess(Ledger *ledger, int64_t pending);
void ledger_raise_peak(WireHeapBook *book, int64_t level);

HOT int64_t peek(const _Atomic int64_t *value)
{
    return atomic_load_explicit(value, memory_order_relaxed);
}

HOT void poke(_Atomic int64_t *value, int64_t new_value)
{
    atomic_store_explicit(value, new_value, memory_order_relaxed);
}

/* The edge, or else the empty slot where it belongs. */
HOT Edge *ledger_find_edge(const Ledger *ledger, WireHeapRef from, uint64_t label)
{
    uint64_t hash = (label + from * 0xd6e8feb86659fd93ULL) * GOLDEN_RATIO;
    for (size_t at = hash >> 32;; at++) {
        Edge *edge = &ledger->edges[at & (ledger->edge_capacity - 1)];
        if ((edge->label == label && edge->from == from) || !edge->to)
            return edge;
    }
}

/* A new stack's nodes are made one after another, so most follow their parent and need no edge.
 * That keeps the table small, and a deep stack in few cache lines. */
HOT WireHeapRef ledger_node(void *tree, WireHeapRef parent, CodeLocation location)
{
    Ledger *ledger = tree;
    if (parent > WIRE_HEAP_TRUNCATED && (parent + 1) % WIRE_HEAP_CHUNK_UNITS != 0) {
        const WireHeapNode *next = room_at(parent + 1);
        if (next->location == location && next->parent == parent)
            return parent + 1;
    }
    return ledger_find_edge(ledger, parent, location)->to
               ?: ledger_add_node(ledger, parent, location);
}

HOT WireHeapRef ledger_stack(Ledger *ledger, const Caller *caller)
{
    return trail_node(&ledger->trail, caller, ledger_node, ledger);
}

/* For a stack that no proof holds for. */
HOT WireHeapRef ledger_block_site(Ledger *ledger, const Caller *caller)
{
    WireHeapRef node = ledger_stack(ledger, caller);
    const WireHeapNode *known = node > WIRE_HEAP_TRUNCATED ? room_at(node) : NULL;
    if (!known || !known->block_site)
        return ledger_site(ledger, node, WIRE_HEAP_BLOCKS);
    proofs_learn(&ledger->proofs, &ledger->trail, caller, known->block_site);
    return known->block_site;
}

HOT void ledger_change(Ledger *ledger, WireHeapSite *site, int64_t blocks, int64_t bytes,
                       bool is_growth)
{
    WireHeapBook *book = process.book;
    int64_t peak = peek(&book->peak_bytes);
    if (RARELY(site->peak_seen != peak)) {
        site->bytes_at_peak_seen = site->live_bytes;
        site->peak_seen = peak;
    }
    site->live_blocks += blocks;
    site->live_bytes += bytes;

    int64_t pending = peek(&ledger->sums->pending_bytes) + bytes;
    int64_t slack = peek(&book->slack_bytes);
    if (RARELY(is_growth ? pending > slack : pending < -slack)) {
        ledger_transfer_excess(ledger, pending);
        return;
    }
    poke(&ledger->sums->pending_bytes, pending);
    if (is_growth && USUALLY(peek(&book->writers) == 1) &&
        RARELY(peek(&book->level_bytes) + pending > peak))
        ledger_raise_peak(book, peek(&book->level_bytes) + pending);
}

/* Read off an exponent, since `bsr` is slow on AMD's processors. The conversion is exact, and so
 * sets none of the program's floating-point flags. */
HOT uint64_t bits_in_size(uint64_t size)
{
    union {
        double number;
        uint64_t bits;
    } odd = {(double)(int64_t)(2 * size + 1)};
    return (odd.bits >> (DBL_MANT_DIG - 1)) - (DBL_MAX_EXP - 1);
}

/* The site is this ledger's, as it is for the next. */
HOT void ledger_add(Ledger *ledger, WireHeapSite *site, uint64_t size, Weight weight)
{
    site->allocations += weight.blocks;
    site->allocated_bytes += weight.bytes;
    __auto_type bucket = &ledger->sums->sizes[bits_in_size(size)];
    bucket->allocations += weight.blocks;
    bucket->bytes += weight.bytes;
    ledger_change(ledger, site, weight.blocks, weight.bytes, true);
}

HOT void ledger_subtract_own(Ledger *ledger, WireHeapSite *site, Weight weight, bool is_short_lived)
{
    site->short_lived += is_short_lived ? weight.blocks : 0;
    ledger_change(ledger, site, -weight.blocks, -weight.bytes, false);
}

HOT bool ledger_owns(const Ledger *ledger, WireHeapRef site)
{
    WireHeapRef chunk = wire_heap_chunk_of(site);
    return USUALLY(chunk == ledger->site_chunk) ||
           ((const WireHeapChunk *)room_at(chunk))->ledger == ledger->ref;
}

/* The site may be any ledger's. */
HOT void ledger_subtract(Ledger *ledger, WireHeapRef ref, Weight weight, bool is_short_lived)
{
    if (!ledger_owns(ledger, ref))
        ref = ledger_site(ledger, ref, WIRE_HEAP_FOREIGN);
    if (ref)
        ledger_subtract_own(ledger, room_at(ref), weight, is_short_lived);
    else
        process.book->untracked++;
}
