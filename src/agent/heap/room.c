#include "agent/heap/room.h"

#include <sys/mman.h>

OpenBook process;
uint8_t *_Atomic room_pools[WIRE_HEAP_POOLS];

static bool attach(uint32_t pool)
{
    if (room_pools[pool])
        return true;
    const WireHeapShared *shared = &agent.channel.shared->heap;
    long address = arch_syscall(SYS_shmat, shared->pools[pool].segment, 0, 0, 0);
    if (address < 0)
        return false;
    if (*(const uint64_t *)address == agent.ticket.cookie &&
        atomic_compare_exchange_strong(&room_pools[pool], &(uint8_t *){NULL}, (uint8_t *)address))
        arch_syscall(SYS_madvise, address, (long)shared->pools[pool].chunks * WIRE_HEAP_CHUNK_SIZE,
                     MADV_DONTDUMP, 0);
    else
        arch_syscall(SYS_shmdt, address, 0, 0, 0);
    return room_pools[pool] != NULL;
}

WireHeapRef room_take_chunk(void)
{
    for (uint32_t number = 0; number < WIRE_HEAP_POOLS; number++) {
        __auto_type pool = &agent.channel.shared->heap.pools[number];
        if (pool->taken >= pool->chunks)
            continue;
        if (!attach(number))
            break;
        uint32_t chunk = pool->taken++;
        if (chunk < pool->chunks)
            return number << WIRE_HEAP_OFFSET_BITS | chunk * WIRE_HEAP_CHUNK_UNITS;
    }
    return WIRE_HEAP_NOWHERE;
}

WireHeapRef room_add_chunk(WireHeapContent content, WireHeapRef ledger)
{
    WireHeapRef ref = room_take_chunk();
    if (!ref)
        return WIRE_HEAP_NOWHERE;
    WireHeapBook *book = process.book;
    WireHeapChunk *chunk = room_at(ref);
    *chunk = (WireHeapChunk){book->newest_chunk, content, ledger};
    while (!atomic_compare_exchange_weak(&book->newest_chunk, &chunk->older, ref))
        continue;
    book->own_bytes += (int64_t)arch_page_size();
    return ref;
}

void *room_map_table(size_t size)
{
    void *table = pages_map_resident(size);
    process.book->own_bytes += table ? (int64_t)arch_round_up_to_page(size) : 0;
    return table;
}

void room_unmap_table(void *table, size_t size)
{
    pages_unmap(table, size);
    process.book->own_bytes -= (int64_t)arch_round_up_to_page(size);
}
