/* The rank-by-time map and the matrix, folded into as many cells as a display has room for. */
#pragma once

#include "ui/monitor/picture.h"

/* `count` ranks from `first`, or all if that is 0. */
typedef struct {
    int32_t first, count;
} Window;

/* Bands of `step` ranks, from `first` up to `end`. The last may have fewer. */
typedef struct {
    int32_t first, end, step, bands;
} Axis;

/* The window is moved and cut to lie within the world. */
Axis axis_fit(Window window, int32_t size, int32_t most_bands);
RankRange axis_band(const Axis *axis, int32_t band);

/* The rank of a row that has been least in MPI. */
typedef struct {
    int32_t rank; /* the row's first, if none has been seen */
    double mpi_share;
    char *node; /* NULL if it has not been heard from */
} RankMapLeader;

typedef struct {
    Axis ranks;
    int32_t columns;
    int64_t column_ns;
    /* Row by row; NAN where nothing was seen. Of several ranks it is the least share, since a mean
     * would hide the one that the others wait for. */
    float *mpi_shares;
    RankMapLeader *leaders; /* by row */
} RankMap;

RankMap *rank_map_take(Board *board, Window ranks, int32_t most_rows, int32_t most_columns);
void rank_map_free(RankMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RankMap, rank_map_free)

typedef struct {
    double messages, bytes;
} Traffic;

typedef struct {
    Axis senders, receivers;
    Traffic *cells; /* row by row */
} Matrix;

Matrix *matrix_take(Board *board, Window senders, Window receivers, int32_t most_rows,
                    int32_t most_columns);
void matrix_free(Matrix *matrix);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Matrix, matrix_free)
