#include "analysis/tally.h"

typedef struct {
    const Selection *selection;
    TallyKey *key_of;
    const void *context;
    Tally *tallies;
    uint32_t *on_path; /* by key: how many frames between the root and here have it */
} Walk;

static void step_through(uint32_t stack, TallyStep step, void *context)
{
    Walk *walk = context;
    const Result *result = walk->selection->result;
    ResultLocation location = result->locations[result->stacks[stack].location_id];
    uint32_t caller = result_leaf_frame(result, result->stacks[stack].parent_id);
    uint32_t key = 0;
    for (uint32_t frame = location.first_frame; frame <= location.last_frame; caller = frame++) {
        key = walk->key_of(result, frame, caller, walk->context);
        if (step == TALLY_LEAVE)
            walk->on_path[key]--;
        else if (walk->on_path[key]++ == 0)
            weight_add(&walk->tallies[key].total, walk->selection->under_stack[stack]);
    }
    if (step == TALLY_ENTER)
        weight_add(&walk->tallies[key].self, walk->selection->by_stack[stack]);
}

void tally_walk(const Selection *selection, TallyVisitor *visit, void *context)
{
    const Result *result = selection->result;
    g_autofree uint32_t *unvisited_child = g_new0(uint32_t, result->stack_count);
    g_autofree uint32_t *next_sibling = g_new0(uint32_t, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        if (weight_is_zero(selection->under_stack[id]))
            continue;
        next_sibling[id] = unvisited_child[result->stacks[id].parent_id];
        unvisited_child[result->stacks[id].parent_id] = id;
    }

    for (uint32_t at = 0; at || unvisited_child[0];) {
        uint32_t child = unvisited_child[at];
        if (child) {
            unvisited_child[at] = next_sibling[child];
            visit(child, TALLY_ENTER, context);
            at = child;
        } else {
            visit(at, TALLY_LEAVE, context);
            at = result->stacks[at].parent_id;
        }
    }
}

Tally *tally_by(const Selection *selection, uint32_t key_count, TallyKey *key_of,
                const void *context)
{
    g_autofree uint32_t *on_path = g_new0(uint32_t, key_count);
    Walk walk = {selection, key_of, context, g_new0(Tally, key_count), on_path};
    tally_walk(selection, step_through, &walk);
    return walk.tallies;
}

static uint32_t function_key(const Result *result, uint32_t frame, G_GNUC_UNUSED uint32_t caller,
                             G_GNUC_UNUSED const void *context)
{
    return result->frames[frame].function_id;
}

Tally *tally_functions(const Selection *selection)
{
    return tally_by(selection, selection->result->function_count, function_key, NULL);
}

static uint32_t module_key(const Result *result, uint32_t frame, G_GNUC_UNUSED uint32_t caller,
                           G_GNUC_UNUSED const void *context)
{
    return result->functions[result->frames[frame].function_id].module_id;
}

Tally *tally_modules(const Selection *selection)
{
    return tally_by(selection, selection->result->module_count, module_key, NULL);
}

static uint32_t listed_key(G_GNUC_UNUSED const Result *result, uint32_t frame,
                           G_GNUC_UNUSED uint32_t caller, const void *keys)
{
    return ((const uint32_t *)keys)[frame];
}

static int by_place(const void *left, const void *right, void *frames)
{
    const ResultFrame *a = (ResultFrame *)frames + *(const uint32_t *)left;
    const ResultFrame *b = (ResultFrame *)frames + *(const uint32_t *)right;
    if (a->function_id != b->function_id)
        return a->function_id < b->function_id ? -1 : 1;
    if (a->file_id != b->file_id)
        return a->file_id < b->file_id ? -1 : 1;
    return (a->line > b->line) - (a->line < b->line);
}

GArray *tally_lines(const Selection *selection)
{
    const Result *result = selection->result;
    g_autoptr(GArray) sorted = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t frame = 1; frame < result->frame_count; frame++)
        if (result->frames[frame].file_id && result->frames[frame].line)
            g_array_append_val(sorted, frame);
    g_array_sort_with_data(sorted, by_place, (void *)result->frames);

    /* A line's key is the first of its frames. */
    const uint32_t *order = (const uint32_t *)sorted->data;
    g_autofree uint32_t *keys = g_new0(uint32_t, result->frame_count);
    for (unsigned i = 0; i < sorted->len; i++) {
        bool repeats = i > 0 && by_place(&order[i - 1], &order[i], (void *)result->frames) == 0;
        keys[order[i]] = repeats ? keys[order[i - 1]] : order[i];
    }

    g_autofree Tally *tallies = tally_by(selection, result->frame_count, listed_key, keys);
    GArray *lines = g_array_new(false, false, sizeof(LineTally));
    for (unsigned i = 0; i < sorted->len; i++) {
        LineTally line = {result->frames[order[i]], tallies[order[i]]};
        if (!weight_is_zero(line.tally.total))
            g_array_append_val(lines, line);
    }
    return lines;
}

uint32_t index_of_greatest(const int64_t *values, uint32_t count)
{
    uint32_t greatest = 0;
    for (uint32_t i = 1; i < count; i++)
        greatest = values[i] > values[greatest] ? i : greatest;
    return greatest;
}
