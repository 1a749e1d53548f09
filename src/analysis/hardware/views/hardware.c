/* Events side by side, by function or by line. The usual ones have fixed columns, and any other
 * that was sampled adds one. */
#include <math.h>

#include "analysis/hardware/caveats.h"
#include "analysis/hardware/spots.h"
#include "analysis/source.h"
#include "analysis/view.h"

/* clang-format off */
#define FIGURE_COLUMNS \
    {"self_ns", COLUMN_TIME, "Self"}, \
    {"cycles", COLUMN_EVENTS, "Cycles"}, \
    {"instructions", COLUMN_EVENTS, "Instr."}, \
    {"cpi", COLUMN_RATIO, "CPI", .marks_unknown = true}, \
    {"cpi_error", COLUMN_RATIO, "+/-", true}, \
    {"cache_misses", COLUMN_EVENTS, "Cache miss"}, \
    {"cache_mpki", COLUMN_RATIO, "MPKI", true, .marks_unknown = true}, \
    {"branch_misses", COLUMN_EVENTS, "Branch miss"}, \
    {"branch_mpki", COLUMN_RATIO, "MPKI", true, .marks_unknown = true}
/* clang-format on */

static const Column function_columns[] = {
    {"function", COLUMN_FUNCTION, "Function"},
    {"module", COLUMN_TEXT, "Module", true},
    FIGURE_COLUMNS,
    {0},
};

static const Column line_columns[] = {
    {"file", COLUMN_PATH, "Line"},
    {"line", COLUMN_LINE},
    {"function", COLUMN_FUNCTION, "Function", true},
    {"module", COLUMN_TEXT},
    {"source", COLUMN_TEXT, "Source", true},
    FIGURE_COLUMNS,
    {0},
};

typedef struct {
    const Selection *selection;
    const Result *result;
    Table *table;
    UsualEvents usual;
    GPtrArray *others;   /* of Event */
    GHashTable *sources; /* file id -> SourceFile */
    GArray *cells;       /* of the row being made */
} Sheet;

static bool is_usual(const UsualEvents *usual, const Event *event)
{
    return event == usual->cycles || event == usual->instructions || event == usual->cache_misses ||
           event == usual->branch_misses;
}

static void add_columns(Sheet *sheet, const GArray *events)
{
    Table *table = sheet->table;
    g_autoptr(GArray) columns = g_array_new(true, true, sizeof(Column));
    g_array_append_vals(columns, table->columns, table->column_count);
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const Column *column = table->columns; column->name; column++)
        g_hash_table_add(taken, g_strdup(column->name));
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = event_at(events, i);
        if (!event->is_sampled || event->is_of_pipeline || is_usual(&sheet->usual, event))
            continue;
        Column column = {event_identifier(event->name, taken), COLUMN_EVENTS, event->name};
        g_array_append_val(columns, column);
        g_ptr_array_add(sheet->others, (void *)event);
    }
    table_set_columns(table, (const Column *)columns->data);
}

#define ADD_CELLS(sheet, ...)                                                                      \
    g_array_append_vals((sheet)->cells, (Cell[]){__VA_ARGS__},                                     \
                        sizeof((Cell[]){__VA_ARGS__}) / sizeof(Cell))

/* Without a sample anywhere, a zero would be true only if the event never occurred. */
static Cell count_cell(const Sheet *sheet, const Spot *spot, const Event *event)
{
    bool is_known = event && event->is_sampled && (event->sampled.samples > 0 || event->count == 0);
    return (Cell){.integer =
                      is_known ? spot_weight(sheet->result, spot, event).amount : STORE_UNKNOWN};
}

static void add_figures(Sheet *sheet, const Spot *spot)
{
    const Result *result = sheet->result;
    const UsualEvents *usual = &sheet->usual;
    ADD_CELLS(sheet, {.integer = spot->cpu_ns}, count_cell(sheet, spot, usual->cycles),
              count_cell(sheet, spot, usual->instructions),
              {.real = spot_ratio(result, spot, usual->cycles, usual->instructions)},
              {.real = spot_ratio_error(result, spot, usual->cycles, usual->instructions)},
              count_cell(sheet, spot, usual->cache_misses),
              {.real = 1000 * spot_ratio(result, spot, usual->cache_misses, usual->instructions)},
              count_cell(sheet, spot, usual->branch_misses),
              {.real = 1000 * spot_ratio(result, spot, usual->branch_misses, usual->instructions)});
    for (unsigned i = 0; i < sheet->others->len; i++)
        ADD_CELLS(sheet, count_cell(sheet, spot, sheet->others->pdata[i]));
}

static const SourceFile *source_of(Sheet *sheet, uint32_t file_id, GError **error)
{
    SourceFile *source = g_hash_table_lookup(sheet->sources, GUINT_TO_POINTER(file_id));
    if (source || !(source = source_file_load(sheet->selection, file_id, error)))
        return source;
    /* Rows come heaviest first, and what is doubtful about one file usually is about the rest. */
    for (unsigned i = 0; g_hash_table_size(sheet->sources) == 0 && i < source->warnings->len; i++)
        messages_add(sheet->table->warnings, "%s", (const char *)source->warnings->pdata[i]);
    g_hash_table_insert(sheet->sources, GUINT_TO_POINTER(file_id), source);
    return source;
}

static bool add_row(Sheet *sheet, const Spot *spot, SpotGrain grain, GError **error)
{
    const Result *result = sheet->result;
    ResultFrame place = spot->place;
    g_array_set_size(sheet->cells, 0);
    if (grain == SPOTS_BY_LINE)
        ADD_CELLS(sheet, {.text = result->files[place.file_id].path}, line_cell(place.line));
    ADD_CELLS(sheet, {.text = result->functions[place.function_id].name},
              {.text = result_module_of(result, place.function_id)->name});
    if (grain == SPOTS_BY_LINE) {
        const SourceFile *source = source_of(sheet, place.file_id, error);
        if (!source)
            return false;
        char *text = g_strdup(source_file_line(source, place.line));
        ADD_CELLS(sheet, {.text = table_keep(sheet->table, text ? g_strstrip(text) : NULL)});
    }
    add_figures(sheet, spot);
    table_add(sheet->table, (const Cell *)sheet->cells->data, sheet->cells->len);
    return true;
}

/* The measure's event, or else cycles, or else the first that has samples. */
static const Event *leading_event(const Sheet *sheet, const GArray *events)
{
    Measure measure = sheet->selection->measure;
    const Event *first = NULL;
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = event_at(events, i);
        if (measure_is_event(measure) && g_str_equal(event->name, measure_name(measure)))
            return event;
        if (event->sampled.samples > 0 && (!first || event == sheet->usual.cycles))
            first = event;
    }
    return first;
}

static void drop_lineless(const Sheet *sheet, GPtrArray *spots, const Event *leader)
{
    int64_t all = spots_sum(sheet->result, spots, leader);
    for (unsigned i = spots->len; i-- > 0;)
        if (!((const Spot *)spots->pdata[i])->place.line)
            g_ptr_array_remove_index_fast(spots, i);
    double share = share_of(all - spots_sum(sheet->result, spots, leader), all);
    if (leader && share >= 0.05)
        messages_add(sheet->table->warnings,
                     "%s of %s has no source line, and so no row. Compile with -g; "
                     "--view modules shows what lacks debug data.",
                     units_share(share).text, leader->name);
}

static void explain(const Sheet *sheet, const GArray *events, const Event *leader, SpotGrain grain)
{
    Table *table = sheet->table;
    g_autoptr(GArray) shown = result_sampled_events(sheet->result);
    events_warn_of_counts(events, table->warnings);
    events_warn_of_samples(shown, table->warnings);
    if (!leader) {
        if (shown->len > 0 || table->warnings->len == 0)
            messages_add(table->warnings,
                         "No event has samples. --view counters shows the counts.");
        return;
    }
    double coverage = NAN;
    bool skids = false;
    for (unsigned i = 0; i < shown->len; i++) {
        coverage = fmin(coverage, event_coverage(event_at(shown, i)));
        skids |= event_at(shown, i)->is_of_hardware && !event_at(shown, i)->is_precise;
    }
    messages_add(table->notes, "Rows are in the order of %s, and count only their own code.",
                 leader->name);
    if (!isnan(coverage))
        messages_add(table->notes, "The samples cover %s%s of each event's count.",
                     shown->len > 1 && coverage < 1 ? "at least " : "", units_share(coverage).text);
    if (sheet->usual.instructions && sheet->usual.instructions->is_sampled)
        messages_add(table->notes,
                     "CPI is cycles per instruction, and MPKI misses per 1,000 instructions. A "
                     "ratio needs %d samples of both its events, and else shows a dash.",
                     EVENT_ENOUGH_SAMPLES);
    if (skids && grain == SPOTS_BY_LINE)
        messages_add(table->notes, "Not all events were sampled precisely, so a sample may land "
                                   "some instructions after its cause, on a later line.");
}

static bool fill(const Query *query, SpotGrain grain, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(GPtrArray) spots = spots_new(query->selection, grain, error);
    if (!spots)
        return false;
    Counts counts = counts_of_result(result);
    g_autoptr(GArray) events = counts_events(&counts);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)source_file_free);
    g_autoptr(GArray) cells = g_array_new(false, false, sizeof(Cell));
    Sheet sheet = {query->selection, result, table, usual_events(events), others, sources, cells};

    const Event *leader = leading_event(&sheet, events);
    add_columns(&sheet, events);
    explain(&sheet, events, leader, grain);
    if (grain == SPOTS_BY_LINE)
        drop_lineless(&sheet, spots, leader);
    spots_sort(result, spots, leader);
    for (unsigned i = 0; i < spots->len; i++)
        if (!add_row(&sheet, spots->pdata[i], grain, error))
            return false;
    return true;
}

static bool fill_functions(const Query *query, Table *table, GError **error)
{
    return fill(query, SPOTS_BY_FUNCTION, table, error);
}

static bool fill_lines(const Query *query, Table *table, GError **error)
{
    return fill(query, SPOTS_BY_LINE, table, error);
}

const View view_hardware = {
    .name = "hardware",
    .purpose = "events and CPI in each function; other events add columns",
    .columns = function_columns,
    .basis = BASIS_EVENTS,
    .ordered_by_measure = true,
    .fill = fill_functions,
};

const View view_hardware_lines = {
    .name = "hardware-lines",
    .purpose = "the same on each source line",
    .columns = line_columns,
    .basis = BASIS_EVENTS,
    .ordered_by_measure = true,
    .fill = fill_lines,
};
