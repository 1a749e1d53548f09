/* What each open call waits for, and which ranks can therefore never go on. */
#pragma once

#include "analysis/stall/rank_set.h"
#include "analysis/stall/stall.h"

/* Calls that wait for the same share one, so a collective of N ranks costs N, and not N squared. */
typedef struct {
    unsigned index;
    RankSet *awaited; /* empty for a collective that all have entered */
    /* Any one of them will do; or it is not known which of them have done their part, so that only
     * if all are stuck is the call surely so. */
    bool takes_any;
    bool is_mismatched; /* its ranks have entered different collectives */
} Need;

/* Why a call that seems to wait for ever might end all the same. */
typedef enum {
    DOUBT_NONE,
    DOUBT_TRANSFER,
    DOUBT_PASSED, /* a rank that is not in the collective may have left it already */
    DOUBT_THREADS,
    DOUBT_POLLING,
    DOUBT_STOPPED,
} Doubt;

typedef struct {
    int32_t rank;
    const StallCall *call;
    Need *need; /* NULL if that is unknown */
    Doubt doubt;
} Wait;

typedef struct {
    const StallRank *ranks;
    int32_t size;
    Wait *all; /* by rank */
    unsigned count;
    unsigned *first_of; /* where each rank's are in `all`; the last is `count` */
    GPtrArray *needs;
} Waits;

void waits_init(Waits *waits, const StallRank *ranks, int32_t size);
void waits_clear(Waits *waits);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Waits, waits_clear)

/* For each rank, whether it has ended or can never go on, though all others do what they can. With
 * `heeds_doubts`, a call that there is a doubt about is taken to end. The caller frees it. */
bool *waits_find_stuck(const Waits *waits, bool heeds_doubts);
