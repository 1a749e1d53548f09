/* What a rank has done so far and is doing now, for those who watch it live. */
#pragma once

#include <glib.h>

#include "store/rows.h"

typedef struct {
    const char *function;
    const char *file; /* NULL if unknown */
    uint32_t line;
} GlanceFrame;

/* A call that a thread is in or, if it does nothing but poll, keeps making. */
typedef struct {
    const char *call;
    int64_t for_ns;
    uint8_t need; /* this and the next three are as in a StoreMpiOpenCall */
    const char *peers;
    uint64_t communicator;
    int64_t ordinal;
    const GlanceFrame *frames; /* from the caller of the MPI library outwards */
    size_t frame_count;
    uint8_t leeway; /* as in a StoreMpiOpenCall */
} GlanceCall;

typedef struct {
    int32_t rank;
    int32_t peer;
    int64_t messages;
    int64_t bytes;
    uint64_t world;
} GlancePair;

typedef struct {
    uint64_t world;
    int32_t rank;
    int32_t size;
    int32_t pid;
    uint8_t end;        /* a StoreRankEnd */
    int64_t elapsed_ns; /* these five are since MPI_Init, without pauses */
    int64_t mpi_ns;
    int64_t calls;
    int64_t sent_messages;
    int64_t sent_bytes;
    int64_t progress;       /* grows with each call that gets something done, even in a pause */
    bool has_other_threads; /* which could yet make calls: it asked for more than one */
    const GlanceCall *open_calls;
    size_t open_call_count;
    const GlanceFrame *work_frames; /* where it was lately sampled outside MPI, innermost first */
    size_t work_frame_count;
} RankGlance;

/* All of one recorder's ranks. It owns all that they point to. */
typedef struct {
    GArray *ranks; /* RankGlance */
    GArray *pairs; /* GlancePair: the totals of those that have changed since the last glance */
    GPtrArray *memory;
} Glance;

Glance *glance_new(void);

/* Makes it the owner of `memory`, which is g_malloc's or NULL, and returns that. */
void *glance_keep(Glance *glance, void *memory);

void glance_free(Glance *glance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Glance, glance_free)
