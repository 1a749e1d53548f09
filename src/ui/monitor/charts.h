/* The rank-by-time map and the matrix, summed into as many cells as a display has room for. */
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

typedef struct {
    Axis ranks;
    int32_t columns;
    int64_t column_ns;
    float *mpi_shares; /* row by row; NAN where nothing was seen */
    char **nodes;      /* for each row, that of its first rank, or NULL */
} RankMap;

RankMap *rank_map_take(Board *board, Window ranks, int32_t most_rows, int32_t most_columns);
void rank_map_free(RankMap *map);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RankMap, rank_map_free)

/* "MPI_Recv in exchange (ring.c:41)": the most common in the range, after how many are in it unless
 * that is all. The caller frees it. */
char *rank_map_activity(const Picture *picture, RankRange range);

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
