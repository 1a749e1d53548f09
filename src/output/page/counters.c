/* The events that were sampled, each of which can weigh stacks. */
#include "analysis/code/atlas.h"
#include "analysis/hardware/caveats.h"
#include "analysis/hardware/spots.h"
#include "output/page/parts.h"

typedef struct {
    const Page *page;
    uint32_t *event_of; /* by counter id, its index in the page's list */
    PageTable *table;
} Samples;

static void add_sample(const StoreCounterSample *sample, void *context)
{
    const Samples *samples = context;
    PAGE_ROW(samples->table, sample->time_ns, samples->event_of[sample->counter_id],
             sample->thread_id, samples->page->stack_ids[sample->stack_id], sample->count);
}

static const char *role_of(const UsualEvents *usual, const Event *event)
{
    return event == usual->cycles          ? "cycles"
           : event == usual->instructions  ? "instructions"
           : event == usual->cache_misses  ? "cache_misses"
           : event == usual->branch_misses ? "branch_misses"
                                           : NULL;
}

static json_t *value_of_event(const Page *page, const Event *event, const char *role,
                              GError **error)
{
    g_autoptr(Selection) selection =
        selection_reweigh(page->whole_run, measure_of_event(event->name), error);
    if (!selection)
        return NULL;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    event_warn(selection, warnings);
    return json_pack("{so ss? sb sb sb sb sb sb so}", "name", page_text(event->name), "role", role,
                     "isKnown", event->sampled.samples > 0 || event->count == 0, "isWhole",
                     !event->problem, "isOfPipeline", event->is_of_pipeline, "skids",
                     code_measure_skids(selection), "isEstimate", event->is_estimate, "seesKernel",
                     event->sees_kernel, "warnings", page_messages(warnings));
}

bool page_add_counters(Page *page, GError **error)
{
    const Result *result = page->result;
    Counts counts = counts_of_result(result);
    g_autoptr(GArray) events = counts_events(&counts);
    g_autofree uint32_t *event_of = g_new0(uint32_t, result->counter_count);
    UsualEvents usual = usual_events(events);
    page_put(page, "enoughSamples", json_integer(EVENT_ENOUGH_SAMPLES));
    json_t *values = json_array(), *of_pipeline = json_array();
    page_put(page, "pipelineEvents", of_pipeline);
    page_put(page, "events", values);
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = event_at(events, i);
        if (event->is_of_pipeline)
            json_array_append_new(of_pipeline, page_text(event->name));
        if (!event->is_sampled)
            continue;
        for (uint32_t id = 1; id < result->counter_count; id++)
            if (g_str_equal(result->counters[id].name, event->name))
                event_of[id] = json_array_size(values);
        if (json_array_append_new(values,
                                  value_of_event(page, event, role_of(&usual, event), error)) != 0)
            return false;
    }
    Samples samples = {page, event_of,
                       page_table(page, "eventSamples", "+time event thread stack count")};
    return result_visit_counter_samples(result, 0, FILTER_NO_END, add_sample, &samples, error);
}
