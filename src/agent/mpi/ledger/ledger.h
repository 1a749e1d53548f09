/* What the MPI wrappers tell the agent, in terms that are the same for every MPI.
 *
 *     MpiCall *call = dwell_mpi_enter(&function, &CALLER);
 *     if (!call)
 *         return real(...);
 *     dwell_mpi_awaits_peer(call, STORE_NEEDS_ALL, peer);
 *     int outcome = real(...);
 *     dwell_mpi_deed(call, &deed);
 *     dwell_mpi_leave(call);
 *
 * Every agent library exports these. Any thread may call them. They leave errno alone, use no heap,
 * never call MPI and never wait for the recorder. Ranks are those of MPI_COMM_WORLD, or -1. */
#pragma once

#include <stddef.h>

#include "agent/caller.h"
#include "store/mpi_rows.h"

/* Its address stands for it, so it must be static. */
typedef struct {
    const char *name;
    uint8_t kind; /* a StoreMpiKind */
} MpiFunction;

typedef struct {
    uint64_t world; /* as in a StoreRank */
    int32_t rank;
    int32_t size;
    const char *library;
    bool has_other_threads; /* it was granted more than MPI_THREAD_FUNNELED */
} MpiIdentity;

typedef struct {
    uint64_t id; /* these three are as in a StoreMpiMember */
    int32_t position;
    int32_t size;
    /* Whom a call on it may wait for, read only while `entry` is 0. NULL means 0, 1, 2... */
    const int32_t *ranks;
    int32_t rank_count; /* 0 if they are not known */
    uint32_t entry;     /* the ledger's; 0 at first */
} MpiCommunicator;

/* One thing that a call did. A blocking call both begins and ends it. Otherwise keep the structure
 * as the call that began it left it, and pass it again from the call that ends it.
 *
 * Bytes count when it begins; only a receive's count when it ends, and till then it needs no peer,
 * tag or ordinal. STORE_DEED_NONE may have bytes too, as a file's. */
typedef struct {
    uint8_t deed; /* a StoreMpiDeed */
    bool begins;
    bool ends;
    int32_t peer; /* or a collective's root */
    int32_t tag;
    uint32_t posted_site; /* this and the next are set when it begins */
    uint64_t posted_tick;
    MpiCommunicator *communicator; /* or NULL */
    /* As in a StoreMpiStep. If 0, it is set to the next: a send's as it begins, a receive's as it
     * ends, and a probe's to that of the receive to come. A collective's is the wrappers' to count.
     */
    int64_t ordinal;
    int64_t sent_bytes;
    int64_t received_bytes;
} MpiDeed;

typedef struct MpiCall MpiCall;

#pragma GCC visibility push(default)

/* NULL if the call is to be passed on and no more: it is made from within another, or before the
 * first of kind STORE_MPI_SETUP, or in a rank's forked child, or nothing is being recorded. A pause
 * is no such reason. `caller` may be a binding of MPI's own, whose frames are dropped later. */
MpiCall *dwell_mpi_enter(const MpiFunction *function, const Caller *caller);

/* Before a call blocks or polls: what for. `need` is a StoreMpiNeed, and the last one given holds.
 * The first adds a peer each time. The second means all of the communicator's ranks, with the
 * ordinal of a collective or else 0. */
void dwell_mpi_awaits_peer(MpiCall *call, uint8_t need, int32_t peer);
void dwell_mpi_awaits_group(MpiCall *call, uint8_t need, MpiCommunicator *communicator,
                            int64_t ordinal);

/* Takes the next ordinal ahead of the deed, as for a receive that is posted with a known peer and
 * tag. `deed` is STORE_DEED_SEND or STORE_DEED_RECEIVE. Returns 0 if it is unknown or needless. */
int64_t dwell_mpi_take_ordinal(uint8_t deed, uint64_t communicator, int32_t peer, int32_t tag);

/* After the real call has returned, any number of times. The first ends the call's time. */
void dwell_mpi_deed(MpiCall *call, MpiDeed *deed);

/* A receive that was begun has ended with no message. */
void dwell_mpi_withdraw_receive(MpiCall *call);

/* A send that was begun has been cancelled, so the receiver will not count it. */
void dwell_mpi_return_ordinal(MpiCall *call, const MpiDeed *send);

/* One of these ends each call. The second is for a poll that found nothing. The third is the quick
 * way for a call whose only deed is a send or a receive, which it both begins and ends. */
void dwell_mpi_leave(MpiCall *call);
void dwell_mpi_leave_fruitless(MpiCall *call);
void dwell_mpi_leave_with(MpiCall *call, MpiDeed *deed);

/* Within MPI_Init, once it has succeeded. */
void dwell_mpi_begin(MpiCall *call, const MpiIdentity *identity);

/* Before the real MPI_Finalize or MPI_Abort, even if it was not entered. `end` is a StoreRankEnd.
 */
void dwell_mpi_end(uint8_t end);

/* At any time. A warning of the result's, which replaces any other on the topic, as "mpi-library".
 */
void dwell_mpi_warn(const char *topic, const char *message);

/* At any time: other code may take the place of some that was unloaded. */
void dwell_mpi_forget_stacks(void);

#pragma GCC visibility pop
