#include "record/stack_tree.h"

#include "record/hash.h"
#include "unwind/detour.h"

/* Both tables keep their 64-bit keys and their ids in the pointers themselves. */
struct StackTree {
    const Modules *modules;
    GHashTable *location_ids;
    GHashTable *stack_ids;
    uint32_t limit;
    uint64_t refusals;
};

typedef struct {
    CodeLocation location;
    uint32_t parent_id;
    uint32_t id;
} TrailStep;

StackTree *stack_tree_new(const Modules *modules, uint32_t limit)
{
    StackTree *tree = g_new(StackTree, 1);
    *tree = (StackTree){modules, g_hash_table_new(hash_word_key, NULL),
                        g_hash_table_new(hash_word_key, NULL), limit};
    return tree;
}

void stack_tree_free(StackTree *tree)
{
    g_hash_table_unref(tree->location_ids);
    g_hash_table_unref(tree->stack_ids);
    g_free(tree);
}

GArray *stack_trail_new(void)
{
    return g_array_new(false, true, sizeof(TrailStep));
}

/* Returns whether the id is new. */
static bool intern(GHashTable *ids, uint64_t key, uint32_t *id)
{
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(ids, GSIZE_TO_POINTER(key)));
    if (*id != 0)
        return false;
    *id = g_hash_table_size(ids) + 1;
    return g_hash_table_insert(ids, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(*id));
}

uint32_t stack_tree_location(StackTree *tree, Batch *batch, CodeLocation location)
{
    if (location == LOCATION_PROBE)
        location = location_make(MODULE_PROBE, 0);
    uint32_t id = 0;
    if (intern(tree->location_ids, location, &id)) {
        NewLocation new = {id, modules_get(tree->modules, location_module(location)),
                           location_address(location)};
        if (location_is_in_kernel(location))
            new = (NewLocation){id, modules_get(tree->modules, MODULE_KERNEL),
                                kernel_location_address(location)};
        g_array_append_val(batch->locations, new);
    }
    return id;
}

void stack_tree_put_generated(StackTree *tree, Batch *batch, CodeLocation location,
                              uint64_t address, const GeneratedName *name)
{
    NewLocation new = {0, modules_get(tree->modules, MODULE_ANONYMOUS), address, name};
    intern(tree->location_ids, location, &new.id);
    g_array_append_val(batch->locations, new);
}

static uint64_t key_of(NewStack stack)
{
    return (uint64_t)stack.parent_id << 32 | stack.location_id;
}

uint32_t stack_tree_child(StackTree *tree, Batch *batch, uint32_t parent_id, CodeLocation location)
{
    NewStack stack = {.parent_id = parent_id,
                      .location_id = stack_tree_location(tree, batch, location)};
    if (intern(tree->stack_ids, key_of(stack), &stack.id))
        g_array_append_val(batch->stacks, stack);
    return stack.id;
}

static bool has_room_for(StackTree *tree, Batch *batch, uint32_t parent_id, CodeLocation location)
{
    if (g_hash_table_size(tree->stack_ids) < tree->limit)
        return true;
    NewStack stack = {.parent_id = parent_id,
                      .location_id = stack_tree_location(tree, batch, location)};
    return g_hash_table_contains(tree->stack_ids, GSIZE_TO_POINTER(key_of(stack)));
}

static uint32_t cut_down(StackTree *tree, Batch *batch, CodeLocation innermost)
{
    tree->refusals++;
    uint32_t root = stack_tree_child(tree, batch, 0, location_make(MODULE_TRUNCATED, 0));
    return stack_tree_child(tree, batch, root, innermost);
}

uint32_t stack_tree_descend(StackTree *tree, Batch *batch, uint32_t parent_id,
                            const CodeLocation *frames, size_t count, GArray *trail)
{
    if (trail->len < count)
        g_array_set_size(trail, (guint)count);
    for (size_t depth = 0; depth < count; depth++) {
        TrailStep *step = &g_array_index(trail, TrailStep, depth);
        CodeLocation location = frames[count - 1 - depth];
        if (step->id == 0 || step->location != location || step->parent_id != parent_id) {
            if (!has_room_for(tree, batch, parent_id, location))
                return cut_down(tree, batch, frames[0]);
            *step = (TrailStep){location, parent_id,
                                stack_tree_child(tree, batch, parent_id, location)};
        }
        parent_id = step->id;
    }
    return parent_id;
}

uint64_t stack_tree_refusals(const StackTree *tree)
{
    return tree->refusals;
}
