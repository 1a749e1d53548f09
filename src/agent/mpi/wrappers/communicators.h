/* Communicators: who is in them, and an id on which their members agree without a word between
 * them. Windows, files and persistent collectives each get a duplicate, in which to count their own
 * collectives. */
#pragma once

#include "agent/mpi/ledger/ledger.h"
#include "agent/mpi/wrappers/real.h"
#include "agent/mpi/wrappers/tables.h"

typedef enum {
    OWNER_COMMUNICATOR,
    OWNER_WINDOW,
    OWNER_FILE,
    OWNERS,
} Owner;

/* The world ranks of a group, which duplicates share. */
typedef struct {
    int holders;
    int32_t ranks[];
} Members;

typedef struct {
    MpiCommunicator books; /* its id is 0 if the members could not agree on one */
    Members *members;      /* of the peers; NULL if each one's rank is that in the world */
    int peers;             /* in an intercommunicator, these are the other group */
    int rank;
    int size;
    bool is_inter;
    bool is_permanent;
    /* A receive took one whose sender or tag was never told, so later ones cannot be numbered. */
    bool has_missed_message;
    int holders;
    int64_t collectives; /* that it has begun */
    Link link;
} Communicator;

#pragma GCC visibility push(hidden)

/* The second has no members. It stands in wherever there is no other, so none is ever NULL. */
extern Communicator communicator_world, communicator_unknown;

/* Enters MPI_COMM_WORLD and MPI_COMM_SELF. */
void communicators_open(void);

/* What these return is held, and must be released or entered. The first accepts any handle. */
Communicator *communicator_find(Owner owner, uint64_t key);
Communicator *communicator_hold(Communicator *communicator);
/* These two follow the collective on `parent` that has made the new one. */
Communicator *communicator_duplicate(Communicator *parent);
Communicator *communicator_divide(const Communicator *parent, MPI_Comm handle);
/* One that only its own members have made. They agree on `tag`. */
Communicator *communicator_form(MPI_Comm handle, int tag);
/* One whose making was not seen. */
Communicator *communicator_adopt(MPI_Comm handle);
/* Takes it out of the table. */
Communicator *communicator_withdraw(Owner owner, uint64_t key);

void communicator_enter(Owner owner, uint64_t key, Communicator *communicator);
void communicator_drop(Communicator *communicator);

#pragma GCC visibility pop

static inline void communicator_release(Communicator *communicator)
{
    if (!communicator->is_permanent)
        communicator_drop(communicator);
}

/* -1 for MPI_ANY_SOURCE and its like, and for a process of another world. */
static inline int32_t communicator_world_rank(const Communicator *communicator, int peer)
{
    if (peer < 0 || peer >= communicator->peers)
        return -1;
    return communicator->members ? communicator->members->ranks[peer] : peer;
}

static inline MpiCommunicator *communicator_books(Communicator *communicator)
{
    return communicator->books.id ? &communicator->books : NULL;
}
