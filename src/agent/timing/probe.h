/* Times the calls of traced functions. */
#pragma once

#include "unwind/detour.h"
#include "wire/plan.h"

/* A traced function's stub ends so, with the stack and all registers as at the function's entry:
 *
 *     push order(%rip)         order = probe_order(the moved instructions, the function's number)
 *     jmp *probe(%rip)         probe = probe_enter
 *
 * The probe goes on at the moved instructions, and changes only the flags and the return address.
 */
void probe_enter(void);

/* Where a function with this return address will really return to: a traced function, and any that
 * it jumps to, return through the probe. Async-signal-safe, and uses no vector register. */
uint64_t probe_true_return(uint64_t return_address);

/* For a walk of the stack: whether `address` is in the probe's way in or out. Async-signal-safe. */
bool probe_find_detour(uint64_t address, Detour *out);
