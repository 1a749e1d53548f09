/* The front end's picture of a job. The hub's thread keeps it up to date; any thread may read it
 * between board_lock and board_unlock. The hub waits meanwhile, so copy or sum what you need, and
 * do no I/O. Times are the front end's CLOCK_MONOTONIC. All text is valid UTF-8, but untrusted. */
#pragma once

#include "record/mpi/glance.h"

enum {
    BOARD_COLUMNS = 240,
    BOARD_CELL_FULL = 60000,
};

typedef struct {
    const char *name; /* the host's; two recorders may share one */
    int64_t cpus;
    int64_t memory_bytes;
    int64_t heard_ns;        /* when its latest report was true */
    int64_t spoke_ns;        /* when anything last came from it */
    int64_t sent_result_ns;  /* when a piece of its result last came, or 0 */
    bool is_finished;        /* it will report no more */
    bool is_through_folder;  /* it cannot reach the hub, and leaves its reports in the folder */
    StoreNodeLoad load;      /* of its last stretch of time, which is empty if there is none yet */
    int64_t clock_offset_ns; /* how far its clock is ahead of the front end's */
    int64_t clock_error_ns;  /* STORE_UNKNOWN while the offset is */
    int64_t deferred_ranks;  /* what its latest report had no room for; later ones bring it */
    int64_t deferred_pairs;
} BoardNode;

/* A rank's time in one column of the history, where BOARD_CELL_FULL is the column's whole length.
 * Time before MPI_Init, after the end, in a pause or not yet reported is not seen. */
typedef struct {
    uint16_t seen;
    uint16_t in_mpi; /* no more than `seen` */
} BoardCell;

typedef struct {
    /* An open call has only its innermost frame until it has lasted a second. Its `peers` are
     * well-formed and below the world's size. `work_frames` has more than one only while the
     * rank is in no call and makes no progress. */
    RankGlance glance;
    const BoardNode *node;
    int64_t heard_ns;      /* when the glance was true */
    int64_t progressed_ns; /* the `heard_ns` of the first glance with this `progress` */
    int64_t lately_ns;     /* what `elapsed_ns` and `mpi_ns` grew by with this glance */
    int64_t lately_mpi_ns;
    BoardCell history[BOARD_COLUMNS];
} BoardRank;

/* One MPI_COMM_WORLD. */
typedef struct {
    uint64_t id;
    int32_t size;
    int32_t heard;     /* how many of `ranks` are not NULL */
    BoardRank **ranks; /* by rank */
    GArray *pairs;     /* GlancePair, in no order; both ranks are below `size` */
} BoardWorld;

typedef struct {
    int64_t start_ns; /* the launch; or 30 s before the first node is heard, if that is later */
    /* Column i of every history begins at start_ns + i * column_ns. Columns are joined in pairs
     * whenever the job outlasts them. */
    int64_t column_ns;
    GPtrArray *nodes;  /* BoardNode, in the order in which they were first heard */
    GPtrArray *worlds; /* BoardWorld, likewise. Most jobs have one; show the last. */
    bool wants_pause;
    int64_t refused_peers; /* attempts to connect without the job's keys */
    int64_t malformed_messages;
    int64_t received_messages;
    int64_t received_bytes;
    GMutex mutex;
} Board;

Board *board_new(void);
void board_free(Board *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Board, board_free)

void board_lock(Board *board);
void board_unlock(Board *board);

/* Takes the lock itself. Nodes follow within a second. */
void board_ask_for_pause(Board *board, bool is_wanted);
