#include "output/exports/companions.h"

#include "analysis/hardware/caveats.h"
#include "output/text.h"

static bool add(Companions *companions, Measure measure, GError **error)
{
    Selection *other = selection_reweigh(companion_at(companions, 0), measure, error);
    if (other)
        g_ptr_array_add(companions->selections, other);
    return other != NULL;
}

Companions *companions_new(const Selection *selection, GPtrArray *caveats, GError **error)
{
    g_autoptr(Companions) companions = g_new(Companions, 1);
    companions->selections = g_ptr_array_new();
    g_ptr_array_add(companions->selections, (void *)selection);
    if (selection->measure != MEASURE_CPU && !measure_is_event(selection->measure))
        return g_steal_pointer(&companions);
    if (selection->measure != MEASURE_CPU && !add(companions, MEASURE_CPU, error))
        return NULL;

    g_autoptr(GArray) events = result_sampled_events(selection->result);
    for (unsigned i = 0; i < events->len;) {
        const Event *event = event_at(events, i);
        Measure measure = measure_of_event(event->name);
        if (measure == selection->measure || event->sampled.samples == 0)
            g_array_remove_index(events, i);
        else if (add(companions, measure, error))
            i++;
        else
            return NULL;
    }
    g_autoptr(GPtrArray) raw = g_ptr_array_new_with_free_func(g_free);
    events_warn_of_counts(events, raw);
    events_warn_of_samples(events, raw);
    for (unsigned i = 0; i < raw->len; i++)
        g_ptr_array_add(caveats, text_escape(raw->pdata[i]));
    return g_steal_pointer(&companions);
}

void companions_free(Companions *companions)
{
    if (!companions)
        return;
    for (unsigned i = 1; i < companions->selections->len; i++)
        selection_free(companions->selections->pdata[i]);
    g_ptr_array_unref(companions->selections);
    g_free(companions);
}
