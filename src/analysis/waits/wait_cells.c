#include "analysis/waits/wait_cells.h"

Cell called_from_cell(const Result *result, uint32_t stack_id)
{
    g_autoptr(GArray) frames = stack_frames_from_caller(result, stack_id);
    unsigned own_frames = 0;
    for (unsigned i = 0; i < frames->len; i++) {
        uint32_t frame = g_array_index(frames, uint32_t, i);
        if (!frame_is_library(result, frame) && ++own_frames == 2) {
            const char *name = result->functions[result->frames[frame].function_id].name;
            return (Cell){.text = g_str_equal(name, "_start") ? NULL : name};
        }
    }
    return (Cell){.text = NULL};
}

void wait_groups_fold_idle(GArray *groups, const Query *query, Table *table)
{
    const Result *result = query->selection->result;
    unsigned first_idle = groups->len;
    int64_t idle_ns = 0;
    while (first_idle > 0 && g_array_index(groups, WaitGroup, first_idle - 1).idle)
        idle_ns += g_array_index(groups, WaitGroup, --first_idle).total.wait_ns;
    if (!query->brief || first_idle == groups->len)
        return;
    const WaitGroup *heaviest = &g_array_index(groups, WaitGroup, first_idle);
    g_autofree char *place = frame_describe(result, caller_frame(result, heaviest->total.stack_id));
    messages_add(
        table->notes,
        "Left out: %s in which idle workers waited for work, most of it in %s. --all shows it.",
        units_time(idle_ns).text, place);
    g_array_set_size(groups, first_idle);
}
