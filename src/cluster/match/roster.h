/* The ranks and communicators of all parts. */
#pragma once

#include "cluster/merge/part.h"

typedef struct {
    const StoreRank *row;
    const MergePart *part;
    uint32_t world; /* the index of its world's first rank */
} RosterRank;

typedef struct {
    int32_t size;
    int32_t present; /* the members that some part has heard from */
} RosterCommunicator;

typedef struct Roster Roster;

Roster *roster_new(const MergePart *parts, size_t count);
void roster_free(Roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

/* The rank that a process is; and another of its world. NULL if there is none. */
const RosterRank *roster_rank_of(const Roster *roster, const MergePart *part, uint32_t process_id);
const RosterRank *roster_peer(const Roster *roster, const RosterRank *rank, int32_t peer);

/* NULL if no part knows it. */
const RosterCommunicator *roster_communicator(const Roster *roster, uint32_t world, uint64_t id);
