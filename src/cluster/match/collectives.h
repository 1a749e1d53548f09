/* Gathers the members of each collective. One costs time and memory by its members. */
#pragma once

#include "cluster/match/roster.h"
#include "cluster/match/side.h"

typedef struct {
    const Side *members; /* those that were traced; there are at least two */
    size_t count;
    bool is_whole;
    const StoreMpiSite *site; /* where one of them began it */
    const Side *root;         /* NULL if it has none, or that was not traced */
} Collective;

typedef struct Collectives Collectives;
typedef void CollectiveVisitor(const Collective *collective, void *context);

/* It keeps at most `limit` members waiting for the rest. */
Collectives *collectives_new(const Roster *roster, size_t limit, CollectiveVisitor *visit,
                             void *context);

/* For a step that ends a collective. */
void collectives_take(Collectives *collectives, uint32_t world, const StoreMpiStep *step,
                      const Side *side);

/* Visits those that never became whole, and frees it. */
void collectives_finish(Collectives *collectives);

/* Tells each member's call whom it had to wait for. */
void collective_blame(const Collective *collective);
