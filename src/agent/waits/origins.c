#include "agent/waits/origins.h"

#include <stdatomic.h>
#include <stddef.h>

#include "agent/hooks.h"
#include "agent/waits/lock_names.h"
#include "unwind/hash.h"

enum {
    INDEX_BITS = 15,
    MODULE_BITS = 17,
    ADDRESS_BITS = 31,
    CODE_BITS = MODULE_BITS + ADDRESS_BITS,
    TAG_BITS = 64 - CODE_BITS,
};

_Static_assert(WIRE_MODULE_SLOTS < 1 << MODULE_BITS, "every module's id fits");

/* The code's location under further bits of the object's hash: one word, which cannot be torn. */
static _Atomic uint64_t origins[1 << INDEX_BITS];

typedef struct {
    _Atomic uint64_t *slot;
    uint64_t tag;
} Place;

static Place place_of(WaitKind kind, const volatile void *object)
{
    uint64_t hash = hash_bits((uintptr_t)object, INDEX_BITS + TAG_BITS);
    return (Place){&origins[hash >> TAG_BITS], (hash ^ kind) << CODE_BITS};
}

/* Only now is the code sure to be there: by the time of a wait, it may be in the middle of dlclose.
 */
void origin_note(WaitKind kind, const volatile void *object, const void *code)
{
    if (!hook_is_wanted(WIRE_THREADING))
        return;
    Place place = place_of(kind, object);
    CodeLocation location = hook_locate(code);
    uint64_t module = location_module(location);
    uint64_t address = location_address(location);
    uint64_t entry = address >> ADDRESS_BITS ? 0 : place.tag | module << ADDRESS_BITS | address;
    atomic_store_explicit(place.slot, entry, memory_order_relaxed);
}

void origin_forget(WaitKind kind, const volatile void *object)
{
    lock_name_forget(object);
    if (origin_of(kind, object))
        atomic_store_explicit(place_of(kind, object).slot, 0, memory_order_relaxed);
}

CodeLocation origin_of(WaitKind kind, const volatile void *object)
{
    Place place = place_of(kind, object);
    uint64_t code = atomic_load_explicit(place.slot, memory_order_relaxed) ^ place.tag;
    if (code >> CODE_BITS)
        return 0;
    return location_make((uint32_t)(code >> ADDRESS_BITS), code % (1ULL << ADDRESS_BITS));
}
