#include "analysis/code/atlas.h"

#include "analysis/hardware/event.h"

typedef struct {
    GArray *hits;         /* of CodeHits */
    CodeRoutine *routine; /* NULL until it is asked for */
} Entry;

struct CodeAtlas {
    const Result *result;
    GArray *sorted;        /* the routines' ids, by module and address */
    Entry *entries;        /* by routine */
    uint32_t *of_location; /* a routine's id, or 0 */
};

static int compare_start(const StoreRoutine *routine, uint32_t module_id, uint64_t address)
{
    if (routine->module_id != module_id)
        return routine->module_id < module_id ? -1 : 1;
    return (routine->address > address) - (routine->address < address);
}

static int by_start(const void *left, const void *right, void *routines)
{
    const StoreRoutine *other = (StoreRoutine *)routines + *(const uint32_t *)right;
    return compare_start((StoreRoutine *)routines + *(const uint32_t *)left, other->module_id,
                         other->address);
}

uint32_t code_atlas_find_address(const CodeAtlas *atlas, uint32_t module_id, uint64_t address)
{
    const uint32_t *ids = (const uint32_t *)atlas->sorted->data;
    unsigned low = 0, high = atlas->sorted->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (compare_start(&atlas->result->routines[ids[middle]], module_id, address) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const StoreRoutine *routine = low > 0 ? &atlas->result->routines[ids[low - 1]] : NULL;
    bool has_it =
        routine && routine->module_id == module_id && address - routine->address < routine->size;
    return has_it ? ids[low - 1] : 0;
}

static void place_locations(CodeAtlas *atlas)
{
    const Result *result = atlas->result;
    g_autofree int64_t *samples = g_new0(int64_t, result->location_count);
    for (uint32_t i = 1; i < result->total_count; i++)
        samples[result->stacks[result->totals[i].stack_id].location_id] +=
            result->totals[i].samples;
    for (uint32_t id = 1; id < result->location_count; id++) {
        const ResultLocation *location = &result->locations[id];
        uint32_t function_id = result->frames[location->first_frame].function_id;
        uint32_t routine_id = atlas->of_location[id] = code_atlas_find_address(
            atlas, result->functions[function_id].module_id, location->address);
        if (routine_id && samples[id] > 0)
            g_array_append_vals(atlas->entries[routine_id].hits,
                                (&(CodeHits){location->address, samples[id]}), 1);
    }
}

CodeAtlas *code_atlas_new(const Result *result)
{
    CodeAtlas *atlas = g_rc_box_new(CodeAtlas);
    *atlas =
        (CodeAtlas){result, g_array_new(false, false, sizeof(uint32_t)),
                    g_new0(Entry, result->routine_count), g_new0(uint32_t, result->location_count)};
    for (uint32_t id = 1; id < result->routine_count; id++) {
        g_array_append_val(atlas->sorted, id);
        atlas->entries[id].hits = g_array_new(false, false, sizeof(CodeHits));
    }
    g_array_sort_with_data(atlas->sorted, by_start, (void *)result->routines);
    place_locations(atlas);
    return atlas;
}

CodeAtlas *code_atlas_of(const Selection *selection)
{
    if (!*selection->atlas)
        *selection->atlas = code_atlas_new(selection->result);
    return g_rc_box_acquire(*selection->atlas);
}

static void clear(void *box)
{
    CodeAtlas *atlas = box;
    for (uint32_t id = 1; id <= atlas->sorted->len; id++) {
        g_array_unref(atlas->entries[id].hits);
        g_clear_pointer(&atlas->entries[id].routine, code_routine_free);
    }
    g_array_unref(atlas->sorted);
    g_free(atlas->entries);
    g_free(atlas->of_location);
}

void code_atlas_unref(CodeAtlas *atlas)
{
    g_rc_box_release_full(atlas, clear);
}

uint32_t code_atlas_find(const CodeAtlas *atlas, uint32_t location_id)
{
    return atlas->of_location[location_id];
}

const CodeRoutine *code_atlas_routine(CodeAtlas *atlas, uint32_t routine_id, GError **error)
{
    Entry *entry = &atlas->entries[routine_id];
    CodeListing *listing =
        entry->routine ? NULL : result_read_listing(atlas->result, routine_id, error);
    if (listing)
        entry->routine =
            code_routine_new(&atlas->result->routines[routine_id], listing, entry->hits);
    return entry->routine;
}

ResultFrame code_atlas_blame_line(CodeAtlas *atlas, uint32_t location_id)
{
    const ResultLocation *location = &atlas->result->locations[location_id];
    ResultFrame landed = atlas->result->frames[location->last_frame];
    uint32_t routine_id = atlas->of_location[location_id];
    const CodeRoutine *routine = routine_id ? code_atlas_routine(atlas, routine_id, NULL) : NULL;
    if (!routine)
        return landed;
    uint32_t blamed = code_blame_at(routine, location->address, true).instruction;
    for (uint32_t index = routine->instructions[blamed].origin; index;) {
        const CodeOrigin *origin = code_origin(routine, index);
        if (origin->frame.function_id == landed.function_id && origin->frame.line)
            return origin->frame;
        index = origin->parent;
    }
    return landed;
}

/* The kernel raises these in software, at the very instruction. */
static bool is_fault(const char *event)
{
    return g_str_has_suffix(event, "faults");
}

bool code_measure_skids(const Selection *selection)
{
    const char *name = measure_name(selection->measure);
    if (measure_is_event(selection->measure))
        return !result_event(selection->result, name).is_precise && !is_fault(name);
    return selection->measure == MEASURE_CPU || selection->measure == MEASURE_WALL;
}
