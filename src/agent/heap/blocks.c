/* Open addressing, in many tables with a lock each. A stretch of addresses belongs to one table, so
 * threads that allocate from their own arenas seldom touch the same one. */
#include "agent/heap/blocks.h"

#include <sys/mman.h>

#include "agent/heap/lock.h"

enum {
    SHARD_BITS = 8,
    STRETCH_BITS = 16,
    FIRST_CAPACITY = ARCH_PAGE_SIZE / sizeof(Block),
    SMALL_CAPACITY = 4096, /* up to here, speed is worth more than room */
};

typedef struct {
    _Alignas(WIRE_CACHE_LINE) Lock lock;
    size_t count;
    size_t most; /* before it must grow */
    size_t capacity;
    Block *slots;
} Shard;

static _Alignas(ARCH_PAGE_SIZE) Shard shards[1 << SHARD_BITS];
_Alignas(ARCH_PAGE_SIZE) _Atomic uint16_t block_filter[1 << BLOCK_FILTER_BITS];

void blocks_begin(void)
{
    /* Whole pages of zero-initialised data, so this clears them without copying the parent's. */
    arch_syscall(SYS_madvise, (long)shards, sizeof shards, MADV_DONTNEED, 0);
    arch_syscall(SYS_madvise, (long)block_filter, sizeof block_filter, MADV_DONTNEED, 0);
}

static Shard *shard_of(uint64_t address)
{
    return &shards[(address >> STRETCH_BITS) * GOLDEN_RATIO >> (64 - SHARD_BITS)];
}

/* Close neighbours stay close, and so share their cache misses. */
static size_t home_of(const Shard *shard, uint64_t address)
{
    uint64_t scattered = (address >> 7) * GOLDEN_RATIO >> (64 - __builtin_ctzl(shard->capacity));
    return (scattered + (address >> 4 & 7)) & (shard->capacity - 1);
}

/* The block's slot, or else the empty one where it belongs. */
static inline Block *find(const Shard *shard, uint64_t address)
{
    size_t at = home_of(shard, address);
    while (shard->slots[at].address != address && shard->slots[at].address != 0)
        at = (at + 1) & (shard->capacity - 1);
    return &shard->slots[at];
}

__attribute__((noinline)) static bool grow(Shard *shard)
{
    size_t old_capacity = shard->capacity;
    size_t capacity = 2 * old_capacity ?: FIRST_CAPACITY;
    Block *old = shard->slots;
    Block *slots = room_map_table(capacity * sizeof *slots);
    if (!slots)
        return false;
    shard->slots = slots;
    shard->capacity = capacity;
    shard->most = capacity / (capacity <= SMALL_CAPACITY ? 4 : 2);
    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i].address != 0)
            *find(shard, old[i].address) = old[i];
    }
    room_unmap_table(old, old_capacity * sizeof *old);
    return true;
}

bool blocks_put(Block block, Block *replaced)
{
    Shard *shard = shard_of(block.address);
    lock_take(&shard->lock);
    bool has_room = shard->count < shard->most || grow(shard);
    if (has_room) {
        Block *slot = find(shard, block.address);
        *replaced = *slot;
        shard->count += slot->address == 0;
        if (process.sample_bytes && slot->address == 0)
            ++*block_filter_count(block.address);
        *slot = block;
    }
    lock_release(&shard->lock);
    return has_room;
}

/* Moves later blocks up, so that none is cut off from its home by the hole. */
static void close_hole(Shard *shard, size_t hole)
{
    size_t mask = shard->capacity - 1;
    for (size_t at = (hole + 1) & mask; shard->slots[at].address != 0; at = (at + 1) & mask) {
        if (((at - home_of(shard, shard->slots[at].address)) & mask) >= ((at - hole) & mask)) {
            shard->slots[hole] = shard->slots[at];
            hole = at;
        }
    }
    shard->slots[hole] = (Block){0};
}

Block blocks_take(const void *address)
{
    Shard *shard = shard_of((uint64_t)address);
    Block block = {0};
    lock_take(&shard->lock);
    Block *slot = shard->count > 0 ? find(shard, (uint64_t)address) : NULL;
    if (slot && slot->address != 0) {
        block = *slot;
        close_hole(shard, (size_t)(slot - shard->slots));
        shard->count--;
        if (process.sample_bytes)
            --*block_filter_count(block.address);
    }
    lock_release(&shard->lock);
    return block;
}
