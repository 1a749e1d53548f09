#include "analysis/code/profile.h"

#include "analysis/tally.h"

/* How many of the calls between the root and the stack in hand are at each, by index. */
typedef struct {
    uint32_t *instructions, *loops;
} OnPath;

typedef struct {
    CodeProfile *profile;
    OnPath *on_path; /* by routine */
} Walk;

CodeProfile *code_profile_new(const Selection *selection)
{
    const Result *result = selection->result;
    CodeProfile *profile = g_new(CodeProfile, 1);
    *profile = (CodeProfile){
        .selection = selection,
        .atlas = code_atlas_of(selection),
        .skids = code_measure_skids(selection),
        .routines = g_new0(RoutineTime, result->routine_count),
        .routine_count = result->routine_count,
        .functions = g_new0(CodeMix, result->function_count),
    };
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint32_t routine_id = code_atlas_find(profile->atlas, result->stacks[id].location_id);
        if (!routine_id)
            continue;
        weight_add(&profile->routines[routine_id].self, selection->by_stack[id]);
        profile->routines[routine_id].is_wanted |= !weight_is_zero(selection->under_stack[id]);
    }
    return profile;
}

void code_profile_free(CodeProfile *profile)
{
    for (uint32_t id = 1; id < profile->routine_count; id++) {
        g_free(profile->routines[id].instructions);
        g_free(profile->routines[id].loops);
    }
    code_atlas_unref(profile->atlas);
    g_free(profile->routines);
    g_free(profile->functions);
    g_free(profile);
}

void code_profile_keep_hot(CodeProfile *profile, double least_share)
{
    for (uint32_t id = 1; id < profile->routine_count; id++)
        profile->routines[id].is_wanted = share_of(profile->routines[id].self.amount,
                                                   profile->selection->kept.amount) >= least_share;
}

static void mix_add(CodeMix *mix, CodeBlame blame, Weight weight)
{
    mix->by_class[blame.class] += weight.amount;
    mix->by_width[blame.width] += blame.width ? weight.amount : 0;
    weight_add(&mix->all, weight);
}

/* What is under a call from the same place has been counted with that call. */
static void add_to_totals(RoutineTime *time, OnPath on_path, uint32_t index, int64_t amount)
{
    const CodeRoutine *routine = time->routine;
    time->instructions[index].total += on_path.instructions[index] ? 0 : amount;
    for (uint32_t id = routine->facts[index].loop; id; id = routine->loops[id].parent)
        time->loops[id].total += on_path.loops[id] ? 0 : amount;
}

static void mark_call(const CodeRoutine *routine, OnPath on_path, uint32_t index, int change)
{
    on_path.instructions[index] += change;
    for (uint32_t id = routine->facts[index].loop; id; id = routine->loops[id].parent)
        on_path.loops[id] += change;
}

static void visit_stack(uint32_t stack, TallyStep step, void *context)
{
    const Walk *walk = context;
    const CodeProfile *profile = walk->profile;
    const Result *result = profile->selection->result;
    uint32_t location_id = result->stacks[stack].location_id;
    uint32_t routine_id = code_atlas_find(profile->atlas, location_id);
    RoutineTime *time = &profile->routines[routine_id];
    const CodeRoutine *routine = time->routine;
    if (!routine)
        return;
    const ResultLocation *location = &result->locations[location_id];
    OnPath on_path = walk->on_path[routine_id];
    uint32_t caller = code_caller_at(routine, location->address);
    if (step == TALLY_ENTER) {
        Weight own = profile->selection->by_stack[stack];
        CodeBlame blame = code_blame_at(routine, location->address, profile->skids);
        weight_add(&time->instructions[code_instruction_at(routine, location->address)].sampled,
                   own);
        weight_add(&time->instructions[blame.instruction].self, own);
        mix_add(&time->loops[routine->facts[blame.instruction].loop].self, blame, own);
        mix_add(&profile->functions[result->frames[location->last_frame].function_id], blame, own);
        add_to_totals(time, on_path, blame.instruction, own.amount);
        add_to_totals(time, on_path, caller,
                      profile->selection->under_stack[stack].amount - own.amount);
    }
    mark_call(routine, on_path, caller, step == TALLY_ENTER ? 1 : -1);
}

bool code_profile_weigh(CodeProfile *profile, GError **error)
{
    g_autofree OnPath *on_path = g_new0(OnPath, profile->routine_count);
    g_autoptr(GPtrArray) counts = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t id = 1; id < profile->routine_count; id++) {
        RoutineTime *time = &profile->routines[id];
        if (!time->is_wanted)
            continue;
        const CodeRoutine *routine = time->routine = code_atlas_routine(profile->atlas, id, error);
        if (!routine)
            return false;
        time->instructions = g_new0(InstructionTime, routine->count);
        time->loops = g_new0(LoopTime, routine->loop_count);
        g_ptr_array_add(counts, on_path[id].instructions = g_new0(uint32_t, routine->count));
        g_ptr_array_add(counts, on_path[id].loops = g_new0(uint32_t, routine->loop_count));
    }
    if (counts->len > 0)
        tally_walk(profile->selection, visit_stack, &(Walk){profile, on_path});
    return true;
}

static int hottest_first(const void *left, const void *right)
{
    const LoopTime *a = ((const HotLoop *)left)->time, *b = ((const HotLoop *)right)->time;
    if (a->self.all.amount != b->self.all.amount)
        return a->self.all.amount < b->self.all.amount ? 1 : -1;
    return (a->total < b->total) - (a->total > b->total);
}

GArray *code_profile_loops(const CodeProfile *profile)
{
    GArray *loops = g_array_new(false, false, sizeof(HotLoop));
    for (uint32_t routine_id = 1; routine_id < profile->routine_count; routine_id++) {
        const RoutineTime *host = &profile->routines[routine_id];
        for (uint32_t id = 1; host->routine && id < host->routine->loop_count; id++) {
            HotLoop loop = {host, &host->routine->loops[id], &host->loops[id], id};
            if (loop.time->total > 0)
                g_array_append_val(loops, loop);
        }
    }
    g_array_sort(loops, hottest_first);
    return loops;
}

CodeClass code_mix_class(const CodeMix *mix)
{
    return index_of_greatest(mix->by_class, CODE_CLASSES);
}

StoreWidth code_mix_width(const CodeMix *mix)
{
    return index_of_greatest(mix->by_width, STORE_WIDTHS);
}
