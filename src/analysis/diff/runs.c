#include "analysis/diff/runs.h"

#include "analysis/hardware/event.h"
#include "analysis/heap/sites.h"
#include "analysis/imported.h"
#include "analysis/table.h"
#include "analysis/timeless.h"
#include "store/frame_choice.h"

const char *side_name(Side side)
{
    return side == BEFORE ? "before" : "after";
}

static bool has_name(const Result *result, FilterKind kind, char *name, GError **error)
{
    g_autofree bool *matched = filter_match(result, kind, (char *[]){name, NULL}, error);
    return matched != NULL;
}

static bool check_name(const Runs *runs, FilterKind kind, char *name, GPtrArray *warnings,
                       GError **error)
{
    bool found[SIDES] = {0};
    for (const Run *run = runs->list; run < runs->list + runs->count; run++)
        found[run->side] |= has_name(run->result, kind, name, NULL);
    if (!found[BEFORE] && !found[AFTER])
        return has_name(runs_first(runs, AFTER)->result, kind, name, error);
    if (found[BEFORE] != found[AFTER])
        messages_add(warnings, "--%s %s matches only %s. If it has another name %s, give that too.",
                     filter_noun(kind), name, side_name(found[BEFORE] ? BEFORE : AFTER),
                     side_name(found[BEFORE] ? AFTER : BEFORE));
    return true;
}

static Selection *select_by_known_names(const Result *result, const Filter *filter, GError **error)
{
    Filter own = *filter;
    g_autoptr(GPtrArray) lists = g_ptr_array_new_with_free_func(g_free);
    for (int kind = 0; kind < FILTER_KINDS; kind++) {
        if (!filter->names[kind])
            continue;
        /* An empty list, unlike none, keeps nothing. */
        char **known = own.names[kind] = g_new0(char *, g_strv_length(filter->names[kind]) + 1);
        g_ptr_array_add(lists, known);
        for (char **name = filter->names[kind]; *name; name++)
            if (has_name(result, kind, *name, NULL))
                *known++ = *name;
    }
    return selection_new(result, &own, error);
}

static bool select_all(Runs *runs, const Filter *filter, GPtrArray *warnings, GError **error)
{
    bool has_names = false;
    for (int kind = 0; kind < FILTER_KINDS; kind++) {
        for (char **name = filter->names[kind]; name && *name; name++) {
            has_names = true;
            if (!check_name(runs, kind, *name, warnings, error))
                return false;
        }
    }
    Filter range = {.from_ns = filter->from_ns, .to_ns = filter->to_ns, .measure = filter->measure};
    for (Run *run = runs->list; run < runs->list + runs->count; run++)
        if (!(run->selection = select_by_known_names(run->result, filter, error)) ||
            (has_names && !(run->backdrop = selection_new(run->result, &range, error))))
            return false;
    return true;
}

/* A profile of something else, such as the heap, would seem to have taken no time. */
static bool check_cpu_time(const Runs *runs, GError **error)
{
    const Result *by_having[2] = {NULL};
    for (const Run *run = runs->list; run < runs->list + runs->count; run++)
        by_having[result_has_cpu_time(run->result)] = run->result;
    if (runs->measure != MEASURE_CPU || !by_having[false] || !by_having[true])
        return true;
    g_set_error(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MATCH,
                "%s holds no CPU time to compare with that of %s.\nGive profiles of one kind.",
                by_having[false]->path, by_having[true]->path);
    return false;
}

Runs *runs_open(char *const *const paths[SIDES], const Filter *filter, GPtrArray *warnings,
                GError **error)
{
    g_autoptr(Runs) runs = g_new0(Runs, 1);
    runs->measure = filter->measure;
    for (Side side = BEFORE; side < SIDES; side++) {
        for (char *const *path = paths[side]; *path; path++) {
            Result *result = result_open_for_people(*path, filter->frames, error);
            if (!result)
                return NULL;
            runs->list = g_renew(Run, runs->list, runs->count + 1);
            runs->list[runs->count++] = (Run){side, result};
            runs->on_side[side]++;
        }
    }
    return check_cpu_time(runs, error) && select_all(runs, filter, warnings, error)
               ? g_steal_pointer(&runs)
               : NULL;
}

void runs_free(Runs *runs)
{
    if (!runs)
        return;
    for (unsigned i = 0; i < runs->count; i++) {
        selection_free(runs->list[i].selection);
        selection_free(runs->list[i].backdrop);
        result_free(runs->list[i].result);
    }
    g_free(runs->list);
    g_free(runs);
}

bool runs_are_noiseless(const Runs *runs)
{
    return measure_is_heap(runs->measure) && runs_repeats(runs) == 0 &&
           !heap_is_estimated(runs_first(runs, BEFORE)->result) &&
           !heap_is_estimated(runs_first(runs, AFTER)->result);
}

bool runs_count_steady_event(const Runs *runs)
{
    static const char *const kinds[] = {"instructions", "branches", "page-faults", "minor-faults",
                                        "writes"};
    const char *name = measure_name(runs->measure);
    bool is_steady = false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        is_steady |= event_is_kind(name, kinds[i]);
    for (unsigned i = 0; is_steady && i < runs->count; i++)
        is_steady = !result_event(runs->list[i].result, name).is_estimate;
    return is_steady;
}

Weight runs_kept(const Runs *runs, Side side)
{
    Weight kept = {0};
    for (unsigned i = 0; i < runs->on_side[side]; i++)
        weight_add(&kept, runs_first(runs, side)[i].selection->kept);
    return kept;
}

bool runs_count_samples(const Runs *runs)
{
    for (unsigned i = 0; i < runs->count; i++)
        if (!selection_counts_samples(runs->list[i].selection))
            return false;
    return true;
}

bool runs_have_like_stacks(const Runs *runs)
{
    const char *first = imported_stack_method(&runs->list[0].result->run);
    for (unsigned i = 1; i < runs->count && first; i++)
        if (!g_str_equal(first, imported_stack_method(&runs->list[i].result->run) ?: first))
            return false;
    return true;
}
