/* The job at one moment, in a form that all displays share. */
#pragma once

#include "analysis/stall/rank_set.h"
#include "analysis/stall/stall.h"
#include "cluster/front/board.h"

/* Ranks that are in the same call, or computing, at the same line. */
typedef struct {
    const char *what;  /* "MPI_Recv", "computing", "silent", "finalized" and so on */
    const char *place; /* "exchange (ring.c:41)", or NULL */
    bool is_in_mpi;
    RankSet *ranks;
    int64_t rank_count;
    int64_t longest_ns; /* of the calls */
} Activity;

typedef struct {
    const char *name;
    unsigned number;   /* in the order in which they were first heard */
    const char *state; /* "reporting", "silent" or "finished" */
    bool is_silent;
    int64_t age_ns; /* of its latest report */
    int64_t cpus, rank_count;
    int64_t used_bytes, memory_bytes;
    double busy; /* a share of all its CPUs; this and the next are NAN at first */
    double received_per_s, sent_per_s;
} PictureNode;

typedef struct {
    int64_t elapsed_ns;
    unsigned world_count; /* the rest is about picture_world */
    int32_t size;
    bool wants_pause;
    double mpi_share, recent_mpi_share; /* NAN if nothing was seen */
    int32_t busiest_rank;               /* with the least share in MPI; STORE_UNKNOWN if none */
    double busiest_share;
    int64_t calls, sent_messages, sent_bytes;
    int64_t refused_peers, malformed_messages;
    GArray *nodes; /* of PictureNode, the silent ones first */
    unsigned silent_nodes, lagging_nodes;
    GPtrArray *activities;        /* the most common first */
    const Activity **activity_of; /* by rank */
    Stall *stall;                 /* NULL while the job moves */
    GStringChunk *strings;
} Picture;

/* It locks the board itself. A stall is no progress for `patience_ns`. */
Picture *picture_take(Board *board, int64_t patience_ns);
void picture_free(Picture *picture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Picture, picture_free)

/* `rank` may be of a larger world, which came after the picture was taken. */
const Activity *picture_activity(const Picture *picture, int32_t rank);

/* What the figures do not show, or may be wrong in: a sentence each. The caller frees the array. */
GPtrArray *picture_warnings(const Picture *picture);

/* For those who read the board by themselves, while it is locked. The world is the latest that
 * still runs, or else the latest of all, or NULL. */
const BoardWorld *picture_world(const Board *board);
bool picture_node_is_silent(const BoardNode *node, int64_t now_ns);
int64_t picture_now_ns(void);

/* "exchange (ring.c:41)" */
void picture_append_frame(GString *text, const GlanceFrame *frame);
