/* The ranks and communicators of an archive. It holds the ranks that the filters keep, as a job of
 * their own: a rank's place in a communicator is counted among those. */
#pragma once

#include "analysis/selection.h"

typedef struct {
    uint64_t world;
    uint64_t id;
    uint32_t index;
    GArray *members;     /* indexes of ranks, as uint64_t, in its order */
    GHashTable *by_rank; /* from a rank of the world to its place, plus one */
    int32_t size;        /* with all its members */
    bool is_like_world;
} Communicator;

typedef struct {
    GPtrArray *ranks;         /* StoreRanks, by world and rank */
    uint32_t *by_process;     /* their indexes, plus one */
    GPtrArray *communicators; /* by index */
    GHashTable *by_id;        /* a set of the same */
} Places;

Places *places_new(const Selection *selection);
void places_free(Places *places);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Places, places_free)

/* NULL unless that rank is a member. */
const Communicator *places_find(const Places *places, const StoreRank *rank, uint64_t id);

/* The place of a rank of the world; -1 if it has none. */
static inline int32_t communicator_place(const Communicator *communicator, int32_t rank)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(communicator->by_rank, GINT_TO_POINTER(rank))) - 1;
}
