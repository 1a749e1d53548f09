/* What the instructions of generated code tell a walk. Such code may change at any time, so a rule
 * is cached under the bytes around its address. */
#pragma once

#include "unwind/unwind.h"

/* `address` is that of the next instruction. RULE_NONE if the bytes do not tell, or are missing. */
Rule generated_rule(Unwinder *unwinder, uint64_t address, bool in_call);

/* False only if the bytes show that nothing returns to `address`. */
bool generated_is_returned_to(Unwinder *unwinder, uint64_t address);
