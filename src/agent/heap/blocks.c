#include "agent/heap/blocks.h"

#include <sys/mman.h>

enum {
    FIRST_CAPACITY = ARCH_SMALLEST_PAGE / sizeof(Block),
    SMALL_CAPACITY = 4096, /* up to here, speed is worth more than room */
};

_Alignas(ARCH_LARGEST_PAGE) Shard block_shards[SHARD_ROOM];
_Alignas(ARCH_LARGEST_PAGE) _Atomic uint16_t block_filter[1 << BLOCK_FILTER_BITS];

_Static_assert(sizeof block_shards % ARCH_LARGEST_PAGE == 0 &&
                   sizeof block_filter % ARCH_LARGEST_PAGE == 0,
               "nothing else shares their pages");

void blocks_begin(void)
{
    /* Whole pages of zero-initialised data, so this clears them without copying the parent's. */
    arch_syscall(SYS_madvise, (long)block_shards, sizeof block_shards, MADV_DONTNEED, 0);
    arch_syscall(SYS_madvise, (long)block_filter, sizeof block_filter, MADV_DONTNEED, 0);
    shadow_begin();
}

bool shard_grow(Shard *shard)
{
    Block *old = shard->slots;
    size_t old_capacity = old ? shard->mask + 1 : 0;
    size_t capacity = 2 * old_capacity ?: FIRST_CAPACITY;
    Block *slots = room_map_table(capacity * sizeof *slots);
    if (!slots)
        return false;
    shard->slots = slots;
    shard->mask = capacity - 1;
    shard->shift = (uint8_t)__builtin_clzl(shard->mask);
    shard->room = capacity / (capacity <= SMALL_CAPACITY ? 4 : 2);
    for (size_t i = 0; i < old_capacity; i++) {
        if (old[i].address != 0) {
            slots[shard_find(shard, old[i].address)] = old[i];
            shard->room--;
        }
    }
    room_unmap_table(old, old_capacity * sizeof *old);
    return true;
}

void shard_close_hole(Shard *shard, size_t hole)
{
    size_t mask = shard->mask;
    for (size_t at = (hole + 1) & mask; shard->slots[at].address != 0; at = (at + 1) & mask) {
        if (((at - shard_home(shard, shard->slots[at].address)) & mask) >= ((at - hole) & mask)) {
            shard->slots[hole] = shard->slots[at];
            hole = at;
        }
    }
    shard->slots[hole] = (Block){0};
}
