#include "output/exports/trace_stacks.h"

#include "output/exports/labels.h"

/* Perfetto's releases differ in how deep they let slices nest; all take this. */
#define MOST_FRAMES 200
#define DEEPER_NAME "[deeper calls]"

/* Functions, outermost first. The last is 0 if there were too many. */
typedef struct {
    unsigned count;
    uint32_t function_ids[MOST_FRAMES + 1];
} Calls;

struct TraceStacks {
    const Result *result;
    GPtrArray *titles; /* by function */
    uint32_t *shown;   /* by stack: itself, or the outermost of its parents that is too deep */
    uint32_t *depths;  /* of the shown one, in frames */
};

TraceStacks *trace_stacks_new(const Selection *selection)
{
    const Result *result = selection->result;
    TraceStacks *stacks = g_new(TraceStacks, 1);
    *stacks =
        (TraceStacks){result, g_ptr_array_new_with_free_func(g_free),
                      g_new0(uint32_t, result->stack_count), g_new0(uint32_t, result->stack_count)};
    g_autoptr(GPtrArray) labels = labels_of_functions(selection);
    g_ptr_array_add(stacks->titles, trace_title("call", DEEPER_NAME));
    for (uint32_t id = 1; id < result->function_count; id++)
        g_ptr_array_add(stacks->titles,
                        trace_title("call", labels->pdata[id] ? labels->pdata[id]
                                                              : result->functions[id].name));
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint32_t parent = result->stacks[id].parent_id, depth = stacks->depths[parent];
        ResultLocation location = result->locations[result->stacks[id].location_id];
        stacks->shown[id] = depth > MOST_FRAMES ? stacks->shown[parent] : id;
        stacks->depths[id] =
            depth > MOST_FRAMES ? depth : depth + location.last_frame - location.first_frame + 1;
    }
    return stacks;
}

void trace_stacks_free(TraceStacks *stacks)
{
    g_ptr_array_unref(stacks->titles);
    g_free(stacks->shown);
    g_free(stacks->depths);
    g_free(stacks);
}

static void find_calls(const TraceStacks *stacks, uint32_t stack_id, Calls *calls)
{
    const Result *result = stacks->result;
    uint32_t depth = stacks->depths[stack_id];
    calls->count = MIN(depth, MOST_FRAMES + 1);
    calls->function_ids[MOST_FRAMES] = 0;
    for (uint32_t id = stacks->shown[stack_id]; id; id = result->stacks[id].parent_id) {
        ResultLocation location = result->locations[result->stacks[id].location_id];
        for (uint32_t frame = location.last_frame; frame >= location.first_frame; frame--)
            if (--depth < MOST_FRAMES)
                calls->function_ids[depth] = result->frames[frame].function_id;
    }
}

void trace_stacks_write(const TraceStacks *stacks, Trace *trace, uint32_t thread_id,
                        const GArray *stretches)
{
    Track track = {thread_id, TRACK_STACKS};
    Calls open = {0}, next = {0};
    int64_t now_ns = 0;
    for (unsigned i = 0; i < stretches->len; i++) {
        const Stretch *stretch = &g_array_index(stretches, Stretch, i);
        find_calls(stacks, stretch->stack_id, &next);
        unsigned shared = 0, most = stretch->start_ns == now_ns ? MIN(open.count, next.count) : 0;
        while (shared < most && open.function_ids[shared] == next.function_ids[shared])
            shared++;
        while (open.count > shared)
            trace_end(trace, track, now_ns, stacks->titles->pdata[open.function_ids[--open.count]]);
        for (; open.count < next.count; open.count++) {
            uint32_t function_id = open.function_ids[open.count] = next.function_ids[open.count];
            trace_begin(trace, track, stretch->start_ns, stacks->titles->pdata[function_id]);
        }
        now_ns = stretch->end_ns;
    }
    while (open.count > 0)
        trace_end(trace, track, now_ns, stacks->titles->pdata[open.function_ids[--open.count]]);
}

char *trace_stacks_describe(const TraceStacks *stacks, uint32_t stack_id)
{
    if (!stack_id)
        return NULL;
    Calls calls = {0};
    find_calls(stacks, stack_id, &calls);
    GString *text = g_string_new(NULL);
    for (unsigned i = 0; i < calls.count; i++) {
        uint32_t id = calls.function_ids[i];
        g_string_append(text, i ? " > " : "");
        g_string_append(text, id ? stacks->result->functions[id].name : DEEPER_NAME);
    }
    return g_string_free(text, false);
}
