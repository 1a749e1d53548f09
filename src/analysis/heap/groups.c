#include "analysis/heap/groups.h"

#include <string.h>

#include "analysis/callers.h"

/* So that the text of all stacks grows no faster than their tree. */
#define MOST_FRAMES 256

/* One line, below a path of lines. Calls from several addresses of a line share it. */
typedef struct {
    uint32_t parent;
    ResultFrame frame;
} Step;

typedef struct {
    const Result *result;
    HeapGrouping grouping;
    Measure measure;
    const HeapOwner *owners;
    GHashTable *paths;   /* Step -> its path's number */
    uint32_t *of_stack;  /* the number of the path to a stack's innermost frame */
    GHashTable *indexes; /* a group's key -> its index, from 1 */
    GArray *groups;
} Grouper;

static unsigned hash_step(const void *key)
{
    const Step *step = key;
    return (step->parent * 0x9e3779b1U + step->frame.function_id) * 0x85ebca6bU + step->frame.line;
}

static gboolean is_same_step(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(Step)) == 0;
}

static uint32_t path_to(Grouper *grouper, HeapOwner end)
{
    const Result *result = grouper->result;
    ResultStack stack = result->stacks[end.stack_id];
    uint32_t path = grouper->of_stack[stack.parent_id];
    for (uint32_t at = result->locations[stack.location_id].first_frame; at <= end.frame; at++) {
        Step step = {path, result->frames[at]};
        path = GPOINTER_TO_UINT(g_hash_table_lookup(grouper->paths, &step));
        if (path)
            continue;
        path = g_hash_table_size(grouper->paths) + 1;
        g_hash_table_insert(grouper->paths, g_memdup2(&step, sizeof step), GUINT_TO_POINTER(path));
    }
    return path;
}

static int64_t rank_of(const HeapSum *sum, Measure measure)
{
    return heap_amount(sum, measure) + (measure == MEASURE_LEAKED ? sum->held_bytes : 0);
}

static int compare_sums(const HeapSum *a, const HeapSum *b, Measure measure)
{
    if (rank_of(a, measure) == rank_of(b, measure))
        measure = MEASURE_ALLOCATED;
    return (rank_of(a, measure) < rank_of(b, measure)) -
           (rank_of(a, measure) > rank_of(b, measure));
}

static int heaviest_first(const void *left, const void *right, void *measure)
{
    const HeapGroup *a = left, *b = right;
    return compare_sums(&a->sum, &b->sum, *(Measure *)measure);
}

static void add_site(const StoreHeapSite *site, const HeapSum *sum, void *context)
{
    Grouper *grouper = context;
    HeapOwner owner = grouper->owners[site->stack_id];
    size_t key = grouper->grouping == HEAP_BY_FUNCTION
                     ? grouper->result->frames[owner.frame].function_id
                     : (size_t)path_to(grouper, owner) * STORE_HEAP_KINDS + site->kind;
    unsigned index = GPOINTER_TO_UINT(g_hash_table_lookup(grouper->indexes, GSIZE_TO_POINTER(key)));
    if (!index) {
        g_array_append_vals(grouper->groups, &(HeapGroup){*sum, owner, site->kind, *sum}, 1);
        g_hash_table_insert(grouper->indexes, GSIZE_TO_POINTER(key),
                            GUINT_TO_POINTER(grouper->groups->len));
        return;
    }
    HeapGroup *group = &g_array_index(grouper->groups, HeapGroup, index - 1);
    heap_sum_add(&group->sum, sum);
    if (compare_sums(sum, &group->heaviest, grouper->measure) < 0)
        *group = (HeapGroup){group->sum, owner, site->kind, *sum};
}

GArray *heap_groups_new(const Selection *selection, HeapGrouping grouping, Measure measure)
{
    const Result *result = selection->result;
    g_autofree HeapOwner *owners = heap_owners(result);
    g_autofree uint32_t *of_stack = g_new0(uint32_t, result->stack_count);
    g_autoptr(GHashTable) paths = g_hash_table_new_full(hash_step, is_same_step, g_free, NULL);
    g_autoptr(GHashTable) indexes = g_hash_table_new(NULL, NULL);
    GArray *groups = g_array_new(false, false, sizeof(HeapGroup));
    Grouper grouper = {result, grouping, measure, owners, paths, of_stack, indexes, groups};
    for (uint32_t id = 1; grouping == HEAP_BY_STACK && id < result->stack_count; id++)
        of_stack[id] = path_to(&grouper, (HeapOwner){result_leaf_frame(result, id), id});
    heap_visit_sites(selection, true, add_site, &grouper);
    g_array_sort_with_data(groups, heaviest_first, &measure);
    return groups;
}

GArray *heap_owner_frames(const Result *result, HeapOwner owner, unsigned most)
{
    GArray *frames = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = owner.stack_id; id && frames->len < most;
         id = result->stacks[id].parent_id) {
        ResultLocation location = result->locations[result->stacks[id].location_id];
        uint32_t frame = id == owner.stack_id ? owner.frame : location.last_frame;
        for (; frame >= location.first_frame && frames->len < most; frame--)
            g_array_append_val(frames, frame);
    }
    return frames;
}

static const char *name_at(const Result *result, const GArray *frames, unsigned index)
{
    uint32_t frame = g_array_index(frames, uint32_t, index);
    return result->functions[result->frames[frame].function_id].name;
}

bool frame_wraps_allocator(const Result *result, uint32_t frame)
{
    const char *name = result->functions[result->frames[frame].function_id].name;
    return name && (strcasestr(name, "malloc") || strcasestr(name, "calloc") ||
                    strcasestr(name, "realloc") || g_str_has_suffix(name, "alloc"));
}

const char *heap_owner_caller(const Result *result, HeapOwner owner)
{
    g_autoptr(GArray) frames = heap_owner_frames(result, owner, MOST_FRAMES);
    for (unsigned i = 1; i < frames->len; i++) {
        uint32_t frame = g_array_index(frames, uint32_t, i);
        if (frame_can_own_heap(result, frame) && !frame_wraps_allocator(result, frame))
            return name_at(result, frames, i);
    }
    return NULL;
}

char *heap_owner_stack(const Result *result, HeapOwner owner)
{
    g_autoptr(GArray) frames = heap_owner_frames(result, owner, MOST_FRAMES + 1);
    GString *text = g_string_new(NULL);
    for (unsigned i = frames->len; i-- > 0;) {
        g_string_append(text, i == MOST_FRAMES ? "[more]" : name_at(result, frames, i));
        g_string_append(text, i > 0 ? " > " : "");
    }
    return g_string_free(text, false);
}

char *heap_owner_describe(const Result *result, HeapOwner owner)
{
    g_autofree char *place =
        owner.frame ? frame_describe(result, owner.frame) : g_strdup(STORE_NO_STACK);
    const char *caller = heap_owner_caller(result, owner);
    return g_strconcat(place, caller ? ", called from " : NULL, caller, NULL);
}
