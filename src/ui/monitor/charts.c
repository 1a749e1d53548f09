#include "ui/monitor/charts.h"

#include <math.h>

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

static void fill_row(RankMap *map, const BoardWorld *world, int32_t row, int32_t joined)
{
    int64_t seen[BOARD_COLUMNS] = {0}, in_mpi[BOARD_COLUMNS] = {0};
    RankRange range = axis_band(&map->ranks, row);
    for (int32_t number = range.first; number <= range.last; number++) {
        const BoardRank *rank = world->ranks[number];
        if (rank && !map->nodes[row])
            map->nodes[row] = g_strdup(rank->node->name);
        for (int column = 0; rank && column < BOARD_COLUMNS; column++) {
            seen[column] += rank->history[column].seen;
            in_mpi[column] += rank->history[column].in_mpi;
        }
    }
    for (int32_t column = 0; column < map->columns; column++) {
        int64_t whole = 0, part = 0;
        for (int32_t i = column * joined; i < MIN((column + 1) * joined, BOARD_COLUMNS); i++) {
            whole += seen[i];
            part += in_mpi[i];
        }
        map->mpi_shares[row * map->columns + column] = whole ? (float)part / (float)whole : NAN;
    }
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
    map->nodes = g_new0(char *, map->ranks.bands);
    for (int32_t row = 0; world && row < map->ranks.bands; row++)
        fill_row(map, world, row, joined);
    board_unlock(board);
    return map;
}

void rank_map_free(RankMap *map)
{
    for (int32_t row = 0; row < map->ranks.bands; row++)
        g_free(map->nodes[row]);
    g_free(map->nodes);
    g_free(map->mpi_shares);
    g_free(map);
}

char *rank_map_activity(const Picture *picture, RankRange range)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    const Activity *best = NULL;
    int most = 0;
    for (int32_t rank = range.first; rank <= range.last && rank < picture->size; rank++) {
        void *activity = (void *)picture->activity_of[rank];
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, activity)) + 1;
        g_hash_table_insert(counts, activity, GINT_TO_POINTER(count));
        best = count > most ? activity : best;
        most = MAX(most, count);
    }
    GString *text = g_string_new(NULL);
    if (best && most <= range.last - range.first)
        g_string_printf(text, "%d of %d: ", most, range.last - range.first + 1);
    if (best)
        g_string_append(text, best->what);
    if (best && best->place)
        g_string_append_printf(text, " in %s", best->place);
    return g_string_free(text, false);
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
