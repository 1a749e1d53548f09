/* The shared memory in which agents keep the heap's sums. The program can write anything there. */
#pragma once

#include <glib.h>

#include "wire/channel.h"

typedef struct {
    uint8_t *bases[WIRE_HEAP_POOLS];
    uint64_t sizes[WIRE_HEAP_POOLS];
} HeapPools;

/* Makes as many as the limits allow, and lists them in `shared`. They cost only what is used. */
bool heap_pools_init(HeapPools *pools, WireShared *shared, GError **error);
void heap_pools_deinit(HeapPools *pools);

/* NULL unless the `size` bytes at `ref` are aligned, and within a pool. */
const void *heap_pools_at(const HeapPools *pools, WireHeapRef ref, size_t size);

/* Gives a chunk's memory back to the system. It is never used again, so a process that was wrongly
 * taken for dead cannot spoil another's sums. */
void heap_pools_discard(const HeapPools *pools, WireHeapRef chunk);

/* A sum from the pools, held to what a result can add up. */
static inline int64_t heap_amount(uint64_t sum)
{
    return CLAMP((int64_t)sum, 0, INT64_C(1) << 56);
}

/* The same for a count in WIRE_HEAP_ONEs. */
static inline int64_t heap_count(uint64_t sum)
{
    return heap_amount((uint64_t)((int64_t)(sum + WIRE_HEAP_ONE / 2) / WIRE_HEAP_ONE));
}
