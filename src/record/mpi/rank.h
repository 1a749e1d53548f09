/* Reads one rank's book. The program can write anything there at any time, so each number is read
 * once and then checked. */
#pragma once

#include "record/agent/agent_records.h"
#include "record/mpi/stack_names.h"
#include "record/mpi/tick_map.h"

/* What all the ranks of a recorder share. */
typedef struct {
    AgentRecords *records;
    Profile *profile;
    TickMap ticks;
    TickMoment now;
    StackNames *names;
    uint64_t cookie;
    int64_t trace_budget; /* as asked for */
    uint32_t node_id;
    uint32_t sites_made;
    uint64_t longest_silence_ticks; /* of a thread that counts as polling */
    uint64_t resumed_tick;
    bool is_delayed; /* and so paused, as the recording has yet to start */
    bool is_paused;
    bool is_last_look;
    int64_t patience_ns; /* how long the rings can wait, as the latest look found */
} RankContext;

typedef struct {
    StoreMpiSite row;
    WireMpiSums put; /* when the row was last put */
    bool was_put;
} RankSite;

typedef struct {
    uint64_t put_sum; /* of all its figures, when it was last put in a batch, and in a glance */
    uint64_t glanced_sum;
} RankPair;

/* The book's running totals, as far as slices have taken them. */
typedef struct {
    uint64_t tick;
    uint64_t inside_ticks;
    uint64_t calls;
    uint64_t sent_bytes;
} RankMark;

/* The book's, as of the latest look that found it sound. */
typedef struct {
    uint64_t progress;
    uint64_t calls;
    WireMpiTraffic sent;
    uint64_t untraced_calls;
    uint64_t untraced_ticks;
    uint32_t losses;
} RankCounts;

typedef struct {
    RankContext *context;
    int segment;
    WireMpiBook *book;
    uint64_t tick_shift;    /* for a rank with a clock of its own */
    GHashTable *thread_ids; /* by their numbers in the book */
    uint32_t first_thread_id;
    pid_t pid;
    JitProcess *jit;
    bool shares_pids; /* with the recorder */

    StoreRank row; /* its size is 0 until MPI_Init has returned */
    bool has_other_threads;
    bool buffers_sends;
    bool is_gone;
    bool is_stopped;
    bool was_damaged;       /* and so its figures stay as they were */
    uint64_t seen_tick;     /* of the latest look, or of the one that found it gone */
    uint64_t gone_sequence; /* it sent no record from this one on */
    RankCounts counts;
    RankMark mark;
    int64_t slice_due_ns;

    uint64_t head;
    uint64_t tail;
    int64_t emptied_ns; /* when the ring last was */
    int64_t steps_left;
    int64_t dropped_calls; /* whose steps were in the ring, but of no use */

    GArray *sites; /* RankSite, by its number in the book */
    GArray *pairs; /* RankPair, likewise */
    uint32_t members_put;
    GArray *threads_in_calls; /* the ids of those whose open calls are in the result */
} Rank;

/* NULL, with errno set, if the book cannot be attached. */
Rank *rank_new(RankContext *context, const WireMpiJoined *record, const Thread *thread);
void rank_free(Rank *rank);

static inline bool rank_has_begun(const Rank *rank)
{
    return rank->row.size > 0;
}

/* A look is one of each, with a reading of the clock between. */
void rank_prepare_look(Rank *rank);
void rank_look(Rank *rank);

/* These come after a look: just before a pause begins or ends; to put all that has changed into the
 * profile's batch, which returns whether nothing more will; and to add to a glance. */
void rank_turn_pause(Rank *rank);
bool rank_settle(Rank *rank);
void rank_glance(Rank *rank, Glance *glance);

/* For the files that read each part of the book. */

#define READ_ONCE(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

/* No honest count or sum is larger, and many of these can be added up. */
#define RANK_LARGEST_AMOUNT ((uint64_t)INT64_MAX >> 8)

static inline bool rank_is_amount(uint64_t value)
{
    return value <= RANK_LARGEST_AMOUNT;
}

static inline int64_t rank_amount(uint64_t value)
{
    return (int64_t)MIN(value, RANK_LARGEST_AMOUNT);
}

/* A time of the result's. */
static inline int64_t rank_time(Rank *rank, uint64_t tick)
{
    RankContext *context = rank->context;
    int64_t time_ns = tick_map_time_ns(&context->ticks, tick + rank->tick_shift);
    return profile_time(context->profile, MIN(time_ns, context->now.time_ns));
}

/* Whether the recorder has yet to act on the agents' records before this one. */
bool rank_awaits_records(const Rank *rank, uint64_t sequence);

/* 0 or NULL for one that is not known. */
uint32_t rank_thread_id(const Rank *rank, uint32_t number);

static inline const StoreMpiSite *rank_site(const Rank *rank, uint32_t number)
{
    return number > 0 && number < rank->sites->len
               ? &g_array_index(rank->sites, RankSite, number).row
               : NULL;
}

/* A valid copy of WIRE_MPI_TEXT_SIZE bytes, which lasts for good. */
const char *rank_text(const char *text);
