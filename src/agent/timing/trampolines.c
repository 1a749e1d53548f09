#include "agent/timing/trampolines.h"

#include "agent/hooks.h"
#include "agent/timing/probe.h"
#include "unwind/own_detours.h"

extern const uint8_t probe_code_end[];

TrampolineReturn probe_returns[TRAMPOLINE_COUNT];

void trampolines_tell_layout(void)
{
    WireTimingLayout record = {
        {.type = WIRE_TIMING_LAYOUT}, (uint64_t)probe_trampolines, (uint64_t)probe_code_end};
    hook_send(&record.header, sizeof record, NULL, 0);
}

/* It calls no library, whose functions may be traced. */
__attribute__((noinline)) static void make_ready(uint64_t index)
{
    TrampolineReturn *way = &probe_returns[index];
    way->last = probe_true_return(way->next);
    way->depth = trampolines_depth(way->next) + 1;
    /* A page fault is better taken now than within the call's time. */
    (void)*(const volatile uint8_t *)probe_trampolines[index];

    WireTimingReturn record = {
        agent_header_at((WireType)WIRE_TIMING_RETURN, agent_clock_ns(CLOCK_MONOTONIC)), index,
        way->last};
    record.header.tid = record.header.tid ?: (int32_t)arch_syscall(SYS_gettid, 0, 0, 0, 0);
    way->is_ready =
        !agent_is_recording() || wire_send(agent.channel, &record.header, sizeof record, NULL, 0);
}

/* The rest of the agent uses SSE, but nothing wider. */
__attribute__((force_align_arg_pointer)) KEEPS_REGISTERS void trampolines_make_ready(uint64_t index)
{
    _Alignas(16) uint8_t vectors[512];
    __asm__ volatile("fxsave64 %0" : "=m"(vectors) : : "memory");
    make_ready(index);
    __asm__ volatile("fxrstor64 %0" : : "m"(vectors) : "memory");
}

uint64_t probe_true_return(uint64_t return_address)
{
    uint64_t index = trampolines_index(return_address);
    return index < TRAMPOLINE_COUNT ? probe_returns[index].last : return_address;
}

bool probe_find_detour(uint64_t address, Detour *out)
{
    uint64_t offset = address - (uint64_t)probe_trampolines;
    *out = trampolines_index(address) < TRAMPOLINE_COUNT
               ? detour_of_trampoline(offset, probe_true_return(address))
               : (Detour){DETOUR_ROUTINE};
    return offset < (uint64_t)probe_code_end - (uint64_t)probe_trampolines;
}
