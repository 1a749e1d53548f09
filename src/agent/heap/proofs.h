/* A thread's busy stacks, each with its site and the words on the stack that prove it.
 *
 * A trail knows only the last stack, and a program takes turns at many. A proof that holds saves
 * the walk and every look-up after it. How it was found does not matter, so the first that is tried
 * is simply the one that came next the last time. */
#pragma once

#include "agent/heap/room.h"
#include "agent/trail.h"

enum {
    PROOF_STRIDE = 4,
};

typedef struct Proof {
    _Alignas(sizeof(TrailCheck)) Caller caller;
    struct Proof *next;
    WireHeapSite *sums; /* the site's */
    WireHeapRef site;
    uint16_t check_count; /* whole strides: the outermost is repeated to fill them */
    bool frame_pointer_matters;
    TrailCheck checks[];
} Proof;

/* All are forgotten when the room is full, or code may have changed. */
typedef struct {
    Proof *last;
    Proof *next; /* the last one's, a load sooner */
    uint32_t generation;
    uint32_t debt; /* for searches in vain */
    uint8_t *room; /* a proof that never holds, the others, and at the end the index */
    size_t size;
    size_t used;
    uint16_t *index;   /* of offsets in the room, in units of a check */
    uint16_t *vacancy; /* where the last search would have found its proof; or NULL */
} Proofs;

/* Fails if there is no room. */
bool proofs_init(Proofs *proofs);
void proofs_deinit(Proofs *proofs);

/* NULL if none holds. */
const Proof *proofs_search(Proofs *proofs, const Caller *caller);

/* After a search has failed, and the trail has led to `site`. */
void proofs_learn(Proofs *proofs, const Trail *trail, const Caller *caller, WireHeapRef site);

HOT bool proof_starts_at(const Proof *proof, Caller caller)
{
    return USUALLY(proof->caller.return_address == caller.return_address) &&
           USUALLY(proof->caller.stack_pointer == caller.stack_pointer) &&
           (USUALLY(!proof->frame_pointer_matters) ||
            proof->caller.frame_pointer == caller.frame_pointer);
}

/* The likeliest proof if it holds, or else NULL. Like a trail, it is checked outwards. */
HOT const Proof *proofs_try_next(Proofs *proofs, Caller caller)
{
    Proof *proof = proofs->next;
    if (!proof_starts_at(proof, caller) || RARELY(proofs->generation != trails_generation))
        return NULL;
    const TrailCheck *check = proof->checks + proof->check_count;
    do {
        check -= PROOF_STRIDE;
        if (RARELY(*check[3].slot != check[3].word) || RARELY(*check[2].slot != check[2].word) ||
            RARELY(*check[1].slot != check[1].word) || RARELY(*check[0].slot != check[0].word))
            return NULL;
    } while (check != proof->checks);
    proofs->next = proof->next;
    return proofs->last = proof;
}
