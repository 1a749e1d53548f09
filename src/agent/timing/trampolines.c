/* Gives each return address a trampoline, for good. */
#include "agent/timing/integer_only.h"
BEGIN_INTEGER_ONLY

#include "agent/hooks.h"
#include "agent/timing/probe.h"
#include "agent/timing/timing.h"
#include "wire/detours.h"

enum {
    PROBES = 128,
};

extern const uint8_t probe_trampolines[TRAMPOLINE_COUNT][TRAMPOLINE_SIZE], probe_code_end[];

/* The trampolines read the first, and their unwind table reads the second. */
struct {
    _Atomic uint64_t next; /* another trampoline, after a tail call */
    uint64_t last;         /* the program's own return address */
} probe_returns[TRAMPOLINE_COUNT];

static _Atomic bool is_ready[TRAMPOLINE_COUNT];

static uint64_t index_of(uint64_t address)
{
    return (address - (uint64_t)probe_trampolines) / TRAMPOLINE_SIZE;
}

void trampolines_tell_layout(void)
{
    WireTimingLayout record = {
        {.type = WIRE_TIMING_LAYOUT}, (uint64_t)probe_trampolines, (uint64_t)probe_code_end};
    hook_send(&record.header, sizeof record, NULL, 0);
}

/* It calls no library, whose functions may be traced. */
__attribute__((noinline)) static void make_ready(uint64_t index, uint64_t return_address)
{
    return_address = probe_returns[index].last = probe_true_return(return_address);
    /* A page fault is better taken now than within the call's time. */
    (void)*(const volatile uint8_t *)probe_trampolines[index];

    /* The rest of the agent uses SSE, but nothing wider. */
    _Alignas(16) uint8_t vectors[512];
    __asm__ volatile("fxsave64 %0" : "=m"(vectors) : : "memory");
    WireTimingReturn record = {
        agent_header_at((WireType)WIRE_TIMING_RETURN, agent_clock_ns(CLOCK_MONOTONIC)), index,
        return_address};
    record.header.tid = record.header.tid ?: (int32_t)arch_syscall(SYS_gettid, 0, 0, 0, 0);
    is_ready[index] =
        !agent_is_recording() || wire_send(agent.channel, &record.header, sizeof record, NULL, 0);
    __asm__ volatile("fxrstor64 %0" : : "m"(vectors) : "memory");
}

uint64_t trampolines_claim(uint64_t return_address)
{
    uint64_t hash = return_address * 0x9e3779b97f4a7c15ULL >> (64 - TRAMPOLINE_BITS);
    for (uint64_t probe = 0; probe < PROBES && return_address != 0; probe++) {
        uint64_t index = (hash + probe) % TRAMPOLINE_COUNT;
        if (!timing_claim(&probe_returns[index].next, return_address))
            continue;
        if (!is_ready[index])
            make_ready(index, return_address);
        return (uint64_t)probe_trampolines[index];
    }
    return 0;
}

uint32_t trampolines_depth(uint64_t return_address)
{
    uint32_t depth = 0;
    for (; index_of(return_address) < TRAMPOLINE_COUNT; depth++)
        return_address = probe_returns[index_of(return_address)].next;
    return depth;
}

uint64_t probe_true_return(uint64_t return_address)
{
    uint64_t index = index_of(return_address);
    return index < TRAMPOLINE_COUNT ? probe_returns[index].last : return_address;
}

bool probe_find_detour(uint64_t address, Detour *out)
{
    uint64_t offset = address - (uint64_t)probe_trampolines;
    *out = index_of(address) < TRAMPOLINE_COUNT
               ? detour_of_trampoline(offset, probe_true_return(address))
               : (Detour){DETOUR_ROUTINE};
    return offset < (uint64_t)probe_code_end - (uint64_t)probe_trampolines;
}

END_INTEGER_ONLY
