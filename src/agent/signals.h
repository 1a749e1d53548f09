/* Shares the sample signal with a program that knows nothing of it.
 *
 * The agent's handler stays installed and the signal stays unblocked. What the program asks for is
 * remembered, reported back to it, and applied to those signals that are not the sampler's. */
#pragma once

#include <stdint.h>

typedef uint64_t SignalBits;

void signals_take_over(void);

/* Call in each new thread, with what its creator had to inherit. */
void signals_adopt_thread(SignalBits inherited);
SignalBits signals_to_inherit(void);

/* From now on, no sample lands in a handler of the program's that runs on an alternate stack. */
void signals_spare_alternate_stacks(void);

/* Around exec or spawn: the new program must inherit what this one believes it has set. */
void signals_hand_over(void);
void signals_take_back(void);
