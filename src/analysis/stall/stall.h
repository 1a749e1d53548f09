/* Who waits for whom in an MPI job that has stopped moving, and whether that is a deadlock. */
#pragma once

#include "store/reader.h"

/* A call that has been open for long. */
typedef struct {
    const char *call;
    int64_t for_ns;
    uint8_t need; /* this and the next four are as in a StoreMpiOpenCall */
    uint8_t leeway;
    const char *peers;
    uint64_t communicator;
    int64_t ordinal;
    const char *stack; /* "main > run > exchange (ring.c:41)", or NULL */
} StallCall;

typedef enum {
    STANDING_UNHEARD, /* nothing recent is known of it */
    STANDING_COMPUTING,
    STANDING_CALLING, /* it is in a call that began only lately */
    STANDING_WAITING,
    STANDING_FINALIZED, /* from here on, it will never send again */
    STANDING_ABORTED,
    STANDING_DIED,
} Standing;

typedef struct {
    Standing standing;
    const StallCall *calls; /* at least one if it is waiting, and otherwise none */
    unsigned call_count;
    const char *place; /* where it is computing, or NULL */
} StallRank;

typedef enum {
    STALL_HELD_UP,  /* by ranks or transfers that may yet get on */
    STALL_DOUBTFUL, /* a deadlock, unless something that cannot be seen from here ends it */
    STALL_DEADLOCK,
    STALL_VERDICTS,
} StallVerdict;

/* Ranks that are in the same plight at the same place. */
typedef struct {
    const char *ranks; /* "0-7,12" */
    const char *brief; /* the same, cut short if there are many ranges */
    int64_t rank_count;
    bool is_cause;         /* the others wait because of these */
    const char *state;     /* "deadlocked", "waiting", "computing", "finalized" and so on */
    const char *call;      /* this and the next two may be NULL */
    const char *waits_for; /* "3", "some of 0-7", "rank+1", "each other" */
    const char *stack;
    int64_t for_ns; /* the shortest of their waits, or STORE_UNKNOWN */
} StallStory;

typedef struct {
    StallVerdict verdict;
    const char *headline; /* whole sentences of raw text, which name the cause */
    int64_t waiting_ranks;
    int64_t for_ns;  /* for which all of those have waited */
    GArray *stories; /* of StallStory: the causes, and then the largest groups */
    GStringChunk *strings;
} Stall;

/* How long a wait must last to be a stall, unless the user says otherwise. */
#define STALL_USUAL_NS 5000000000

/* More than any machine has, yet few enough to hold. */
#define STALL_MOST_RANKS (1 << 22)

/* `ranks` are all those of one world, in order. NULL if none of them is waiting. The time taken
 * grows with the ranks and the ranges in their peers, times a logarithm. */
Stall *stall_explain(const StallRank *ranks, int32_t size);
void stall_free(Stall *stall);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stall, stall_free)

/* "held_up", "possible_deadlock" or "deadlock" */
const char *stall_verdict_name(StallVerdict verdict);

/* "ranks 0-2: waiting in MPI_Barrier for 12.0 s, on rank 3". The caller frees it. */
char *stall_tell_story(const StallStory *story);

/* A Stall for each world in which a call had been open for a second when the job was last seen,
 * the gravest first. It is empty for a job that ended well. NULL if the timeline is damaged. */
GPtrArray *stalls_of_result(const Result *result, GError **error);

/* The first of those that is a hang, and no ordinary wait that the job's end cut into; or NULL. */
const Stall *stalls_find_hang(const GPtrArray *stalls, int64_t elapsed_ns);
