/* What -a mpi adds to a result. A rank is one of MPI_COMM_WORLD, or STORE_UNKNOWN; rows belong to a
 * rank through its process. The numbers of these enumerations are part of the format. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    STORE_CLOCK_OWN,       /* the result's times are this node's */
    STORE_CLOCK_FRONT_END, /* aligned by readings of the front end's clock */
    STORE_CLOCK_MESSAGES,  /* by the job's own messages and collectives */
    STORE_CLOCK_CALENDAR,  /* only by the time of day */
    STORE_CLOCK_SOURCES,
} StoreClockSource;

/* One recorder's share of a job. A node's own result has one such row. */
typedef struct {
    uint32_t id;
    const char *name;
    int64_t cpus;
    int64_t memory_bytes;
    int64_t start_ns;
    int64_t end_ns;       /* as far as it has recorded */
    bool is_finished;     /* false if its recorder was stopped short, or is still at work */
    int64_t monotonic_ns; /* its own CLOCK_MONOTONIC and CLOCK_REALTIME at `start_ns` */
    int64_t realtime_ns;
    uint8_t clock_source;    /* a StoreClockSource */
    int64_t clock_offset_ns; /* how far its CLOCK_MONOTONIC was ahead of the first node's */
    int64_t clock_drift_ppb; /* how much faster it ran */
    int64_t clock_error_ns;  /* how far off its times may still be, or STORE_UNKNOWN */
} StoreNode;

/* A node asked the front end for the time. Only a node's own result has these. */
typedef struct {
    int64_t asked_ns; /* these two are the node's CLOCK_MONOTONIC, and the third the front end's */
    int64_t answered_ns;
    int64_t front_ns;
} StoreClockReading;

/* What a whole node did in a stretch of time. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t node_id;
    int64_t busy_ns;    /* of all its CPUs together */
    int64_t used_bytes; /* of memory, at the end */
    int64_t received_bytes;
    int64_t sent_bytes;
} StoreNodeLoad;

typedef enum {
    STORE_RANK_RUNNING, /* when last seen */
    STORE_RANK_FINALIZED,
    STORE_RANK_ABORTED, /* it called MPI_Abort */
    STORE_RANK_DIED,    /* it ended in any other way */
    STORE_RANK_ENDS,
} StoreRankEnd;

/* A process that has called MPI_Init. Written, it replaces the process's row. */
typedef struct {
    uint32_t process_id;
    uint32_t node_id;
    uint64_t world; /* the same for the ranks of one MPI_COMM_WORLD; a result may have several */
    int32_t rank;
    int32_t size;
    const char *library; /* as in "Open MPI 4.1.4" */
    uint8_t end;         /* a StoreRankEnd */
    int64_t start_ns;    /* when MPI_Init returned */
    int64_t end_ns;      /* when MPI_Finalize was called; or else when the rank was last seen */
    /* Parts of that time: with any thread in MPI, an open call included; and not collected. */
    int64_t mpi_ns;
    int64_t paused_ns;
    /* Calls that are in the totals, but have no step; and when the budget ran out, if it did. */
    int64_t untraced_calls;
    int64_t untraced_ns;
    int64_t budget_spent_ns;
} StoreRank;

typedef enum {
    STORE_MPI_OTHER,
    STORE_MPI_SETUP, /* MPI_Init and MPI_Finalize, which are no part of a rank's `mpi_ns` */
    STORE_MPI_POINT_TO_POINT,
    STORE_MPI_COMPLETION, /* MPI_Wait, MPI_Test and their kin */
    STORE_MPI_BARRIER,
    STORE_MPI_ONE_TO_ALL,
    STORE_MPI_ALL_TO_ONE,
    STORE_MPI_ALL_TO_ALL,
    STORE_MPI_LOOSE_COLLECTIVE, /* in which a rank need not wait for all: scans, neighbourhoods */
    STORE_MPI_ONE_SIDED,
    STORE_MPI_FILE,
    STORE_MPI_KINDS,
} StoreMpiKind;

/* A rank's calls of one MPI function from one stack that have returned so far. The stack's leaf is
 * the caller of the MPI library. Written, it replaces the row with its id. */
typedef struct {
    uint32_t id;
    uint32_t process_id;
    uint32_t stack_id;
    const char *call; /* by its C name, whatever the binding */
    uint8_t kind;     /* a StoreMpiKind */
    int64_t calls;
    /* Bytes count at the call that began the transfer, though a later one may have ended it. */
    int64_t sent_bytes;
    int64_t received_bytes;
    int64_t total_ns;
    int64_t longest_ns;
} StoreMpiSite;

/* A site's transfers of from_bytes <= size < 2 * from_bytes, or of none. Replaces its row. */
typedef struct {
    uint32_t site_id;
    int64_t from_bytes;
    int64_t messages;
    int64_t bytes;
} StoreMpiSize;

/* What a rank has sent or put to another, or got from it. Written, it replaces its row. */
typedef struct {
    uint32_t process_id;
    int32_t peer;
    uint8_t deed; /* STORE_DEED_SEND, STORE_DEED_PUT or STORE_DEED_GET */
    int64_t messages;
    int64_t bytes;
} StoreMpiPair;

/* A rank's place in a communicator that its steps mention. */
typedef struct {
    uint32_t process_id;
    uint64_t communicator; /* the same on all its members, and never 0 */
    int32_t position;      /* in an intercommunicator, among both groups */
    int32_t size;
} StoreMpiMember;

typedef enum {
    STORE_NEEDS_UNKNOWN,
    STORE_NEEDS_ALL,        /* each of the peers must send or receive */
    STORE_NEEDS_ANY,        /* any one will do */
    STORE_NEEDS_COLLECTIVE, /* the peers must enter the same collective */
    STORE_NEEDS,
} StoreMpiNeed;

/* What else might end an open call, or make it no wait at all. */
enum {
    STORE_LEEWAY_SENDS = 1, /* the rank has non-blocking sends that no call has yet completed */
    STORE_LEEWAY_RECEIVES = 2,
    STORE_LEEWAY_THREADS = 4,  /* other threads of it may make calls */
    STORE_LEEWAY_POLLING = 8,  /* the thread is not held in the call, but keeps making it */
    STORE_LEEWAY_STOPPED = 16, /* by a signal or a debugger */
    STORE_LEEWAY_ALL = 31,
};

/* The call that a thread was in when it was last seen. It is in no site's totals. Written, it
 * replaces the thread's row; without a site, it withdraws it. */
typedef struct {
    uint32_t thread_id;
    uint32_t site_id;
    int64_t since_ns;
    uint8_t need;          /* a StoreMpiNeed */
    const char *peers;     /* ranks, as in "3" or "0-7,12"; NULL if they are unknown */
    uint64_t communicator; /* these two are a collective's, as in a step */
    int64_t ordinal;
    uint8_t leeway;
} StoreMpiOpenCall;

/* A rank's time between MPI_Init and MPI_Finalize, in pieces. No budget limits these. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t process_id;
    int64_t mpi_ns;
    int64_t calls;
    int64_t sent_bytes;
} StoreMpiSlice;

typedef enum {
    STORE_DEED_NONE,
    STORE_DEED_SEND,
    STORE_DEED_RECEIVE,
    STORE_DEED_PROBE, /* it found the message, which a later step receives */
    STORE_DEED_COLLECTIVE,
    STORE_DEED_PUT,
    STORE_DEED_GET,
    STORE_DEEDS,
} StoreMpiDeed;

/* A traced call, with one thing that it did. A call that did several has a step for each, one after
 * another and with the same times. A thread's steps are in order.
 *
 * A blocking call both begins and ends its deed. A non-blocking send or collective has two steps
 * that agree from `deed` on; a non-blocking receive has only the one that ends it. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t thread_id;
    uint32_t site_id;
    int64_t calls;  /* 0 after a call's first step; above 1 for a run of polls that found nothing */
    int64_t gap_ns; /* the time between such polls */
    uint8_t begins;
    uint8_t ends;
    uint8_t deed;      /* a StoreMpiDeed */
    int64_t posted_ns; /* the start and the site of the call that began the deed */
    uint32_t posted_site_id;
    int32_t peer; /* or a collective's root */
    int32_t tag;
    uint64_t communicator;
    /* Which message it is of those that have this communicator, sender, receiver and tag, or which
     * collective of the communicator; from 1, counting the untraced. 0 if that is not known. */
    int64_t ordinal;
    int64_t sent_bytes;
    int64_t received_bytes;
} StoreMpiStep;

/* The rest comes of matching the steps of all ranks, so a node's own result has none of it. */

/* From the start of the call that sent it to the end of the one that received it. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t from_thread_id;
    uint32_t to_thread_id;
    uint32_t send_site_id;
    uint32_t receive_site_id;
    int32_t tag;
    int64_t bytes;
} StoreMpiMessage;

typedef enum {
    STORE_LATE_SENDER,
    STORE_LATE_RECEIVER,
    STORE_WAIT_AT_COLLECTIVE,
    STORE_MPI_PATTERNS,
} StoreMpiPattern;

/* Part of a call in which it could not go on, as another rank had yet to make its own. A thread's
 * waits do not overlap, but come in no order. One in a run of polls may begin before its call. */
typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    uint32_t thread_id;
    uint32_t site_id;
    uint32_t late_site_id; /* the other rank's call */
    uint8_t pattern;       /* a StoreMpiPattern */
} StoreMpiWait;

/* All the waits that agree in the first three fields. Written, it adds to its row. */
typedef struct {
    uint32_t site_id;
    uint32_t late_site_id; /* 0 for the least of very many, which are summed together */
    uint8_t pattern;
    int64_t waits;
    int64_t wait_ns;
    int64_t longest_ns;
} StoreMpiWaitTotal;

#define STORE_OFF_CPU "[off CPU]" /* a stand-in, and a stack of its own, that only delays have */

/* How much of others' waiting for a late call passed while its rank was in this stack. Written, it
 * adds to its row. */
typedef struct {
    uint32_t late_site_id;
    uint32_t stack_id;
    int64_t wait_ns;
} StoreMpiDelay;
