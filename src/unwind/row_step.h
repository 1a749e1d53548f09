/* The slow, general step from a frame to its caller: by a whole row of the unwind table. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/frame.h"

/* Replaces `frame` with its caller's, with every register that can be recovered.
 * `address` is the link-time address to look up. On failure `frame` is unchanged.
 * With `may_lose_stack_pointer` it does without the CFA, if only that cannot be worked out. */
bool row_step(const EhFrame *table, uint64_t address, StackReader *stack, CfiScratch *scratch,
              FrameState *frame, bool may_lose_stack_pointer);

/* The same for RULE_SIGNAL_RETURN. */
bool signal_return_step(StackReader *stack, FrameState *frame);
