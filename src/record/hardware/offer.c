#include "record/hardware/offer.h"

#include "pmu/vendor_names.h"
#include "record/hardware/counter_set.h"
#include "record/hardware/trial.h"

char *offer_problem(const Pmus *pmus, const PerfAccess *access, const char *name)
{
    g_autoptr(EventList) events = event_list_new(pmus);
    g_autoptr(GError) error = NULL;
    if (!event_list_add(events, name, &error))
        return g_strdup(error->message);
    g_autoptr(CounterSet) set = counter_set_new(events, access);
    trial_settle(set->counters, pmus);
    const Counter *first = set->counters->pdata[0];
    return counter_set_counts_anything(set) ? NULL : g_strdup(first->problem);
}

static void note_gaps(Offer *offer, const PerfAccess *access)
{
    g_autofree char *of_hardware = offer_problem(offer->pmus, access, "cycles,instructions");
    g_autofree char *of_kernel = offer_problem(offer->pmus, access, "context-switches");
    if (of_hardware)
        g_ptr_array_add(offer->gaps,
                        g_strdup_printf("No %s can be counted: %s.",
                                        access->allowed ? "hardware event" : "event", of_hardware));
    else if (vendor_names_obstacle())
        g_ptr_array_add(offer->gaps, g_strdup_printf("The processor's own names are missing: %s.",
                                                     vendor_names_obstacle()));
    if (of_kernel && access->allowed)
        g_ptr_array_add(
            offer->gaps,
            g_strdup_printf("A switch or a migration cannot be counted: %s.", of_kernel));
}

/* Intel's metrics open only in a group behind its slots. */
static char *name_to_try(const Pmus *pmus, const CatalogueEntry *entry)
{
    const Pmu *pmu = pmus_named(pmus, entry->source);
    return pmu && pmu_has_event(pmu, "slots") && strstr(entry->name, "/topdown-")
               ? g_strdup_printf("%s/slots/", pmu->name)
               : g_strdup(entry->name);
}

Offer *offer_find(void)
{
    Pmus *pmus = pmus_read();
    Offer *offer = g_new(Offer, 1);
    *offer = (Offer){pmus, catalogue_list(pmus), g_ptr_array_new_with_free_func(g_free)};
    PerfAccess access = perf_access_probe();
    for (guint i = offer->entries->len; i-- > 0;) {
        g_autofree char *name =
            name_to_try(pmus, &g_array_index(offer->entries, CatalogueEntry, i));
        g_autofree char *problem = offer_problem(pmus, &access, name);
        if (problem)
            g_array_remove_index(offer->entries, i);
    }
    note_gaps(offer, &access);
    perf_access_clear(&access);
    return offer;
}

void offer_free(Offer *offer)
{
    g_array_unref(offer->entries);
    g_ptr_array_unref(offer->gaps);
    pmus_free(offer->pmus);
    g_free(offer);
}
