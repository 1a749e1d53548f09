#include "ui/monitor/charts.h"

#include <math.h>

#include "analysis/units.h"

static int32_t divide_up(int32_t amount, int32_t by)
{
    return (amount + by - 1) / by;
}

Axis axis_fit(Window window, int32_t size, int32_t most_bands)
{
    int32_t count = window.count > 0 ? MIN(window.count, size) : size;
    int32_t first = CLAMP(window.first, 0, size - count);
    int32_t step = MAX(divide_up(count, MAX(most_bands, 1)), 1);
    return (Axis){first, first + count, step, divide_up(count, step)};
}

RankRange axis_band(const Axis *axis, int32_t band)
{
    int32_t first = axis->first + band * axis->step;
    return (RankRange){first, MIN(first + axis->step, axis->end) - 1};
}

/* Each column is `joined` of the rank's. */
static void lower_shares(float *shares, int32_t columns, int32_t joined, const BoardRank *rank)
{
    for (int32_t column = 0; column < columns; column++) {
        int32_t seen = 0, in_mpi = 0;
        for (int32_t i = column * joined; i < MIN((column + 1) * joined, BOARD_COLUMNS); i++) {
            seen += rank->history[i].seen;
            in_mpi += rank->history[i].in_mpi;
        }
        if (seen > 0 && !((float)in_mpi >= shares[column] * (float)seen))
            shares[column] = (float)in_mpi / (float)seen;
    }
}

static void fill_row(RankMap *map, const BoardWorld *world, int32_t row, int32_t joined)
{
    float *shares = map->mpi_shares + (size_t)row * map->columns;
    for (int32_t column = 0; column < map->columns; column++)
        shares[column] = NAN;
    RankRange range = axis_band(&map->ranks, row);
    RankMapLeader leader = {range.first, NAN};
    for (int32_t number = range.first; number <= range.last; number++) {
        const BoardRank *rank = world->ranks[number];
        if (!rank)
            continue;
        lower_shares(shares, map->columns, joined, rank);
        double share = share_of(rank->glance.mpi_ns, rank->glance.elapsed_ns);
        if (!isnan(share) && !(share >= leader.mpi_share))
            leader = (RankMapLeader){number, share};
    }
    leader.node =
        world->ranks[leader.rank] ? g_strdup(world->ranks[leader.rank]->node->name) : NULL;
    map->leaders[row] = leader;
}

RankMap *rank_map_take(Board *board, Window ranks, int32_t most_rows, int32_t most_columns)
{
    RankMap *map = g_new(RankMap, 1);
    board_lock(board);
    const BoardWorld *world = picture_world(board);
    int32_t used =
        (int32_t)MIN((picture_now_ns() - board->start_ns) / board->column_ns + 1, BOARD_COLUMNS);
    int32_t joined = divide_up(used, MAX(most_columns, 1));
    *map = (RankMap){axis_fit(ranks, world ? world->size : 0, most_rows), divide_up(used, joined),
                     board->column_ns * joined};
    map->mpi_shares = g_new(float, (size_t)map->ranks.bands * map->columns);
    map->leaders = g_new0(RankMapLeader, map->ranks.bands);
    for (int32_t row = 0; world && row < map->ranks.bands; row++)
        fill_row(map, world, row, joined);
    board_unlock(board);
    return map;
}

void rank_map_free(RankMap *map)
{
    for (int32_t row = 0; row < map->ranks.bands; row++)
        g_free(map->leaders[row].node);
    g_free(map->leaders);
    g_free(map->mpi_shares);
    g_free(map);
}

Matrix *matrix_take(Board *board, Window senders, Window receivers, int32_t most_rows,
                    int32_t most_columns)
{
    Matrix *matrix = g_new(Matrix, 1);
    board_lock(board);
    const BoardWorld *world = picture_world(board);
    int32_t size = world ? world->size : 0;
    Axis down = axis_fit(senders, size, most_rows),
         across = axis_fit(receivers, size, most_columns);
    *matrix = (Matrix){down, across, g_new0(Traffic, (size_t)down.bands * across.bands)};
    for (unsigned i = 0; world && i < world->pairs->len; i++) {
        const GlancePair *pair = &g_array_index(world->pairs, GlancePair, i);
        if (pair->rank < down.first || pair->rank >= down.end || pair->peer < across.first ||
            pair->peer >= across.end)
            continue;
        Traffic *cell = &matrix->cells[(pair->rank - down.first) / down.step * across.bands +
                                       (pair->peer - across.first) / across.step];
        cell->messages += (double)pair->messages;
        cell->bytes += (double)pair->bytes;
    }
    board_unlock(board);
    return matrix;
}

void matrix_free(Matrix *matrix)
{
    g_free(matrix->cells);
    g_free(matrix);
}
