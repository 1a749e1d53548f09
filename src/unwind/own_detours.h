/* What the stubs and the trampolines stand for, alike in the agent and in the recorder. */
#pragma once

#include "unwind/detour.h"
#include "wire/plan.h"
#include "wire/timing.h"

static inline Detour detour_of_stub(StubOrigin origin)
{
    return (Detour){origin.is_moved ? DETOUR_MOVED : DETOUR_STUB, origin.address,
                    origin.stack_bytes};
}

/* At `offset` from the first trampoline, in one that leads to `return_address`. */
static inline Detour detour_of_trampoline(uint64_t offset, uint64_t return_address)
{
    offset %= TRAMPOLINE_SIZE;
    bool holds_address = offset < TRAMPOLINE_CALL || offset >= TRAMPOLINE_JUMP;
    return (Detour){DETOUR_TRAMPOLINE, return_address, holds_address ? sizeof return_address : 0};
}
