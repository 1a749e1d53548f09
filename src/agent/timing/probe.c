/* What happens at the two ends of a traced call. */
#include "agent/timing/integer_only.h"
BEGIN_INTEGER_ONLY

#include "agent/timing/probe.h"
#include "agent/timing/starts.h"
#include "agent/timing/tally.h"
#include "agent/timing/trampolines.h"

enum {
    /* Each tail call between traced functions adds a trampoline, and a loop of them has no end. */
    TAIL_CALL_LIMIT = 16,
};

/* The top of the stack, as probe_enter has it. */
typedef struct {
    uint64_t next; /* where the probe goes on */
    uint64_t order;
    uint64_t return_address;
} Entry;

/* For x86_64.S. The first leaves the bare address in `order`. */
KEEPS_REGISTERS void probe_begin_call(Entry *entry);
KEEPS_REGISTERS void probe_end_call(const uint64_t *return_slot);

Timing timing;
AGENT_THREAD_LOCAL uint32_t timing_thread_number;
AGENT_THREAD_LOCAL uint64_t probe_spent;
uint64_t probe_counting_cost;

__attribute__((force_align_arg_pointer)) KEEPS_REGISTERS void timing_read_clock(uint64_t *tick)
{
    struct timespec now;
    timing.read_clock(CLOCK_MONOTONIC, &now);
    *tick = now.tv_sec * 1000000000 + now.tv_nsec;
}

KEEPS_REGISTERS void timing_number_thread(void)
{
    timing_thread_number = ++timing.area->threads_numbered;
}

KEEPS_REGISTERS void probe_begin_call(Entry *entry)
{
    uint32_t function = entry->order >> PROBE_FUNCTION_SHIFT;
    entry->next = entry->order ^= probe_order(0, function);
    WireTimingArea *area = timing.area;
    if (!area || area->is_paused)
        return;
    if (__builtin_expect(timing_thread_number == 0, false))
        timing_number_thread();
    WireTally *tally = tally_of(area, function);
    if (!tally)
        return;

    uint64_t depth = trampolines_depth(entry->return_address);
    CallStart *start = depth < TAIL_CALL_LIMIT && entry->return_address != 0
                           ? starts_at(&entry->return_address, depth)
                           : NULL;
    uint64_t trampoline = start ? trampolines_claim(entry->return_address) : 0;
    if (!trampoline) {
        tally->untimed++;
        return;
    }
    entry->next = trampoline;
    tally->entered++;
    start->tally_offset = (uint8_t *)tally - (uint8_t *)area;
    start->return_address = entry->return_address;
    start->thread_number = timing_thread_number;
    start->probe_spent = probe_spent += timing.outer_cost;
    start->tick = timing_now_tick();
}

KEEPS_REGISTERS void probe_end_call(const uint64_t *return_slot)
{
    uint64_t now_tick = timing_now_tick();
    CallStart *start = starts_at(return_slot, trampolines_depth(*return_slot));
    /* Coroutines that take turns on one stack may have overwritten it. */
    if (!start || start->return_address != *return_slot)
        return;
    start->return_address = 0;
    /* A call that forked returns twice, and counts in the parent. */
    if (start->thread_number < timing.first_thread_number)
        return;

    /* A fiber may have moved to another thread, whose probes are other ones. */
    uint64_t nested =
        start->thread_number == timing_thread_number ? probe_spent - start->probe_spent : 0;
    uint64_t cost = (timing.inner_cost + nested) >> PROBE_COST_FRACTION_BITS;
    int64_t ticks = (int64_t)(now_tick - start->tick - cost);
    tally_add((WireTally *)((uint8_t *)timing.area + start->tally_offset), ticks, start->tick,
              now_tick);
}

END_INTEGER_ONLY
