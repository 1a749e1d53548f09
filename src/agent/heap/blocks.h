/* The live blocks of the process, by address. Any thread may call these, but none twice at once.
 *
 * Those without a cell in the shadow are found by open addressing, in many tables with a lock each.
 * A stretch of addresses belongs to one table, so threads that allocate from their own arenas
 * seldom touch the same one. */
#pragma once

#include "agent/heap/real.h"
#include "agent/heap/room.h"
#include "agent/heap/shadow.h"
#include "agent/lock.h"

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
    SHARD_BITS = 8,
    STRETCH_BITS = 16,
    SMALL_BLOCK_SIZE = 1024, /* up to here, a block is worth making cells for */
};

/* While sampling: how many known blocks have each hash, which for most is none. */
extern __attribute__((visibility("hidden"))) _Atomic uint16_t block_filter[1 << BLOCK_FILTER_BITS];

static inline _Atomic uint16_t *block_filter_count(uint64_t address)
{
    return &block_filter[hash_bits(address, BLOCK_FILTER_BITS)];
}

static inline bool blocks_may_hold(const void *address)
{
    return !process.sample_bytes ||
           atomic_load_explicit(block_filter_count((uint64_t)address), memory_order_relaxed) != 0;
}

static inline bool blocks_have_cells(void)
{
    return real.is_c_library && !process.sample_bytes;
}

/* Starts with no blocks, also in a child. */
void blocks_begin(void);

typedef struct {
    _Alignas(WIRE_CACHE_LINE) Lock lock;
    uint8_t shift; /* of a hash, to make it an index */
    size_t mask;
    size_t room; /* for blocks, before it must grow */
    Block *slots;
} Shard;

enum {
    SHARDS_IN_PAGE = ARCH_LARGEST_PAGE / sizeof(Shard),
    SHARD_ROOM = SHARDS_IN_PAGE > 1 << SHARD_BITS ? SHARDS_IN_PAGE : 1 << SHARD_BITS,
};

extern __attribute__((visibility("hidden"))) Shard block_shards[SHARD_ROOM];

bool shard_grow(Shard *shard);

/* Empties a slot, and moves later blocks up so that none is cut off from its home. */
void shard_close_hole(Shard *shard, size_t hole);

HOT Shard *shard_of(uint64_t address)
{
    return &block_shards[hash_bits(address >> STRETCH_BITS, SHARD_BITS)];
}

/* Close neighbours stay close, and so share their cache misses. */
HOT size_t shard_home(const Shard *shard, uint64_t address)
{
    return ((address >> 6) * GOLDEN_RATIO >> shard->shift) ^ (address >> 4 & 3);
}

/* The block's slot, or else the empty one where it belongs. */
HOT size_t shard_find(const Shard *shard, uint64_t address)
{
    size_t at = shard_home(shard, address);
    while (shard->slots[at].address != address && shard->slots[at].address != 0)
        at = (at + 1) & shard->mask;
    return at;
}

HOT bool shards_put(Block block, Block *replaced)
{
    Shard *shard = shard_of(block.address);
    if (!room_lock(&shard->lock))
        return false;
    bool has_room = shard->room > 0 || shard_grow(shard);
    if (has_room) {
        Block *slot = &shard->slots[shard_find(shard, block.address)];
        if (slot->address != 0) {
            *replaced = *slot;
        } else {
            shard->room--;
            if (process.sample_bytes)
                ++*block_filter_count(block.address);
        }
        *slot = block;
    }
    lock_release(&shard->lock);
    return has_room;
}

HOT Block shards_take(const void *address)
{
    Shard *shard = shard_of((uint64_t)address);
    if (!room_lock(&shard->lock))
        return (Block){0};
    size_t at = shard->slots ? shard_find(shard, (uint64_t)address) : 0;
    Block block = shard->slots ? shard->slots[at] : (Block){0};
    if (block.address != 0) {
        if (shard->slots[(at + 1) & shard->mask].address == 0)
            shard->slots[at] = (Block){0};
        else
            shard_close_hole(shard, at);
        shard->room++;
        if (process.sample_bytes)
            --*block_filter_count(block.address);
    }
    lock_release(&shard->lock);
    return block;
}

HOT Block take_from_cell(ShadowCell *cell, uint64_t address)
{
    Block block = block_make((const void *)address, cell->size, cell->site);
    cell->site = WIRE_HEAP_NOWHERE;
    return block;
}

/* Fails if there is no room, or the table is stuck. `*replaced` is a block that had the address:
 * its free went unseen. */
HOT bool blocks_put(Block block, Block *replaced)
{
    ShadowCell *cell = shadow_find(block.address);
    if (!cell && blocks_have_cells() && block_size(block) <= SMALL_BLOCK_SIZE)
        cell = shadow_request(block.address);
    if (cell && cell->site)
        *replaced = take_from_cell(cell, block.address);
    if (!cell || block.size_high)
        return shards_put(block, replaced);
    *cell = (ShadowCell){block.size_low, block.site};
    return true;
}

HOT Block blocks_take(const void *address)
{
    ShadowCell *cell = shadow_find((uint64_t)address);
    return cell && cell->site ? take_from_cell(cell, (uint64_t)address) : shards_take(address);
}
