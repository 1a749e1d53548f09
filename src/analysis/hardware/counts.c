#include "analysis/hardware/counts.h"

#include <math.h>

#include "analysis/hardware/caveats.h"
#include "analysis/hardware/pipelines.h"
#include "analysis/hardware/ratios.h"
#include "analysis/view.h"

enum {
    EVENT,
    PMU,
    COUNT,
    COUNTED,
    IS_ESTIMATE,
    SAMPLED,
    PROBLEM,
    DERIVED,
    RATIOS
};

const Column counts_columns[] = {
    [EVENT] = {"event", COLUMN_TEXT, "Event"},
    [PMU] = {"pmu", COLUMN_TEXT},
    [COUNT] = {"count", COLUMN_COUNT, "Count", .marks_unknown = true},
    [COUNTED] = {"counted_share", COLUMN_SHARE, "Counted"},
    [IS_ESTIMATE] = {"is_estimate", COLUMN_FLAG},
    [SAMPLED] = {"sampled_share", COLUMN_SHARE},
    [PROBLEM] = {"problem", COLUMN_TEXT},
    [DERIVED] = {"derived", COLUMN_TEXT, "That is"},
    [RATIOS + RATIO_CPUS] = {"cpus", COLUMN_RATIO},
    [RATIOS + RATIO_GHZ] = {"ghz", COLUMN_RATIO},
    [RATIOS + RATIO_IPC] = {"ipc", COLUMN_RATIO},
    [RATIOS + RATIO_CPI] = {"cpi", COLUMN_RATIO},
    [RATIOS + RATIO_MISS_RATE] = {"miss_rate", COLUMN_SHARE},
    [RATIOS + RATIO_SHARE] = {"share", COLUMN_SHARE},
    [RATIOS + RATIO_PER_THOUSAND] = {"per_thousand_instructions", COLUMN_RATIO},
    [RATIOS + RATIO_PER_SECOND] = {"per_second", COLUMN_RATIO},
    [RATIOS + RATIO_KINDS] = {0},
};

static char *describe(const Event *event, const Ratios *ratios)
{
    GString *text = g_string_new(event->count < 0 ? "not counted" : NULL);
    if (event->count >= 0 && event_counts_time(event))
        names_add(text, units_time(event->count).text);
    for (RatioKind kind = 0; kind < RATIO_KINDS; kind++) {
        if (isnan(ratios->values[kind]) || (event->count == 0 && kind != RATIO_MISS_RATE))
            continue;
        names_add(text, ratio_figure(kind, ratios->values[kind]).text);
        g_string_append_printf(text, " %s", ratios->words[kind]);
    }
    return g_string_free(text, text->len == 0);
}

static char *list_pmus(const Counts *counts, const Event *event)
{
    GString *pmus = g_string_new(NULL);
    for (size_t i = 0; i < counts->counter_count; i++)
        if (counts->counters[i].pmu && g_str_equal(counts->counters[i].name, event->name))
            names_add(pmus, counts->counters[i].pmu);
    return g_string_free(pmus, pmus->len == 0);
}

static void add_row(Table *table, const Event *event, char *pmu, const Ratios *ratios, bool brief)
{
    Cell cells[RATIOS + RATIO_KINDS] = {
        [EVENT].text = event->name,
        [PMU].text = table_keep(table, pmu),
        [COUNT].integer = event->count,
        [COUNTED].real = brief && !event->is_estimate ? NAN : event->counted_share,
        [IS_ESTIMATE].integer = event->is_estimate,
        [SAMPLED].real = event_coverage(event),
        [PROBLEM].text = event->problem,
        [DERIVED].text = table_keep(table, describe(event, ratios)),
    };
    for (RatioKind kind = 0; kind < RATIO_KINDS; kind++)
        cells[RATIOS + kind].real = ratios->values[kind];
    table_add(table, cells, G_N_ELEMENTS(cells));
}

static void add_part(Table *table, const Pipeline *pipeline, PipelinePart part, double share)
{
    Cell cells[RATIOS + RATIO_KINDS] = {
        [EVENT].text = table_keep(table, g_strconcat("pipeline:", pipeline_part_name(part), NULL)),
        [PMU].text = pipeline->pmu,
        [COUNT].integer = STORE_UNKNOWN,
        [COUNTED].real = NAN,
        [IS_ESTIMATE].integer = store_counter_is_scaled(pipeline->counters[0]),
        [SAMPLED].real = NAN,
        [DERIVED].text = table_keep(table, g_strdup_printf("%s of the slots of %s",
                                                           units_share(share).text, pipeline->pmu)),
    };
    for (RatioKind kind = 0; kind < RATIO_KINDS; kind++)
        cells[RATIOS + kind].real = kind == RATIO_SHARE ? share : NAN;
    table_add(table, cells, G_N_ELEMENTS(cells));
}

static void add_pipeline(Table *table, const Pipeline *pipeline, bool brief)
{
    double shares[PIPELINE_PARTS];
    if (!pipeline_whole_run(pipeline, shares))
        return;
    if (brief) {
        messages_add(table->details, "%s", "");
        messages_add(table->details, "Pipeline slots (%s)", pipeline->model->title);
    }
    for (PipelinePart part = 0; part < PIPELINE_PARTS; part++)
        if (brief)
            messages_add(table->details, "%8s  %s", units_share(shares[part]).text,
                         pipeline_part_words(part));
        else
            add_part(table, pipeline, part, shares[part]);
}

/* Where the cycles were spent tells more of a hybrid processor than their sum does. */
static void note_kinds_of_core(const Counts *counts, const GArray *events, GPtrArray *notes)
{
    const Event *cycles = events_find_peer(events, "cycles", "");
    g_autoptr(GString) parts = g_string_new(NULL);
    unsigned kinds = 0;
    for (size_t i = 0; cycles && cycles->count > 0 && i < counts->counter_count; i++) {
        const StoreCounter *counter = &counts->counters[i];
        if (counter->count < 0 || !counter->pmu || !g_str_equal(counter->name, cycles->name))
            continue;
        names_add(parts, units_share(share_of(counter->count, cycles->count)).text);
        g_string_append_printf(parts, " on %s", counter->pmu);
        kinds++;
    }
    if (kinds > 1)
        messages_add(notes, "Counts are summed over the kinds of core. Of the cycles: %s.",
                     parts->str);
}

static void note_scope(const GArray *events, GPtrArray *notes)
{
    g_autoptr(GString) names = g_string_new(NULL);
    bool has_others = false;
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = event_at(events, i);
        if (event->count < 0 || event->is_of_pipeline || event_counts_time(event))
            continue;
        has_others |= event->sees_kernel;
        if (!event->sees_kernel)
            names_add(names, event->name);
    }
    if (names->len > 0)
        messages_add(notes, "Counted in user code only, so low for the time in the kernel: %s.",
                     has_others ? names->str : "all events");
}

void counts_fill(const Counts *counts, bool brief, Table *table)
{
    g_autoptr(GArray) events = counts_events(counts);
    g_autoptr(GArray) pipelines = pipelines_of(counts);
    bool has_mpki = false;
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = event_at(events, i);
        Ratios ratios = ratios_of(counts, events, event);
        has_mpki |=
            event->count > 0 && g_strcmp0(ratios.words[RATIO_PER_THOUSAND], RATIO_MPKI) == 0;
        if (!brief || !(event->is_of_pipeline || (event->count < 0 && event->problem)))
            add_row(table, event, list_pmus(counts, event), &ratios, brief);
    }
    for (unsigned i = 0; i < pipelines->len; i++)
        add_pipeline(table, &g_array_index(pipelines, Pipeline, i), brief);
    if (has_mpki)
        messages_add(table->notes, "MPKI is misses per 1,000 instructions.");
    note_kinds_of_core(counts, events, table->notes);
    note_scope(events, table->notes);
    events_warn_of_counts(events, table->warnings);
    pipelines_warn(counts, pipelines, table->warnings);
}

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    Counts counts = counts_of_result(query->selection->result);
    counts_fill(&counts, query->brief, table);
    if (selection_is_filtered(query->selection))
        messages_add(table->warnings, "These counts are of the whole run: filters do not apply to "
                                      "them. They do to --view hardware.");
    return true;
}

const View view_counters = {
    .name = "counters",
    .purpose = "the whole run's event counts, and their ratios",
    .columns = counts_columns,
    .basis = BASIS_EVENTS,
    .fill = fill,
};
