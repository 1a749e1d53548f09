#include "agent/heap/tracker.h"

#include "agent/heap/mappings.h"
#include "agent/threads.h"

enum {
    NESTED_CALL_LIMIT = 200,
};

AGENT_THREAD_LOCAL HeapThread heap_thread;

static bool has_begun; /* unlike `process`, every child inherits this */

void tracker_begin(WireHeapBook *book)
{
    process.sample_bytes = (uint64_t)agent.channel.shared->heap.sample_bytes;
    process.is_paused = &agent.channel.shared->heap.is_paused;
    heap_thread = (HeapThread){0};
    blocks_begin();
    mappings_begin();
    process.book = book;
    has_begun = true;
    ledgers_begin();
}

void tracker_end_thread(void)
{
    HeapThread *self = &heap_thread;
    self->has_ended = true;
    /* One that was cancelled in a hook may have left its ledger half changed. */
    self->last_borrowed = self->busy ? NULL : self->ledger;
    self->ledger = self->quick_ledger = NULL;
    if (self->last_borrowed && process.book)
        ledger_give_back(self->last_borrowed);
}

/* The C library's allocator never calls a hook. Others do, through that library, but not often. */
void tracker_miss(void)
{
    if (real.allocator_code.size != 0 && heap_thread.busy < NESTED_CALL_LIMIT)
        heap_thread.busy++;
    else if (tracker_is_recording())
        room_note_interruption();
}

/* A stuck table has been told of already, and is no lack of room. */
static void note_untracked(void)
{
    process.book->untracked += !process.book->was_interrupted;
}

/* Only a thread whose end will be told keeps it. */
__attribute__((noinline)) static Ledger *take_ledger(HeapThread *self)
{
    self->last_borrowed = ledger_take(self->last_borrowed);
    if (current_thread && !self->has_ended)
        self->ledger = self->last_borrowed;
    self->quick_ledger = blocks_have_cells() ? self->ledger : NULL;
    process.book->untracked += !self->last_borrowed;
    return self->last_borrowed;
}

HOT Ledger *open_ledger(void)
{
    return heap_thread.ledger ?: take_ledger(&heap_thread);
}

HOT void close_ledger(Ledger *ledger)
{
    if (!heap_thread.ledger)
        ledger_give_back(ledger);
}

HOT Weight weight_of(uint64_t size)
{
    return process.sample_bytes ? sampling_weight(size, process.sample_bytes)
                                : (Weight){WIRE_HEAP_ONE, (int64_t)size};
}

static void draw_distance(HeapThread *self)
{
    if (self->random == 0)
        self->random = (uint64_t)agent_clock_ns(CLOCK_MONOTONIC) * GOLDEN_RATIO ^ (uint64_t)self;
    self->bytes_to_skip = sampling_distance(&self->random, process.sample_bytes);
    self->has_drawn = true;
}

/* For a block that was not skipped, though perhaps only because no distance had been drawn. */
__attribute__((noinline)) static bool is_sampled(HeapThread *self, size_t size)
{
    self->latest = NULL;
    if (!self->has_drawn) {
        draw_distance(self);
        if (tracker_skips(size))
            return false;
    }
    draw_distance(self);
    return true;
}

static void note_latest(const void *address)
{
    heap_thread.latest = address;
    heap_thread.skip_after_latest = heap_thread.bytes_to_skip;
}

HOT bool take_latest(uint64_t address)
{
    if ((uint64_t)heap_thread.latest != address)
        return false;
    heap_thread.latest = NULL;
    return heap_thread.skip_after_latest == heap_thread.bytes_to_skip;
}

/* Its free went unseen. */
__attribute__((noinline)) static void drop_replaced(Ledger *ledger, Block block)
{
    ledger_subtract(ledger, block.site, weight_of(block_size(block)), false);
}

__attribute__((noinline)) static void note_unannounced_child(void)
{
    WireHeapShared *shared = &agent.channel.shared->heap;
    if (!shared->is_paused && !atomic_exchange(&process.is_known, true))
        shared->unannounced_children++;
}

void tracker_record_in(Ledger *ledger, const Proof *proof, const void *block, size_t size,
                       const Caller *caller)
{
    bool fits = ((uint64_t)block | size) >> WIRE_HEAP_SIZE_BITS == 0;
    proof = proof ?: proofs_search(&ledger->proofs, caller);
    WireHeapRef site = proof ? proof->site : ledger_block_site(ledger, caller);
    Block replaced = {0};
    bool is_put = fits && site && blocks_put(block_make(block, size, site), &replaced);
    if (replaced.address)
        drop_replaced(ledger, replaced);
    if (is_put)
        ledger_add(ledger, room_at(site), size, weight_of(size));
    else
        note_untracked();
    note_latest(block);
}

void tracker_record(const void *block, size_t size, const Caller *caller)
{
    if (process.sample_bytes && !is_sampled(&heap_thread, size))
        return;
    Ledger *ledger = tracker_is_recording() ? open_ledger() : NULL;
    if (!ledger) {
        if (has_begun && !process.is_known)
            note_unannounced_child();
        return;
    }
    tracker_record_in(ledger, proofs_try_next(&ledger->proofs, *caller), block, size, caller);
    close_ledger(ledger);
}

Block tracker_set_aside(const void *block)
{
    return block && blocks_may_hold(block) && tracker_is_recording() ? blocks_take(block)
                                                                     : (Block){0};
}

HOT void let_go(Block block)
{
    Ledger *ledger = open_ledger();
    if (!ledger)
        return;
    ledger_subtract(ledger, block.site, weight_of(block_size(block)), take_latest(block.address));
    close_ledger(ledger);
}

void tracker_settle(Block block, bool is_gone)
{
    if (block.address && (is_gone || !blocks_put(block, &(Block){0})))
        let_go(block);
}

void tracker_free_known(const void *address)
{
    if (!address || !tracker_is_recording())
        return;
    if (heap_thread.busy) {
        tracker_miss();
        return;
    }
    tracker_become_busy();
    Block block = blocks_take(address);
    if (block.address)
        let_go(block);
    tracker_leave();
}

static void subtract_mapping(const Mapping *before, uint64_t bytes, int pieces_left)
{
    process.book->mapping_bytes -= (int64_t)bytes;
    Ledger *ledger = open_ledger();
    if (!ledger)
        return;
    bool is_short_lived = pieces_left == 0 && take_latest(before->start);
    ledger_subtract(ledger, before->site,
                    (Weight){(1 - pieces_left) * WIRE_HEAP_ONE, (int64_t)bytes}, is_short_lived);
    close_ledger(ledger);
}

bool tracker_unmap(const void *start, size_t size)
{
    uint64_t end = arch_round_up_to_page((uint64_t)start + size);
    return (uint64_t)start < end && tracker_is_recording() &&
           mappings_cut((uint64_t)start, end, subtract_mapping);
}

void tracker_map(const void *start, size_t size, const Caller *caller)
{
    Ledger *ledger = tracker_is_recording() ? open_ledger() : NULL;
    if (!ledger)
        return;
    Mapping mapping = {(uint64_t)start, (uint64_t)start + size,
                       ledger_site(ledger, ledger_stack(ledger, caller), WIRE_HEAP_MAPPINGS)};
    if (mapping.site && size >> WIRE_HEAP_SIZE_BITS == 0 && mappings_add(mapping)) {
        process.book->mapping_bytes += (int64_t)size;
        ledger_add(ledger, room_at(mapping.site), size, (Weight){WIRE_HEAP_ONE, (int64_t)size});
    } else {
        process.book->untracked++;
    }
    note_latest(start);
    close_ledger(ledger);
}
