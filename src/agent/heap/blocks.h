/* The live blocks of the process, by address. Any thread may call these, but none twice at once. */
#pragma once

#include "agent/heap/room.h"

typedef struct {
    uint64_t address : 48; /* 0 for no block */
    uint64_t size_high : 16;
    uint32_t size_low;
    WireHeapRef site;
} Block;

static inline Block block_make(const void *address, uint64_t size, WireHeapRef site)
{
    return (Block){(uint64_t)address, size >> 32, (uint32_t)size, site};
}

static inline uint64_t block_size(Block block)
{
    return (uint64_t)block.size_high << 32 | block.size_low;
}

enum {
    BLOCK_FILTER_BITS = 17,
};

/* While sampling: how many known blocks have each hash, which for most is none. */
extern __attribute__((visibility("hidden"))) _Atomic uint16_t block_filter[1 << BLOCK_FILTER_BITS];

static inline _Atomic uint16_t *block_filter_count(uint64_t address)
{
    return &block_filter[address * GOLDEN_RATIO >> (64 - BLOCK_FILTER_BITS)];
}

static inline bool blocks_may_hold(const void *address)
{
    return !process.sample_bytes ||
           atomic_load_explicit(block_filter_count((uint64_t)address), memory_order_relaxed) != 0;
}

/* Starts with no blocks, also in a child. */
void blocks_begin(void);

/* Fails if there is no room. `*replaced` is a block that had the address: its free went unseen. */
bool blocks_put(Block block, Block *replaced);

Block blocks_take(const void *address);
