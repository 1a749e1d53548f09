/* A ledger passes its changes on to the process's level only when they exceed the slack. A lone
 * writer knows the true level all the same, so its peak is exact. With several, each is unsure by
 * the others' slack, and the book keeps a ceiling above anything that the level may have been. */
#include "agent/heap/ledger.h"

#include "agent/hooks.h"

enum {
    FIRST_EDGE_CAPACITY = ARCH_SMALLEST_PAGE / sizeof(Edge),
    /* The slack doubles until transfers are rare. */
    FIRST_SLACK = 256,
    LARGEST_SLACK = 256 << 10,
    TRANSFERS_PER_DOUBLING = 1024,
    TIMED_GROWTH = 256, /* a peak that is higher by less than this part does not read the clock */
};

static Ledger *_Atomic newest;
static _Atomic int64_t idle_count;

static bool raise_to(_Atomic int64_t *value, int64_t new_value)
{
    for (int64_t old = peek(value); old < new_value;) {
        if (atomic_compare_exchange_weak(value, &old, new_value))
            return true;
    }
    return false;
}

void ledger_raise_peak(WireHeapBook *book, int64_t level)
{
    if (!raise_to(&book->peak_bytes, level))
        return;
    poke(&book->peak_mapping_bytes, peek(&book->mapping_bytes));
    if (level - level / TIMED_GROWTH > peek(&book->timed_peak_bytes)) {
        poke(&book->timed_peak_bytes, level);
        raise_to(&book->peak_ns, hook_now_ns());
    } else {
        raise_to(&book->peak_ns, peek(&agent.channel.shared->heap.now_ns));
    }
}

static void raise_ceiling(WireHeapBook *book, int64_t level)
{
    int64_t writers = peek(&book->writers);
    if (writers > 1)
        raise_to(&book->ceiling_bytes, level + writers * peek(&book->slack_bytes));
}

/* Returns the new level. */
static int64_t transfer(WireHeapBook *book, Ledger *ledger, int64_t pending)
{
    poke(&ledger->sums->pending_bytes, 0);
    int64_t level = atomic_fetch_add(&book->level_bytes, pending) + pending;
    raise_ceiling(book, level);
    return level;
}

void ledger_transfer_excess(Ledger *ledger, int64_t pending)
{
    WireHeapBook *book = process.book;
    int64_t slack = peek(&book->slack_bytes);
    if (peek(&book->writers) > 1 && slack < LARGEST_SLACK &&
        ++book->transfers % TRANSFERS_PER_DOUBLING == 0)
        raise_to(&book->slack_bytes, 2 * slack);
    ledger_raise_peak(book, transfer(book, ledger, pending));
}

static bool grow_edges(Ledger *ledger)
{
    size_t old_capacity = ledger->edge_capacity;
    size_t capacity = 2 * old_capacity ?: FIRST_EDGE_CAPACITY;
    Edge *old = ledger->edges;
    Edge *edges = room_map_table(capacity * sizeof *edges);
    if (!edges)
        return false;
    ledger->edges = edges;
    ledger->edge_capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i].to)
            *ledger_find_edge(ledger, old[i].from, old[i].label) = old[i];
    }
    room_unmap_table(old, old_capacity * sizeof *old);
    return true;
}

/* Appends a node or site to the chunk that is being filled. */
static WireHeapRef append(Ledger *ledger, WireHeapContent content, const void *item, size_t size)
{
    WireHeapRef *filling = content == WIRE_HEAP_NODES ? &ledger->node_chunk : &ledger->site_chunk;
    if (!*filling && !(*filling = room_add_chunk(content, ledger->ref)))
        return WIRE_HEAP_NOWHERE;
    WireHeapChunk *chunk = room_at(*filling);
    uint32_t count = chunk->count;
    size_t offset = sizeof *chunk + count * size;
    WireHeapRef ref = *filling + (WireHeapRef)(offset / WIRE_HEAP_UNIT);
    __builtin_memcpy(room_at(ref), item, size);
    atomic_store_explicit(&chunk->count, count + 1, memory_order_release);
    if (offset % ARCH_SMALLEST_PAGE == 0 && offset % arch_page_size() == 0)
        process.book->own_bytes += (int64_t)arch_page_size();
    if (offset + size >= WIRE_HEAP_CHUNK_SIZE)
        *filling = WIRE_HEAP_NOWHERE;
    return ref;
}

static bool has_room_for_edge(Ledger *ledger)
{
    return 2 * ledger->edge_count < ledger->edge_capacity || grow_edges(ledger);
}

static WireHeapRef add_edge(Ledger *ledger, Edge edge)
{
    *ledger_find_edge(ledger, edge.from, edge.label) = edge;
    ledger->edge_count += edge.to != WIRE_HEAP_NOWHERE;
    return edge.to;
}

WireHeapRef ledger_add_node(Ledger *ledger, WireHeapRef parent, CodeLocation location)
{
    if (!parent || !has_room_for_edge(ledger))
        return WIRE_HEAP_NOWHERE;
    WireHeapRef node =
        append(ledger, WIRE_HEAP_NODES, &(WireHeapNode){location, parent}, sizeof(WireHeapNode));
    return node == parent + 1 ? node : add_edge(ledger, (Edge){location, parent, node});
}

static WireHeapRef add_site(Ledger *ledger, WireHeapRef origin, WireHeapKind kind)
{
    return append(ledger, WIRE_HEAP_SITES, &(WireHeapSite){origin, kind}, sizeof(WireHeapSite));
}

WireHeapRef ledger_site(Ledger *ledger, WireHeapRef origin, WireHeapKind kind)
{
    if (kind == WIRE_HEAP_BLOCKS && origin > WIRE_HEAP_TRUNCATED) {
        WireHeapNode *node = room_at(origin);
        if (!node->block_site)
            node->block_site = add_site(ledger, origin, kind);
        return node->block_site;
    }
    uint64_t label = LOCATION_IN_MODULE | kind;
    WireHeapRef site = ledger_find_edge(ledger, origin, label)->to;
    if (site || !origin || !has_room_for_edge(ledger))
        return site;
    return add_edge(ledger, (Edge){label, origin, add_site(ledger, origin, kind)});
}

void ledgers_begin(void)
{
    newest = NULL;
    idle_count = 0;
    process.book->slack_bytes = FIRST_SLACK;
}

static Ledger *ledger_new(void)
{
    Ledger *ledger = pages_map(sizeof *ledger);
    if (!ledger)
        return NULL;
    if (grow_edges(ledger) && proofs_init(&ledger->proofs))
        ledger->ref = room_add_chunk(WIRE_HEAP_LEDGER, 0);
    if (!ledger->ref) {
        proofs_deinit(&ledger->proofs);
        room_unmap_table(ledger->edges, ledger->edge_capacity * sizeof(Edge));
        pages_unmap(ledger, sizeof *ledger);
        return NULL;
    }
    ledger->sums = room_at(ledger->ref);
    ledger->is_taken = true;
    ledger->older = newest;
    while (!atomic_compare_exchange_weak(&newest, &ledger->older, ledger))
        continue;
    return ledger;
}

static bool try_to_take(Ledger *ledger)
{
    if (ledger->is_taken || atomic_exchange(&ledger->is_taken, true))
        return false;
    idle_count--;
    return true;
}

static Ledger *take_idle(Ledger *preferred)
{
    if (preferred && try_to_take(preferred))
        return preferred;
    for (Ledger *ledger = newest; ledger && idle_count > 0; ledger = ledger->older) {
        if (try_to_take(ledger))
            return ledger;
    }
    return NULL;
}

Ledger *ledger_take(Ledger *preferred)
{
    Ledger *ledger = take_idle(preferred) ?: ledger_new();
    if (ledger) {
        process.book->writers++;
        raise_ceiling(process.book, process.book->level_bytes);
    }
    return ledger;
}

void ledger_give_back(Ledger *ledger)
{
    WireHeapBook *book = process.book;
    ledger_raise_peak(book, transfer(book, ledger, peek(&ledger->sums->pending_bytes)));
    book->writers--;
    idle_count++;
    ledger->is_taken = false;
}
