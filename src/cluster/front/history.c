#include "cluster/front/history.h"

static void join_columns(BoardCell *cells)
{
    for (size_t i = 0; i < BOARD_COLUMNS / 2; i++) {
        BoardCell first = cells[2 * i], second = cells[2 * i + 1];
        cells[i] = (BoardCell){(first.seen + second.seen) / 2, (first.in_mpi + second.in_mpi) / 2};
    }
    memset(cells + BOARD_COLUMNS / 2, 0, BOARD_COLUMNS / 2 * sizeof *cells);
}

void history_make_room(Board *board, int64_t now_ns)
{
    for (; now_ns - board->start_ns >= BOARD_COLUMNS * board->column_ns; board->column_ns *= 2) {
        for (guint i = 0; i < board->worlds->len; i++) {
            BoardWorld *world = board->worlds->pdata[i];
            for (int32_t rank = 0; rank < world->size; rank++) {
                if (world->ranks[rank])
                    join_columns(world->ranks[rank]->history);
            }
        }
    }
}

/* Reports do not come evenly, so a cell can be offered a little more than it holds. */
static void fill_cell(BoardCell *cell, double seen, double in_mpi)
{
    seen += cell->seen;
    in_mpi += cell->in_mpi;
    double scale = seen > BOARD_CELL_FULL ? BOARD_CELL_FULL / seen : 1;
    *cell = (BoardCell){(uint16_t)(seen * scale + 0.5), (uint16_t)(in_mpi * scale + 0.5)};
}

void history_add(const Board *board, BoardRank *rank, int64_t from_ns)
{
    int64_t end_ns = rank->heard_ns - board->start_ns;
    int64_t start_ns = MAX(from_ns - board->start_ns, 0);
    int64_t column_ns = board->column_ns;
    for (int64_t i = start_ns / column_ns; start_ns < end_ns && i * column_ns < end_ns; i++) {
        int64_t overlap_ns = MIN(end_ns, (i + 1) * column_ns) - MAX(start_ns, i * column_ns);
        double share = (double)overlap_ns / (double)(rank->heard_ns - from_ns);
        double scale = share * BOARD_CELL_FULL / (double)column_ns;
        fill_cell(&rank->history[i], (double)rank->lately_ns * scale,
                  (double)rank->lately_mpi_ns * scale);
    }
}
