/* Chooses blocks as if each byte had the same small chance, and says what a chosen one stands for.
 * A block counts as one byte more than its size, so that an empty one has a chance too. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t blocks; /* in WIRE_HEAP_ONEs */
    int64_t bytes;
} Weight;

/* How many bytes to let pass before the next sample. `*random` may start as any number. */
uint64_t sampling_distance(uint64_t *random, uint64_t mean_bytes);

Weight sampling_weight(uint64_t size, uint64_t mean_bytes);
