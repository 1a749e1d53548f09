#include "agent/waits/lock_names.h"

#include <stdatomic.h>
#include <stdbool.h>

#include "unwind/hash.h"
#include "wire/waits.h"

enum {
    PLACE_BITS = 16,
    WINDOW = 16, /* a lock has this many places to choose from */
    PLACES = (1 << PLACE_BITS) + WINDOW,
    NOWHERE = 0, /* in no window */
};

static _Atomic uint64_t addresses[PLACES];
static char names[PLACES][WIRE_LOCK_NAME_SIZE];
static _Atomic bool has_names;

static size_t window_of(uint64_t address)
{
    return hash_bits(address, PLACE_BITS) + 1;
}

static size_t find(uint64_t address)
{
    size_t first = window_of(address);
    for (size_t place = first; has_names && address != 0 && place < first + WINDOW; place++)
        if (addresses[place] == address)
            return place;
    return NOWHERE;
}

static size_t claim(uint64_t address)
{
    size_t first = window_of(address);
    for (size_t place = first; place < first + WINDOW; place++)
        if (addresses[place] == 0 &&
            atomic_compare_exchange_strong(&addresses[place], &(uint64_t){0}, address))
            return place;
    return NOWHERE;
}

void lock_name_forget(const volatile void *lock)
{
    size_t place = find((uintptr_t)lock);
    if (place != NOWHERE)
        addresses[place] = 0;
}

void dwell_agent_name_lock(const volatile void *lock, const char *name)
{
    if (!lock || !name || !*name) {
        lock_name_forget(lock);
        return;
    }
    has_names = true;
    size_t place = find((uintptr_t)lock) ?: claim((uintptr_t)lock);
    for (size_t i = 0; place != NOWHERE && i < WIRE_LOCK_NAME_SIZE - 1; i++)
        names[place][i] = *name ? *name++ : '\0';
}

size_t lock_name_copy(uint64_t address, void *name)
{
    size_t place = find(address);
    if (place == NOWHERE)
        return 0;
    __builtin_memcpy(name, names[place], WIRE_LOCK_NAME_SIZE);
    return WIRE_LOCK_NAME_SIZE;
}
