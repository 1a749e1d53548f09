#include "ui/monitor/state.h"

#include <math.h>

#define MAP_ROWS 128
#define MATRIX_SIDE 64
#define MOST_LINES 40
#define MOST_NODES 256

static json_t *real_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *describe_axis(const Axis *axis)
{
    return json_pack("{si si si si}", "first", axis->first, "end", axis->end, "step", axis->step,
                     "bands", axis->bands);
}

static json_t *describe_map(const RankMap *map, const Picture *picture)
{
    json_t *rows = json_array();
    for (int32_t row = 0; row < map->ranks.bands; row++) {
        json_t *percents = json_array();
        for (int32_t column = 0; column < map->columns; column++) {
            float share = map->mpi_shares[row * map->columns + column];
            json_array_append_new(percents, json_integer(isnan(share) ? -1 : lroundf(100 * share)));
        }
        const RankMapLeader *leader = &map->leaders[row];
        const Activity *now = picture_activity(picture, leader->rank);
        json_array_append_new(rows, json_pack("{si ss? ss ss? so}", "rank", leader->rank, "node",
                                              leader->node, "what", now->what, "place", now->place,
                                              "percents", percents));
    }
    return json_pack("{so si sI so}", "ranks", describe_axis(&map->ranks), "columns", map->columns,
                     "column_ns", (json_int_t)map->column_ns, "rows", rows);
}

static json_t *describe_matrix(const Matrix *matrix)
{
    json_t *cells = json_array();
    int32_t across = matrix->receivers.bands;
    for (int32_t i = 0; i < matrix->senders.bands * across; i++)
        if (matrix->cells[i].messages > 0)
            json_array_append_new(cells,
                                  json_pack("[iiff]", i / across, i % across,
                                            matrix->cells[i].messages, matrix->cells[i].bytes));
    return json_pack("{so so so}", "senders", describe_axis(&matrix->senders), "receivers",
                     describe_axis(&matrix->receivers), "cells", cells);
}

/* The first of a list, and how many there are. */
static json_t *listing(json_t *rows, unsigned count)
{
    return json_pack("{so si}", "rows", rows, "count", (int)count);
}

static json_t *describe_activities(const Picture *picture)
{
    json_t *rows = json_array();
    for (unsigned i = 0; i < MIN(picture->activities->len, MOST_LINES); i++) {
        const Activity *activity = picture->activities->pdata[i];
        g_autofree char *ranks = rank_set_brief(activity->ranks);
        json_array_append_new(rows,
                              json_pack("{ss sI ss ss? sb sI}", "ranks", ranks, "rank_count",
                                        (json_int_t)activity->rank_count, "what", activity->what,
                                        "place", activity->place, "is_in_mpi", activity->is_in_mpi,
                                        "longest_ns", (json_int_t)activity->longest_ns));
    }
    return listing(rows, picture->activities->len);
}

static json_t *describe_nodes(const Picture *picture)
{
    json_t *rows = json_array();
    for (unsigned i = 0; i < MIN(picture->nodes->len, MOST_NODES); i++) {
        const PictureNode *node = &g_array_index(picture->nodes, PictureNode, i);
        json_array_append_new(
            rows,
            json_pack("{ss ss sI sI so sI sI so so}", "name", node->name, "state", node->state,
                      "rank_count", (json_int_t)node->rank_count, "cpus", (json_int_t)node->cpus,
                      "busy", real_or_null(node->busy), "used_bytes", (json_int_t)node->used_bytes,
                      "memory_bytes", (json_int_t)node->memory_bytes, "received_per_s",
                      real_or_null(node->received_per_s), "sent_per_s",
                      real_or_null(node->sent_per_s)));
    }
    return listing(rows, picture->nodes->len);
}

static json_t *describe_stall(const Stall *stall)
{
    if (!stall)
        return json_null();
    json_t *rows = json_array();
    for (unsigned i = 0; i < MIN(stall->stories->len, MOST_LINES); i++) {
        const StallStory *story = &g_array_index(stall->stories, StallStory, i);
        json_array_append_new(rows,
                              json_pack("{ss sb ss ss? ss? sI ss?}", "ranks", story->brief,
                                        "is_cause", story->is_cause, "state", story->state, "call",
                                        story->call, "waits_for", story->waits_for, "for_ns",
                                        (json_int_t)story->for_ns, "stack", story->stack));
    }
    return json_pack("{ss ss so}", "verdict", stall_verdict_name(stall->verdict), "headline",
                     stall->headline, "stories", listing(rows, stall->stories->len));
}

static json_t *describe_totals(const Picture *picture)
{
    return json_pack("{sI si sb so so si so sI sI sI}", "elapsed_ns",
                     (json_int_t)picture->elapsed_ns, "size", picture->size, "is_paused",
                     picture->wants_pause, "mpi_share", real_or_null(picture->mpi_share),
                     "recent_mpi_share", real_or_null(picture->recent_mpi_share), "busiest_rank",
                     picture->busiest_rank, "busiest_share", real_or_null(picture->busiest_share),
                     "calls", (json_int_t)picture->calls, "sent_messages",
                     (json_int_t)picture->sent_messages, "sent_bytes",
                     (json_int_t)picture->sent_bytes);
}

json_t *state_describe(Board *board, int64_t patience_ns, StateWindows windows)
{
    g_autoptr(Picture) picture = picture_take(board, patience_ns);
    g_autoptr(RankMap) map = rank_map_take(board, windows.ranks, MAP_ROWS, BOARD_COLUMNS);
    g_autoptr(Matrix) matrix =
        matrix_take(board, windows.ranks, windows.receivers, MATRIX_SIDE, MATRIX_SIDE);
    g_autoptr(GPtrArray) texts = picture_warnings(picture);
    json_t *warnings = json_array(), *state = describe_totals(picture);
    for (unsigned i = 0; i < texts->len; i++)
        json_array_append_new(warnings, json_string(texts->pdata[i]));
    json_object_set_new(state, "warnings", warnings);
    json_object_set_new(state, "stall", describe_stall(picture->stall));
    json_object_set_new(state, "activities", describe_activities(picture));
    json_object_set_new(state, "nodes", describe_nodes(picture));
    json_object_set_new(state, "map", describe_map(map, picture));
    json_object_set_new(state, "matrix", describe_matrix(matrix));
    return state;
}
