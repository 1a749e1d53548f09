#include "analysis/hardware/caveats.h"

#include "analysis/hardware/event.h"
#include "analysis/table.h"

#define GOOD_COVERAGE 0.9

static Event event_of(const Selection *selection)
{
    return result_event(selection->result, measure_name(selection->measure));
}

static void warn_of_few_samples(const Selection *selection, const Event *event, GPtrArray *warnings)
{
    int64_t samples = selection->kept.samples;
    if (samples >= EVENT_ENOUGH_SAMPLES || (samples > 0 && selection->kept.amount == samples))
        return;
    if (samples > 0)
        messages_add(warnings,
                     "%s has only %d %s here, so its figures are rough. Record a longer run, or "
                     "raise -F.",
                     event->name, (int)samples, samples == 1 ? "sample" : "samples");
    else if (selection->whole_run.samples > 0)
        messages_add(warnings, "The filters keep no sample of %s.", event->name);
    else if (event->count == 0)
        messages_add(warnings, "%s was counted, and never occurred.", event->name);
    else
        messages_add(warnings, "%s has no samples. Record a longer run, or raise -F.", event->name);
}

void event_warn(const Selection *selection, GPtrArray *warnings)
{
    Event event = event_of(selection);
    if (event.problem)
        messages_add(warnings, "Part of %s is missing: %s", event.name, event.problem);
    if (event.is_estimate)
        messages_add(warnings,
                     "Figures of %s are estimates: it took turns with other events, and was "
                     "counted %s of the time. Fewer events, named with -e, need no turns.",
                     event.name, units_share(event.counted_share).text);
    warn_of_few_samples(selection, &event, warnings);
    double coverage = share_of(selection->whole_run.amount, event.count);
    if (event.lost_samples > 0)
        messages_add(warnings, "%s samples of %s were lost. A lower -F loses fewer.",
                     units_count(event.lost_samples).text, event.name);
    if (coverage > 0 && coverage < GOOD_COVERAGE)
        messages_add(warnings,
                     "The samples of %s cover only %s of the %s that were counted. What comes "
                     "after a thread's last sample has no stack, so short threads lose most.",
                     event.name, units_share(coverage).text, units_count(event.count).text);
}

void event_note_figures(const Selection *selection, GPtrArray *notes)
{
    Event event = event_of(selection);
    GString *note = g_string_new(NULL);
    g_string_printf(note, "Figures are %s%s: ", event.name,
                    event.sees_kernel ? "" : " in user code");
    if (selection_is_filtered(selection))
        g_string_append_printf(note, "the filters keep %s, of ",
                               units_count(selection->kept.amount).text);
    g_string_append_printf(note, "%s in %s samples", units_count(selection->whole_run.amount).text,
                           units_count(selection->whole_run.samples).text);
    if (event.count > 0)
        g_string_append_printf(
            note, ", which cover %s of the whole run's count",
            units_share(MIN(share_of(selection->whole_run.amount, event.count), 1)).text);
    g_ptr_array_add(notes, g_string_free(g_string_append_c(note, '.'), false));
}
