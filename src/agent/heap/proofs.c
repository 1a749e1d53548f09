#include "agent/heap/proofs.h"

enum {
    UNIT = sizeof(TrailCheck),
    FIRST_SIZE = ARCH_SMALLEST_PAGE,
    LARGEST_SIZE = 512 << 10,
    BYTES_PER_ENTRY = 32, /* of room, for each of the index: so most are empty */
    CHECK_LIMIT = 200,
    TRY_LIMIT = 8,
    /* A search that uses all its tries costs more than a walk. Recursion over a tree can make them
     * all so. Then only one in so many is made. */
    VAIN_SEARCH_DEBT = 32,
    DEBT_LIMIT = 8 * VAIN_SEARCH_DEBT,
    WORTHY_ALLOCATIONS = 8, /* most stacks allocate less often, and a proof would not pay */
};

static size_t index_size(size_t size)
{
    return size / BYTES_PER_ENTRY * sizeof(uint16_t);
}

_Static_assert(LARGEST_SIZE / UNIT <= UINT16_MAX, "the index can reach all the room");

static Proof *proof_at(const Proofs *proofs, size_t offset)
{
    return (Proof *)(proofs->room + offset);
}

static void forget_all(Proofs *proofs)
{
    proofs->index = (uint16_t *)(proofs->room + proofs->size - index_size(proofs->size));
    __builtin_memset(proofs->index, 0, index_size(proofs->size));
    proofs->last = proof_at(proofs, 0);
    proofs->next = proofs->last->next = proofs->last;
    proofs->used = sizeof(Proof);
}

static bool move_to_new_room(Proofs *proofs, size_t size)
{
    uint8_t *room = room_map_table(size);
    if (!room)
        return false;
    proofs_deinit(proofs);
    proofs->room = room;
    proofs->size = size;
    forget_all(proofs);
    return true;
}

bool proofs_init(Proofs *proofs)
{
    *proofs = (Proofs){0};
    return move_to_new_room(proofs, FIRST_SIZE);
}

void proofs_deinit(Proofs *proofs)
{
    room_unmap_table(proofs->room, proofs->size);
}

static const Proof *follow(Proofs *proofs, Proof *proof)
{
    proofs->last->next = proof;
    proofs->next = proof->next;
    return proofs->last = proof;
}

/* Where a proof fails, the word that was there instead says which to try next. */
const Proof *proofs_search(Proofs *proofs, const Caller *caller)
{
    uint32_t generation = trails_generation;
    if (proofs->generation != generation) {
        proofs->generation = generation;
        forget_all(proofs);
    }
    proofs->vacancy = NULL;
    proofs->debt -= proofs->debt > 0;
    if (proofs->debt > DEBT_LIMIT)
        return NULL;
    uint64_t key = caller->return_address ^ caller->stack_pointer << 16;
    for (int tries = 0; tries < TRY_LIMIT; tries++) {
        key *= GOLDEN_RATIO;
        uint16_t *entry = &proofs->index[key >> 48 & (proofs->size / BYTES_PER_ENTRY - 1)];
        if (*entry == 0) {
            proofs->vacancy = entry;
            return NULL;
        }
        Proof *proof = proof_at(proofs, (size_t)*entry * UNIT);
        if (proof_starts_at(proof, *caller)) {
            size_t changed = trail_find_change(proof->checks, proof->check_count);
            if (changed == 0)
                return follow(proofs, proof);
            key ^= *proof->checks[changed - 1].slot;
        }
    }
    proofs->debt += VAIN_SEARCH_DEBT;
    return NULL;
}

void proofs_learn(Proofs *proofs, const Trail *trail, const Caller *caller, WireHeapRef site)
{
    WireHeapSite *sums = room_at(site);
    size_t depth = trail->depth;
    if (!proofs->vacancy || sums->allocations < (int64_t)WORTHY_ALLOCATIONS * WIRE_HEAP_ONE ||
        !trail_meets(trail, &depth, caller))
        return;
    const TrailStep *step = &trail->steps[depth - 1];
    if (step->check_count == 0 || step->check_count > CHECK_LIMIT)
        return;
    size_t repeats = -(size_t)step->check_count % PROOF_STRIDE;
    size_t count = repeats + step->check_count;
    size_t size = sizeof(Proof) + count * sizeof(TrailCheck);
    if (proofs->used + size > proofs->size - index_size(proofs->size)) {
        if (proofs->size == LARGEST_SIZE || !move_to_new_room(proofs, 2 * proofs->size))
            forget_all(proofs);
        return;
    }
    Proof *proof = proof_at(proofs, proofs->used);
    *proof = (Proof){*caller, proof, sums, site, (uint16_t)count, step->frame_pointer_matters};
    for (size_t i = 0; i < count; i++)
        proof->checks[i] = trail->checks[i > repeats ? i - repeats : 0];
    *proofs->vacancy = (uint16_t)(proofs->used / UNIT);
    proofs->used += size;
    follow(proofs, proof);
}
