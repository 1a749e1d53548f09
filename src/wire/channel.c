#include "wire/channel.h"

#include <string.h>

enum {
    MODULE_PROBES = 64,
};

static uint64_t writer_of(const WireHeader *header)
{
    return (uint64_t)header->pid_namespace << 32 | (uint32_t)(header->tid ?: header->pid);
}

/* Records never wrap: one that would is put at the start, behind padding. */
static bool append(WireChannel channel, uint32_t index, WireHeader *header, size_t record_size,
                   const void *tail, size_t tail_size)
{
    WireRing *ring = &channel.shared->rings[index];
    uint8_t *data = channel.shared->data[index];
    uint64_t head = atomic_load_explicit(&ring->head, memory_order_relaxed) & ~7ULL;
    uint64_t used = head - atomic_load_explicit(&ring->tail, memory_order_acquire);
    uint32_t to_end = WIRE_RING_SIZE - head % WIRE_RING_SIZE;
    uint32_t padding = header->size > to_end ? to_end : 0;
    if (used > WIRE_RING_SIZE || padding + header->size > WIRE_RING_SIZE - used)
        return false;

    if (padding)
        memcpy(data + head % WIRE_RING_SIZE, (uint32_t[]){padding, WIRE_PADDING}, 8);
    uint8_t *place = data + (head + padding) % WIRE_RING_SIZE;
    header->sequence = atomic_fetch_add(&channel.shared->sequence, 1);
    memcpy(place, header, record_size);
    if (tail_size > 0)
        memcpy(place + record_size, tail, tail_size);
    /* A writer that was stopped in here for long has been taken for dead, and has lost the ring. */
    if (atomic_load_explicit(&ring->writer, memory_order_relaxed) != writer_of(header))
        return false;
    atomic_store_explicit(&ring->head, head + padding + header->size, memory_order_release);
    return true;
}

bool wire_send(WireChannel channel, WireHeader *header, size_t record_size, const void *tail,
               size_t tail_size)
{
    header->size = (uint32_t)((record_size + tail_size + 7) & ~(size_t)7);
    for (uint32_t attempt = 0; attempt < channel.ring_count; attempt++) {
        uint32_t index = ((uint32_t)header->tid + attempt) % channel.ring_count;
        _Atomic uint64_t *writer = &channel.shared->rings[index].writer;
        if (!atomic_compare_exchange_strong(writer, &(uint64_t){0}, writer_of(header)))
            continue;
        bool sent = append(channel, index, header, record_size, tail, tail_size);
        atomic_compare_exchange_strong(writer, &(uint64_t){writer_of(header)}, 0);
        if (sent)
            return true;
    }
    return false;
}

static uint32_t probe_modules(WireChannel channel, uint64_t identity, bool add)
{
    for (uint32_t probe = 0; probe < MODULE_PROBES; probe++) {
        uint32_t slot = (identity + probe) % WIRE_MODULE_SLOTS;
        _Atomic uint64_t *entry = &channel.shared->modules[slot];
        uint64_t found = atomic_load(entry);
        if (found == 0 && !add)
            return 0;
        if ((found == 0 && atomic_compare_exchange_strong(entry, &found, identity)) ||
            found == identity)
            return slot + 1;
    }
    return 0;
}

uint32_t wire_module_find(WireChannel channel, uint64_t identity)
{
    return probe_modules(channel, identity, false);
}

uint32_t wire_module_add(WireChannel channel, uint64_t identity)
{
    return probe_modules(channel, identity, true);
}

WireRead wire_read(WireChannel channel, uint32_t ring, uint64_t horizon, uint64_t *position,
                   const WireHeader **record, uint32_t *size)
{
    WireShared *shared = channel.shared;
    uint64_t head = atomic_load_explicit(&shared->rings[ring].head, memory_order_acquire) & ~7ULL;
    while (*position != head) {
        uint64_t offset = *position % WIRE_RING_SIZE;
        const uint32_t *words = (const uint32_t *)(shared->data[ring] + offset);
        *size = __atomic_load_n(&words[0], __ATOMIC_RELAXED);
        bool is_padding = words[1] == WIRE_PADDING;
        *record = (const WireHeader *)words;
        if (head - *position > WIRE_RING_SIZE || *size % 8 != 0 || *size > head - *position ||
            *size > WIRE_RING_SIZE - offset || *size < (is_padding ? 8 : sizeof(WireHeader)) ||
            (!is_padding && (*record)->sequence >= atomic_load(&shared->sequence))) {
            *position = head;
            return WIRE_READ_DAMAGE;
        }
        if (!is_padding && (*record)->sequence >= horizon)
            break;
        *position += *size;
        if (!is_padding)
            return WIRE_READ_RECORD;
    }
    return WIRE_READ_NOTHING;
}
