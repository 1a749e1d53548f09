#include "analysis/hardware/caveats.h"
#include "analysis/hardware/pipelines.h"
#include "analysis/hardware/spots.h"
#include "analysis/view.h"

#define WHOLE_RUN "[whole run]"

/* Some formulas subtract one count from another. */
#define LEAST_SAMPLES (2 * EVENT_ENOUGH_SAMPLES)

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Function"},
    {"module", COLUMN_TEXT, "Module", true},
    {"pmu", COLUMN_TEXT, "Cores"},
    {"model", COLUMN_TEXT},
    {"self_ns", COLUMN_TIME, "Self"},
    {"retiring", COLUMN_SHARE, "Retiring"},
    {"front_end", COLUMN_SHARE, "Front end"},
    {"bad_speculation", COLUMN_SHARE, "Bad spec."},
    {"back_end", COLUMN_SHARE, "Back end"},
    {0},
};

typedef struct {
    const Result *result;
    const Pipeline *pipeline;
    const char *pmu; /* NULL where it need not be told */
    bool is_only;    /* else the CPU time is not all of this kind of core */
    Table *table;
} Listing;

static void add_row(const Listing *listing, uint32_t function_id, int64_t cpu_ns,
                    const double *shares)
{
    const Result *result = listing->result;
    TABLE_ADD(listing->table,
              {.text = function_id ? result->functions[function_id].name : WHOLE_RUN},
              {.text = result_module_of(result, function_id)->name}, {.text = listing->pmu},
              {.text = listing->pipeline->model->name},
              {.integer = listing->is_only ? cpu_ns : STORE_UNKNOWN},
              {.real = shares[PIPELINE_RETIRING]}, {.real = shares[PIPELINE_FRONT_END]},
              {.real = shares[PIPELINE_BAD_SPECULATION]}, {.real = shares[PIPELINE_BACK_END]});
}

static void add_function(const Listing *listing, const Spot *spot)
{
    const Pipeline *pipeline = listing->pipeline;
    double counts[PIPELINE_MOST_EVENTS], shares[PIPELINE_PARTS];
    for (unsigned i = 0; i < pipeline->event_count; i++)
        counts[i] = (double)spot->by_counter[pipeline->counters[i]->id].amount;
    if (spot->by_counter[pipeline->counters[0]->id].samples >= LEAST_SAMPLES &&
        pipeline_shares(pipeline->model, counts, shares))
        add_row(listing, spot->place.function_id, spot->cpu_ns, shares);
}

/* An event that occurred, but has no sample, would pass for a zero in every function. */
static bool has_samples(const Pipeline *pipeline, const GPtrArray *spots)
{
    for (unsigned i = 0; i < pipeline->event_count; i++) {
        const StoreCounter *counter = pipeline->counters[i];
        bool is_seen = counter->count == 0;
        for (unsigned spot = 0; !is_seen && spot < spots->len; spot++)
            is_seen = ((const Spot *)spots->pdata[spot])->by_counter[counter->id].samples > 0;
        if (!counter->is_sampled || !is_seen)
            return false;
    }
    return true;
}

static void add_pipeline(const Listing *listing, const GPtrArray *spots, int64_t cpu_ns)
{
    const Pipeline *pipeline = listing->pipeline;
    double shares[PIPELINE_PARTS];
    if (!pipeline_whole_run(pipeline, shares))
        return;
    add_row(listing, 0, cpu_ns, shares);
    if (!has_samples(pipeline, spots)) {
        messages_add(listing->table->notes, "%s: its events %s, so functions have no rows.",
                     pipeline->model->title,
                     pipeline->model->is_read_only ? "can only be counted"
                                                   : "do not all have samples");
        return;
    }
    for (unsigned i = 0; i < spots->len; i++)
        add_function(listing, spots->pdata[i]);
    messages_add(listing->table->notes,
                 "%s: a function's shares are estimates from samples, and it needs %d for a row.",
                 pipeline->model->title, LEAST_SAMPLES);
}

static void warn(const Selection *selection, const Counts *counts, const GArray *pipelines,
                 Table *table)
{
    g_autoptr(GArray) events = counts_events(counts);
    for (unsigned i = events->len; pipelines->len > 0 && i-- > 0;)
        if (!event_at(events, i)->is_of_pipeline)
            g_array_remove_index(events, i);
    events_warn_of_counts(events, table->warnings);
    pipelines_warn(counts, pipelines, table->warnings);
    if (!events_have_any(events))
        return;
    if (!counts->pipeline_models || !*counts->pipeline_models)
        messages_add(table->warnings,
                     "The pipeline's events were not recorded. -a hardware without -e records them "
                     "on Intel since Sandy Bridge, AMD since Zen 4, and Neoverse since V1 and N2.");
    else if (selection_is_filtered(selection))
        messages_add(table->warnings, "Filters do not apply to the row " WHOLE_RUN ".");
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    Counts counts = counts_of_result(result);
    g_autoptr(GArray) pipelines = pipelines_of(&counts);
    g_autoptr(GPtrArray) spots = spots_new(query->selection, SPOTS_BY_FUNCTION, error);
    if (!spots)
        return false;
    spots_sort(result, spots, NULL);
    for (unsigned i = 0; i < pipelines->len; i++) {
        const Pipeline *pipeline = &g_array_index(pipelines, Pipeline, i);
        const char *pmu = query->brief && pipelines->len == 1 ? NULL : pipeline->pmu;
        add_pipeline(&(Listing){result, pipeline, pmu, pipelines->len == 1, table}, spots,
                     counts.cpu_ns);
    }
    if (table->rows->len > 0)
        messages_add(table->notes,
                     "Shares are of the pipeline's slots: they did useful work, waited for "
                     "instructions, were wasted on a wrong guess, or waited for data or a unit.");
    warn(query->selection, &counts, pipelines, table);
    return true;
}

const View view_pipeline = {
    .name = "pipeline",
    .purpose = "top-down level 1: what became of the pipeline's slots",
    .columns = columns,
    .basis = BASIS_EVENTS,
    .fill = fill,
};
