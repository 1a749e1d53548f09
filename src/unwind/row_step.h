/* The slow, general step from a frame to its caller: by a whole row of the unwind table. */
#pragma once

#include "unwind/cfi.h"
#include "unwind/frame.h"

/* Replaces `frame` with its caller's, with every register that can be recovered.
 * `address` is the link-time address to look up. On failure `frame` is unchanged. */
bool row_step(const EhFrame *table, uint64_t address, StackReader *stack, CfiScratch *scratch,
              FrameState *frame);
