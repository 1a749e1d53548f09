#include "agent/waits/origins.h"

#include <stdatomic.h>
#include <stddef.h>

#include "agent/waits/lock_names.h"
#include "arch/arch.h"
#include "unwind/hash.h"

enum {
    INDEX_BITS = 15,
    CODE_BITS = ARCH_ADDRESS_BITS,
    TAG_BITS = 64 - CODE_BITS,
};

/* The code's address under further bits of the object's hash: one word, which cannot be torn. */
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

void origin_note(WaitKind kind, const volatile void *object, const void *code)
{
    Place place = place_of(kind, object);
    uint64_t address = (uintptr_t)code;
    uint64_t entry = address >> CODE_BITS ? 0 : place.tag | address;
    atomic_store_explicit(place.slot, entry, memory_order_relaxed);
}

void origin_forget(WaitKind kind, const volatile void *object)
{
    lock_name_forget(object);
    if (origin_of(kind, object))
        atomic_store_explicit(place_of(kind, object).slot, 0, memory_order_relaxed);
}

const void *origin_of(WaitKind kind, const volatile void *object)
{
    Place place = place_of(kind, object);
    uint64_t code = atomic_load_explicit(place.slot, memory_order_relaxed) ^ place.tag;
    return code >> CODE_BITS ? NULL : (const void *)(uintptr_t)code;
}
