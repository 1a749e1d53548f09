/* A rank's book: its totals, what its threads are in, and a ring of its steps.
 *
 * The rank makes the segment and the recorder attaches it, so it outlasts a rank that is killed.
 * Only the pages that are used take memory. A table's entries never move, and each is filled in
 * before the table's count includes it. Kinds, deeds, needs and ends are those of the result. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "wire/records.h"

enum {
    WIRE_MPI_NODES = 1 << 19,
    WIRE_MPI_SITES = 1 << 15,
    WIRE_MPI_PAIRS = 1 << 18,
    WIRE_MPI_COMMUNICATORS = 1 << 18,
    WIRE_MPI_RANGES = 1 << 19,
    WIRE_MPI_THREADS = 1 << 10,
    WIRE_MPI_STEPS = 1 << 16,
    WIRE_MPI_AWAITED_PEERS = 64,
    WIRE_MPI_BUCKETS = 49, /* by the number of bits in the size */
    WIRE_MPI_TEXT_SIZE = 64,
};

/* Part of the memory that the recorder shares with all agents. */
typedef struct {
    _Alignas(64) bool counts_cycles; /* else a tick is a nanosecond of CLOCK_MONOTONIC */
    _Atomic bool is_paused;
    uint64_t longest_run_ticks;     /* of polls in one step */
    uint64_t longest_silence_ticks; /* between polls, if the thread is to count as polling */
    int64_t trace_budget;           /* as asked for; negative to go by the job's size */
} WireMpiShared;

static inline int64_t wire_mpi_budget(int64_t asked, int32_t job_size)
{
    enum {
        FOR_RANK = 1000000,
        FOR_JOB = 16000000,
    };
    if (asked >= 0)
        return asked;
    return job_size > FOR_JOB / FOR_RANK ? FOR_JOB / job_size : FOR_RANK;
}

/* A stack. */
typedef struct {
    uint64_t location; /* a CodeLocation, whose module id indexes the module table */
    uint32_t parent;
} WireMpiNode;

typedef struct {
    uint64_t messages;
    uint64_t bytes;
} WireMpiTraffic;

typedef struct {
    uint64_t calls;
    uint64_t ticks;
    uint64_t longest_ticks;
    uint64_t sent_bytes;
    uint64_t received_bytes;
    uint64_t transfers; /* in all of the site's sizes */
} WireMpiSums;

typedef struct {
    _Alignas(64) WireMpiSums sums;
    uint64_t sequence; /* the channel's records before this tell of the stack's modules */
    uint32_t node;
    uint32_t kind;
    char call[WIRE_MPI_TEXT_SIZE];
    WireMpiTraffic sizes[WIRE_MPI_BUCKETS];
} WireMpiSite;

typedef enum {
    WIRE_MPI_SENT,
    WIRE_MPI_PUT,
    WIRE_MPI_GOT,
    WIRE_MPI_WAYS,
} WireMpiWay;

typedef struct {
    int32_t peer;
    WireMpiTraffic ways[WIRE_MPI_WAYS];
} WireMpiPair;

typedef struct {
    int32_t first;
    int32_t last;
} WireMpiRange;

/* The first entry stands for none. */
typedef struct {
    uint64_t id;
    int32_t position;
    int32_t size;
    uint32_t first_range; /* of the ranks that a call on it may wait for */
    uint32_t range_count;
} WireMpiCommunicator;

typedef struct {
    uint64_t start_tick;
    uint64_t end_tick;
    uint64_t posted_tick;
    int64_t ordinal;
    union {
        struct {
            int64_t sent_bytes;
            int64_t received_bytes;
        };
        struct { /* of a run */
            uint64_t polls;
            uint64_t gap_ticks;
        };
    };
    int32_t peer;
    int32_t tag;
    uint32_t communicator;
    uint32_t thread;
    uint16_t site;
    uint16_t posted_site;
    uint8_t deed;
    uint8_t begins;
    uint8_t ends;
    uint8_t role; /* a WireMpiRole */
} WireMpiStep;

typedef enum {
    WIRE_MPI_FIRST, /* of its call's steps */
    WIRE_MPI_FURTHER,
    WIRE_MPI_RUN, /* of polls that found nothing */
} WireMpiRole;

typedef struct {
    _Atomic uint64_t since_tick; /* 0 if there is no call; the rest holds while this does */
    uint32_t site;
    uint32_t need;
    uint32_t communicator; /* if it waits for its ranks */
    uint32_t peer_count;   /* which may be more than are listed */
    int64_t ordinal;
    int32_t peers[WIRE_MPI_AWAITED_PEERS];
} WireMpiOpenCall;

/* A later thread may take its place. */
typedef struct {
    _Alignas(64) _Atomic uint32_t number; /* from 1, as in a WireMpiJoined and a step */
    WireMpiOpenCall call;
    WireMpiOpenCall poll; /* the first of those since it last got something done */
    _Atomic uint64_t last_poll_tick;
    WireMpiStep run; /* which has yet to enter the ring, if it has polls */
} WireMpiThread;

typedef struct {
    uint64_t world;
    int32_t rank;
    int32_t size;
    uint8_t has_other_threads;
    char library[WIRE_MPI_TEXT_SIZE];
} WireMpiIdentity;

/* What ran out of room, or went wrong. */
typedef enum {
    WIRE_MPI_NO_STACKS = 1 << 0,
    WIRE_MPI_NO_PAIRS = 1 << 1,
    WIRE_MPI_NO_COMMUNICATORS = 1 << 2,
    WIRE_MPI_NO_ORDINALS = 1 << 3,
    WIRE_MPI_CALLS_UNSEEN = 1 << 4,
    WIRE_MPI_ALL_LOSSES = (1 << 5) - 1,
} WireMpiLoss;

typedef struct {
    uint64_t cookie; /* the channel's */
    _Atomic bool is_attached;
    _Atomic bool has_exited; /* though it may linger */
    WireMpiIdentity identity;
    _Atomic uint64_t start_tick; /* 0 until the identity is there */
    _Atomic uint64_t end_tick;
    _Atomic uint64_t resumed_tick; /* the recorder's: when the last pause ended */
    _Atomic uint32_t end;
    _Atomic uint32_t losses;
    _Atomic uint64_t budget_spent_tick;
    _Atomic uint64_t joined_sequence; /* the channel's records before this tell of all threads */
    _Atomic uint32_t node_count;
    _Atomic uint32_t site_count;
    _Atomic uint32_t pair_count;
    _Atomic uint32_t communicator_count;
    _Atomic uint32_t thread_count;

    /* Twice the ticks with any thread in MPI. While one is, it is odd, and lacks twice the present
     * tick. One word, so that it is never seen half changed. */
    _Alignas(64) _Atomic uint64_t inside;
    _Atomic uint64_t head;
    uint64_t progress;
    uint64_t calls;
    WireMpiTraffic sent;
    uint32_t pending_sends; /* begun, and not seen to end */
    uint32_t pending_receives;
    uint64_t untraced_calls;
    uint64_t untraced_ticks;
    _Alignas(64) _Atomic uint64_t tail;

    WireMpiThread threads[WIRE_MPI_THREADS];
    WireMpiStep steps[WIRE_MPI_STEPS];
    WireMpiSite sites[WIRE_MPI_SITES];
    WireMpiNode nodes[WIRE_MPI_NODES];
    WireMpiPair pairs[WIRE_MPI_PAIRS];
    WireMpiCommunicator communicators[WIRE_MPI_COMMUNICATORS];
    WireMpiRange ranges[WIRE_MPI_RANGES];
} WireMpiBook;

enum {
    WIRE_MPI_JOINED = WIRE_FAMILY_MPI,
    WIRE_MPI_WARNING,
};

/* The sender is about to make its first call. */
typedef struct {
    WireHeader header;
    int32_t segment; /* the book's */
    uint32_t thread;
    int64_t clock_ns; /* the header's time, as the sender's clock had it */
} WireMpiJoined;

/* Then the message. */
typedef struct {
    WireHeader header;
    char topic[WIRE_MPI_TEXT_SIZE];
} WireMpiWarning;
