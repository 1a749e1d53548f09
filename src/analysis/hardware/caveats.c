#include "analysis/hardware/caveats.h"

#include <math.h>
#include <string.h>

#include "analysis/hardware/writes.h"
#include "analysis/table.h"
#include "analysis/timeless.h"

#define GOOD_COVERAGE 0.9

void names_add(GString *list, const char *name)
{
    g_string_append_printf(list, "%s%s", list->len ? ", " : "", name);
}

double event_coverage(const Event *event)
{
    double share = event->is_sampled ? share_of(event->sampled.amount, event->count) : NAN;
    return share > 1 ? 1 : share;
}

bool events_require(const Result *result, GPtrArray *warnings)
{
    if (result->counter_count > 1)
        return true;
    if (!result_has_analysis(result, "hardware"))
        messages_add(warnings,
                     "No events were counted. Record with: dwell run -a hardware COMMAND");
    else if (result->warnings->len == 0)
        messages_add(warnings, "No event could be counted. `dwell doctor` says why.");
    return false;
}

static bool is_told(const GPtrArray *warnings, const char *problem)
{
    for (unsigned i = 0; i < warnings->len; i++)
        if (strstr(warnings->pdata[i], problem))
            return true;
    return false;
}

static void warn_of_problems(const GArray *events, GPtrArray *warnings)
{
    for (unsigned i = 0; i < events->len; i++) {
        const char *problem = event_at(events, i)->problem;
        if (!problem || is_told(warnings, problem))
            continue;
        g_autoptr(GString) names = g_string_new(NULL);
        for (const Event *event = event_at(events, i); event < event_at(events, events->len);
             event++) {
            if (g_strcmp0(event->problem, problem) != 0)
                continue;
            names_add(names, event->count >= 0 ? "part of " : "");
            g_string_append(names, event->name);
        }
        messages_add(warnings, "Not counted: %s. The reason: %s%s", names->str, problem,
                     g_str_has_suffix(problem, ".") ? "" : ".");
    }
}

void events_warn_of_counts(const GArray *events, GPtrArray *warnings)
{
    warn_of_problems(events, warnings);
    g_autoptr(GString) names = g_string_new(NULL);
    double least = 1, most = 0;
    bool has_pipeline = false;
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = event_at(events, i);
        if (!event->is_estimate)
            continue;
        if (!event->is_of_pipeline || !has_pipeline)
            names_add(names, event->is_of_pipeline ? "the pipeline's events" : event->name);
        has_pipeline |= event->is_of_pipeline;
        least = fmin(least, event->counted_share);
        most = fmax(most, event->counted_share);
    }
    if (names->len > 0)
        messages_add(
            warnings,
            "Figures of %s are estimates, scaled up from %s%s of the time: the events took "
            "turns on the counters. Fewer, named with -e, need no turns.",
            names->str, most - least > 0.01 ? "as little as " : "", units_share(least).text);
}

void events_warn_of_samples(const GArray *events, GPtrArray *warnings)
{
    g_autoptr(GString) thin = g_string_new(NULL);
    g_autoptr(GString) lost = g_string_new(NULL);
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = event_at(events, i);
        if (event->is_of_writes) {
            writes_warn_of_losses(event, warnings);
            continue;
        }
        if (event_coverage(event) < GOOD_COVERAGE) {
            names_add(thin, units_share(event_coverage(event)).text);
            g_string_append_printf(thin, " of %s", event->name);
        }
        if (event->lost_samples > 0) {
            names_add(lost, units_count(event->lost_samples).text);
            g_string_append_printf(lost, " of %s", event->name);
        }
    }
    if (lost->len > 0)
        messages_add(warnings, "Samples were lost: %s. A lower -F loses fewer.", lost->str);
    if (thin->len > 0 && event_at(events, 0)->includes_idle)
        messages_add(warnings,
                     "The samples cover only %s; the rest is in no row. What idle CPUs count has "
                     "no stack, and a rare event may have no sample.",
                     thin->str);
    else if (thin->len > 0)
        messages_add(warnings,
                     "The samples cover only %s; the rest is in no row. What follows a thread's "
                     "last sample has no stack, so rare events and short threads lose most. Raise "
                     "-F, or record a longer run.",
                     thin->str);
}

static void warn_of_few_samples(const Selection *selection, const Event *event, GPtrArray *warnings)
{
    int64_t samples = selection->kept.samples;
    if (samples >= EVENT_ENOUGH_SAMPLES || (samples > 0 && selection->kept.amount == samples) ||
        !selection_counts_samples(selection))
        return;
    if (samples > 0)
        messages_add(warnings,
                     "%s has only %d %s here, so its figures are rough. Record a longer run, or "
                     "raise -F.",
                     event->name, (int)samples, samples == 1 ? "sample" : "samples");
    else if (event->sampled.samples > 0)
        messages_add(warnings, "The filters keep no sample of %s.", event->name);
    else if (event->count == 0)
        messages_add(warnings, "%s was counted, and never occurred.", event->name);
    else
        messages_add(warnings, "%s has no samples. Record a longer run, or raise -F.", event->name);
}

void event_warn(const Selection *selection, GPtrArray *warnings)
{
    Event event = result_event(selection->result, measure_name(selection->measure));
    g_autoptr(GArray) events = g_array_new(false, false, sizeof event);
    g_array_append_val(events, event);
    events_warn_of_counts(events, warnings);
    warn_of_few_samples(selection, &event, warnings);
    events_warn_of_samples(events, warnings);
}

void event_note_figures(const Selection *selection, GPtrArray *notes)
{
    Event event = result_event(selection->result, measure_name(selection->measure));
    GString *note = g_string_new(NULL);
    g_string_printf(note, "Figures are %s%s: ", event.name,
                    event.sees_kernel ? "" : " in user code");
    if (selection_is_filtered(selection))
        g_string_append_printf(note, "the filters keep %s, of ",
                               units_count(selection->kept.amount).text);
    bool is_counted = selection_counts_samples(selection);
    g_string_append_printf(note, "%s in %s%s", units_count(event.sampled.amount).text,
                           is_counted ? units_count(event.sampled.samples).text : "all",
                           is_counted ? " samples" : "");
    if (event.count > 0 && is_counted)
        g_string_append_printf(note, ", which cover %s of the whole run's count",
                               units_share(event_coverage(&event)).text);
    g_ptr_array_add(notes, g_string_free(g_string_append_c(note, '.'), false));
}
