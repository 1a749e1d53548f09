/* A made-up MPI job. In each round every rank computes, sends to its neighbours in a ring, receives
 * from them, and joins an MPI_Allreduce. One rank computes longer than the rest. All is a function
 * of the rank and the time since MPI_Init, so that glances and results agree. */
#pragma once

#include "record/clock.h"
#include "record/mpi/glance.h"

enum {
    PLAY_HALO_BYTES = 8192,
    PLAY_REDUCED_BYTES = 8,
    PLAY_CODE_DEPTH = 2,
};

typedef struct {
    int nodes;
    int ranks_per_node;
    int peers;
    int slow_rank;
    int frequency;
    int64_t rounds;
    int64_t round_ns;
    /* After the rounds the slow rank and the next wait for each other this long, and the rest for
     * them. Then all die. */
    int64_t deadlock_ns;
    int64_t skew_ns; /* how far each node's clock is ahead of the one before */
    uint64_t world;
    int64_t start_ns; /* by CLOCK_MONOTONIC and CLOCK_REALTIME */
    int64_t start_realtime_ns;
} Play;

typedef enum {
    PLAY_SOLVE,
    PLAY_SEND,
    PLAY_RECEIVE,
    PLAY_REDUCE,
    PLAY_PHASES,
} PlayPhase;

typedef struct {
    const char *call; /* NULL for PLAY_SOLVE */
    GlanceFrame frames[PLAY_CODE_DEPTH];
} PlayCode;

extern const PlayCode play_code[PLAY_PHASES];

static inline int play_size(const Play *play)
{
    return play->nodes * play->ranks_per_node;
}

static inline int64_t play_length_ns(const Play *play)
{
    return play->rounds * play->round_ns + play->deadlock_ns;
}

/* Whom the rank's send number `index` is for, and whom that receive is from. */
int play_target(const Play *play, int rank, int index);
int play_source(const Play *play, int rank, int index);

/* When, within a round, a rank's send starts; number `peers` is the end of the last. */
int64_t play_send_ns(const Play *play, int rank, int index);

/* When a receive ends that starts at `start_ns`. */
int64_t play_received_ns(const Play *play, int rank, int index, int64_t start_ns);

/* When a phase starts within a round. */
int64_t play_phase_ns(const Play *play, int rank, PlayPhase phase);

/* The call that a rank is stuck in after the rounds. The caller frees its `peers`. */
GlanceCall play_stuck_call(const Play *play, int rank, PlayPhase *phase);

Glance *play_glance(const Play *play, int node, int64_t time_ns);
StoreNodeLoad play_load(const Play *play, int64_t start_ns, int64_t end_ns);

/* The caller frees the `name`. */
StoreNode play_node(const Play *play, int node);

/* `readings` are StoreClockReadings, by this machine's clock. */
bool play_write_result(const Play *play, int node, const GArray *readings, const char *path,
                       GError **error);
