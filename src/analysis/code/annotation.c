#include "analysis/code/annotation.h"

#include "analysis/code/wording.h"
#include "analysis/hardware/event.h"
#include "analysis/languages.h"
#include "analysis/table.h"
#include "analysis/tally.h"

#define MOST_ABSENCES 3
#define NOTABLE_SHARE 0.05

static void warn_once(GPtrArray *warnings, char *text)
{
    if (g_ptr_array_find_with_equal_func(warnings, text, g_str_equal, NULL))
        g_free(text);
    else
        g_ptr_array_add(warnings, text);
}

static bool is_generated(const Result *result, uint32_t function_id)
{
    return store_module_is_generated(result_module_of(result, function_id));
}

/* The one with most self time in stored code, or in generated code that has lines; or 0. Warns if a
 * hotter one has neither. */
static uint32_t find_hottest(const CodeProfile *profile, GPtrArray *warnings)
{
    const Result *result = profile->selection->result;
    g_autofree int64_t *all = g_new0(int64_t, result->function_count);
    g_autofree int64_t *stored = g_new0(int64_t, result->function_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        ResultFrame leaf = result->frames[result_leaf_frame(result, id)];
        uint32_t function_id = leaf.function_id;
        all[function_id] += profile->selection->by_stack[id].amount;
        if (code_atlas_find(profile->atlas, result->stacks[id].location_id) ||
            (leaf.line && is_generated(result, function_id)))
            stored[function_id] += profile->selection->by_stack[id].amount;
    }
    uint32_t hottest = index_of_greatest(all, result->function_count);
    if (hottest && !stored[hottest])
        warn_once(warnings, code_explain_absence(result, hottest));
    return index_of_greatest(stored, result->function_count);
}

/* Wants the routines in which a subject is on a selected stack. Returns, by function, how much of
 * a subject's self time is elsewhere; STORE_UNKNOWN for one that has no stored code at all. */
static int64_t *choose_routines(CodeProfile *profile, const bool *subjects)
{
    const Selection *selection = profile->selection;
    const Result *result = selection->result;
    int64_t *missing = g_new0(int64_t, result->function_count);
    g_autofree bool *has_code = g_new0(bool, result->function_count);
    /* A function that was named again from its debug data leaves a namesake that nothing uses. */
    g_autofree bool *is_used = g_new0(bool, result->function_count);
    for (uint32_t id = 1; id < profile->routine_count; id++) {
        uint32_t function_id = result->routines[id].function_id;
        has_code[function_id] |= profile->routines[id].is_wanted = subjects[function_id];
    }
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint32_t routine_id = code_atlas_find(profile->atlas, result->stacks[id].location_id);
        ResultLocation location = result->locations[result->stacks[id].location_id];
        for (uint32_t frame = location.first_frame; frame <= location.last_frame; frame++) {
            uint32_t function_id = result->frames[frame].function_id;
            is_used[function_id] = true;
            if (!subjects[function_id] || weight_is_zero(selection->under_stack[id]))
                continue;
            if (routine_id)
                has_code[function_id] = profile->routines[routine_id].is_wanted = true;
            else if (frame == location.last_frame)
                missing[function_id] += selection->by_stack[id].amount;
        }
    }
    for (uint32_t id = 1; id < result->function_count; id++)
        missing[id] = subjects[id] && is_used[id] && !has_code[id] ? STORE_UNKNOWN : missing[id];
    return missing;
}

/* An inlined function may be blamed for samples of which none landed in it. */
static bool choose_other_hosts(CodeProfile *profile, const bool *subjects, int64_t *missing,
                               GError **error)
{
    const Result *result = profile->selection->result;
    g_autofree bool *modules = g_new0(bool, result->module_count);
    for (uint32_t id = 1; id < result->function_count; id++)
        modules[result->functions[id].module_id] |= subjects[id];
    for (uint32_t id = 1; id < profile->routine_count; id++) {
        RoutineTime *time = &profile->routines[id];
        if (time->is_wanted || time->self.amount == 0 || !modules[result->routines[id].module_id])
            continue;
        const CodeRoutine *routine = code_atlas_routine(profile->atlas, id, error);
        if (!routine)
            return false;
        for (uint32_t i = 1; i < routine->listing->origins->len; i++) {
            uint32_t function_id = code_origin(routine, i)->frame.function_id;
            time->is_wanted |= subjects[function_id];
            missing[function_id] = MAX(missing[function_id], 0);
        }
    }
    return true;
}

static void warn_of_absences(const Selection *selection, const int64_t *missing,
                             GPtrArray *warnings)
{
    const Result *result = selection->result;
    unsigned absent = 0;
    int64_t elsewhere = 0;
    for (uint32_t id = 1; id < result->function_count; id++) {
        if (missing[id] != STORE_UNKNOWN)
            elsewhere += missing[id];
        else if (absent++ < MOST_ABSENCES)
            warn_once(warnings, code_explain_absence(result, id));
    }
    if (absent > MOST_ABSENCES)
        messages_add(warnings, "Nor is there code for %u more of the functions that match.",
                     absent - MOST_ABSENCES);
    if (share_of(elsewhere, selection->kept.amount) >= NOTABLE_SHARE)
        messages_add(warnings,
                     "A further %s is in copies whose code had too few samples to be stored.",
                     measure_figure(selection->measure, elsewhere).text);
}

static AnnotatedPart make_part(const CodeProfile *profile, uint32_t routine_id,
                               const bool *subjects)
{
    const RoutineTime *time = &profile->routines[routine_id];
    const CodeRoutine *routine = time->routine;
    uint32_t host_id = routine->stored->function_id;
    /* By origin, the outermost subject that it lies within. */
    g_autofree uint32_t *within = g_new0(uint32_t, routine->listing->origins->len);
    within[0] = subjects[host_id] ? host_id : 0;
    for (uint32_t i = 1; i < routine->listing->origins->len; i++) {
        const CodeOrigin *origin = code_origin(routine, i);
        uint32_t function_id = origin->frame.function_id;
        within[i] = within[origin->parent] ?: subjects[function_id] ? function_id : 0;
    }
    AnnotatedPart part = {routine_id, time, g_new0(bool, routine->count), host_id};
    int64_t most = -1;
    /* What an inlined function's samples are blamed on is of interest too, wherever it is. */
    g_autofree uint32_t *owners = g_new0(uint32_t, routine->count);
    for (uint32_t i = 0; i < routine->count; i++) {
        uint32_t function_id = within[routine->instructions[i].origin];
        uint32_t blamed = code_blame(routine, i, profile->skids).instruction;
        owners[i] = function_id ?: owners[i];
        if (time->instructions[i].sampled.amount > 0)
            owners[blamed] = owners[blamed] ?: function_id;
    }
    for (uint32_t i = 0; i < routine->count; i++) {
        uint32_t function_id = owners[i];
        part.is_subject[i] = function_id != 0;
        if (!function_id)
            continue;
        part.self += time->instructions[i].self.amount;
        /* Calls from several places in a recursive function each have all of the time. */
        part.total +=
            MIN(time->instructions[i].total, profile->selection->kept.amount - part.total);
        part.function_id = time->instructions[i].total > most ? function_id : part.function_id;
        most = MAX(most, time->instructions[i].total);
    }
    return part;
}

static int hottest_first(const void *left, const void *right)
{
    const AnnotatedPart *a = left, *b = right;
    return (a->total < b->total) - (a->total > b->total);
}

/* Generated code is not kept, so its lines stand in for its instructions. */
static bool gather_lines(Annotation *annotation, const bool *subjects, GPtrArray *warnings,
                         GError **error)
{
    const Result *result = annotation->selection->result;
    bool is_wanted = false;
    for (uint32_t id = 1; id < result->function_count; id++)
        is_wanted |= subjects[id] && is_generated(result, id);
    if (!is_wanted)
        return true;
    g_autoptr(GArray) lines = tally_lines(annotation->selection);
    for (unsigned i = 0; i < lines->len; i++) {
        ResultFrame place = g_array_index(lines, LineTally, i).place;
        if (!subjects[place.function_id] || !is_generated(result, place.function_id))
            continue;
        g_array_append_val(annotation->lines, g_array_index(lines, LineTally, i));
        SourceFile **file = (SourceFile **)&annotation->sources->pdata[place.file_id];
        if (!*file && !(*file = source_file_load(annotation->selection, place.file_id, error)))
            return false;
        for (unsigned j = 0; j < (*file)->warnings->len; j++)
            warn_once(warnings, g_strdup((*file)->warnings->pdata[j]));
        if ((*file)->lines->len == 0)
            warn_once(warnings, g_strdup_printf(SOURCE_MISSING, result->files[place.file_id].path));
    }
    if (annotation->lines->len == 0)
        languages_warn(result, "lines", warnings);
    return true;
}

static bool load_sources(Annotation *annotation, const AnnotatedPart *part, GPtrArray *warnings,
                         GError **error)
{
    const Result *result = annotation->selection->result;
    const CodeRoutine *routine = part->time->routine;
    uint32_t own_file = 0; /* that of the function's own lines, or else any */
    for (uint32_t i = 0; i < routine->count; i++) {
        ResultFrame place = code_place_of(routine, i);
        SourceFile **file = (SourceFile **)&annotation->sources->pdata[place.file_id];
        if (!place.file_id)
            continue;
        if (!*file && !(*file = source_file_load(annotation->selection, place.file_id, error)))
            return false;
        for (unsigned j = 0; part->is_subject[i] && j < (*file)->warnings->len; j++)
            warn_once(warnings, g_strdup((*file)->warnings->pdata[j]));
        if (!own_file || place.file_id == result->functions[part->function_id].file_id)
            own_file = place.file_id;
    }
    const StoreModule *module = &result->modules[routine->stored->module_id];
    if (!own_file)
        warn_once(warnings, g_strdup_printf("%s has no source lines here. For those: %s",
                                            module->name, module->remedy ?: "compile with -g"));
    else if (((SourceFile *)annotation->sources->pdata[own_file])->lines->len == 0)
        warn_once(warnings, g_strdup_printf(SOURCE_MISSING, result->files[own_file].path));
    return true;
}

static bool weigh_events(Annotation *annotation, GError **error)
{
    const Selection *selection = annotation->selection;
    Counts counts = counts_of_result(selection->result);
    g_autoptr(GArray) events = counts_events(&counts);
    for (unsigned i = 0; annotation->parts->len > 0 && i < events->len; i++) {
        const Event *event = &g_array_index(events, Event, i);
        Measure measure = measure_of_event(event->name);
        if (!event->is_sampled || event->count == STORE_UNKNOWN || measure == selection->measure)
            continue;
        AnnotatedEvent beside = {selection_reweigh(selection, measure, error)};
        if (!beside.selection)
            return false;
        beside.profile = code_profile_new(beside.selection);
        g_array_append_val(annotation->events, beside);
        for (uint32_t id = 1; id < beside.profile->routine_count; id++)
            beside.profile->routines[id].is_wanted = annotation->profile->routines[id].is_wanted;
        if (!code_profile_weigh(beside.profile, error))
            return false;
    }
    return true;
}

static bool gather(Annotation *annotation, const bool *subjects, GPtrArray *warnings,
                   GError **error)
{
    CodeProfile *profile = annotation->profile;
    if (!code_profile_weigh(profile, error))
        return false;
    int64_t self = 0;
    for (uint32_t id = 1; id < profile->routine_count; id++) {
        if (!profile->routines[id].is_wanted)
            continue;
        AnnotatedPart part = make_part(profile, id, subjects);
        g_array_append_val(annotation->parts, part);
        self += part.self;
        if (!load_sources(annotation, &part, warnings, error))
            return false;
    }
    g_array_sort(annotation->parts, hottest_first);
    annotation->whole = MAX(annotation->whole, self);
    return gather_lines(annotation, subjects, warnings, error) && weigh_events(annotation, error);
}

Annotation *annotation_new(const Selection *selection, GPtrArray *warnings, GError **error)
{
    const Result *result = selection->result;
    Selection unnarrowed = *selection;
    unnarrowed.matched[FILTER_FUNCTION] = NULL;
    Selection *all = selection_reweigh(&unnarrowed, selection->measure, error);
    if (!all)
        return NULL;
    g_autoptr(Annotation) annotation = g_new(Annotation, 1);
    *annotation = (Annotation){
        .selection = all,
        .profile = code_profile_new(all),
        .whole = selection->kept.amount,
        .parts = g_array_new(false, false, sizeof(AnnotatedPart)),
        .lines = g_array_new(false, false, sizeof(LineTally)),
        .events = g_array_new(false, false, sizeof(AnnotatedEvent)),
        .sources = g_ptr_array_new(),
    };
    g_ptr_array_set_size(annotation->sources, (int)result->file_count);

    const bool *named = selection->matched[FILTER_FUNCTION];
    uint32_t hottest = named ? 0 : find_hottest(annotation->profile, warnings);
    g_autofree bool *subjects = g_new0(bool, result->function_count);
    for (uint32_t id = 1; id < result->function_count; id++)
        subjects[id] = (named ? named[id] : id == hottest) &&
                       selection_admits_module(selection, result->functions[id].module_id);
    g_autofree int64_t *missing = choose_routines(annotation->profile, subjects);
    if (!choose_other_hosts(annotation->profile, subjects, missing, error))
        return NULL;
    warn_of_absences(selection, missing, warnings);
    return gather(annotation, subjects, warnings, error) ? g_steal_pointer(&annotation) : NULL;
}

void annotation_free(Annotation *annotation)
{
    for (unsigned i = 0; i < annotation->parts->len; i++)
        g_free(g_array_index(annotation->parts, AnnotatedPart, i).is_subject);
    for (unsigned i = 0; i < annotation->events->len; i++) {
        code_profile_free(g_array_index(annotation->events, AnnotatedEvent, i).profile);
        selection_free(g_array_index(annotation->events, AnnotatedEvent, i).selection);
    }
    for (unsigned i = 0; i < annotation->sources->len; i++)
        if (annotation->sources->pdata[i])
            source_file_free(annotation->sources->pdata[i]);
    g_array_unref(annotation->parts);
    g_array_unref(annotation->lines);
    g_array_unref(annotation->events);
    g_ptr_array_unref(annotation->sources);
    code_profile_free(annotation->profile);
    selection_free(annotation->selection);
    g_free(annotation);
}

const char *annotation_source(const Annotation *annotation, ResultFrame place)
{
    const SourceFile *file = annotation->sources->pdata[place.file_id];
    return file ? source_file_line(file, place.line) : NULL;
}

int64_t annotation_events(const Annotation *annotation, unsigned event, const AnnotatedPart *part,
                          uint32_t instruction)
{
    const CodeProfile *profile = g_array_index(annotation->events, AnnotatedEvent, event).profile;
    return profile->routines[part->routine_id].instructions[instruction].self.amount;
}
