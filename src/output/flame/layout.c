#include "output/flame/layout.h"

#include <string.h>

static FlameBox *box_at(const GArray *boxes, unsigned index)
{
    return &g_array_index(boxes, FlameBox, index);
}

static int widest_first(const void *left, const void *right, void *context)
{
    const FlameNode *nodes = context;
    int64_t a = nodes[((const FlameBox *)left)->node].amount;
    int64_t b = nodes[((const FlameBox *)right)->node].amount;
    return (a < b) - (a > b);
}

static int by_parent_and_name(const void *left, const void *right, void *context)
{
    const FlameNode *a = (const FlameNode *)context + ((const FlameBox *)left)->node;
    const FlameNode *b = (const FlameNode *)context + ((const FlameBox *)right)->node;
    if (a->parent != b->parent)
        return a->parent < b->parent ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* All but the root. Sorting is stable, so a frame that is kept keeps its callers. */
static GArray *choose(const Flame *flame, FlameLayout *layout)
{
    GArray *chosen = g_array_new(false, false, sizeof(FlameBox));
    g_autofree uint32_t *rows = g_new0(uint32_t, flame->node_count);
    for (uint32_t node = 1; node < flame->node_count; node++) {
        FlameBox box = {node, rows[node] = rows[flame->nodes[node].parent] + 1};
        if (box.row >= FLAME_MOST_ROWS)
            layout->too_deep++;
        else if (flame->nodes[node].amount > 0)
            g_array_append_val(chosen, box);
    }
    if (chosen->len > FLAME_MOST_FRAMES) {
        g_array_sort_with_data(chosen, widest_first, (void *)flame->nodes);
        layout->too_narrow = chosen->len - FLAME_MOST_FRAMES;
        layout->widest_left_out_amount =
            flame->nodes[box_at(chosen, FLAME_MOST_FRAMES)->node].amount;
        g_array_set_size(chosen, FLAME_MOST_FRAMES);
    }
    return chosen;
}

static int depth_first(const void *left, const void *right)
{
    const FlameBox *a = left, *b = right;
    if (a->start_amount != b->start_amount)
        return a->start_amount < b->start_amount ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

FlameLayout flame_lay_out(const Flame *flame)
{
    FlameLayout layout = {.rows = 1};
    layout.boxes = choose(flame, &layout);
    g_array_sort_with_data(layout.boxes, by_parent_and_name, (void *)flame->nodes);
    g_autofree int64_t *free_from_amount = g_new0(int64_t, flame->node_count);
    for (unsigned i = 0; i < layout.boxes->len; i++) {
        FlameBox *box = box_at(layout.boxes, i);
        const FlameNode *node = &flame->nodes[box->node];
        box->start_amount = free_from_amount[box->node] = free_from_amount[node->parent];
        free_from_amount[node->parent] += node->amount;
        layout.rows = MAX(layout.rows, box->row + 1);
    }
    if (flame->nodes[0].amount > 0)
        g_array_append_val(layout.boxes, (FlameBox){0});
    g_array_sort(layout.boxes, depth_first);
    return layout;
}

void flame_layout_clear(FlameLayout *layout)
{
    g_array_unref(layout->boxes);
}
