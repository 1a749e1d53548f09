/* The writes to watched variables: by line, and over time. */
#include "analysis/hardware/writes.h"
#include "analysis/source.h"
#include "analysis/view.h"

#define BRIEF_SLICES 20
#define USUAL_SLICES 100
#define MOST_SLICES 100000

static const Column writer_columns[] = {
    {"variable", COLUMN_TEXT, "Variable"},
    {"writes", COLUMN_COUNT, "Writes"},
    {"share", COLUMN_SHARE, "Share"},
    {"threads", COLUMN_COUNT, "Threads", true},
    {"function", COLUMN_FUNCTION, "Function"},
    {"module", COLUMN_TEXT},
    {"file", COLUMN_PATH, "Line"},
    {"line", COLUMN_LINE},
    {"caller", COLUMN_FUNCTION, "Called by", true},
    {"caller_file", COLUMN_PATH},
    {"caller_line", COLUMN_LINE},
    {"source", COLUMN_TEXT, "Source", true},
    {0},
};

static const Column slice_columns[] = {
    {"variable", COLUMN_TEXT, "Variable"},
    {"time_ns", COLUMN_TIME, "From", .shows_zero = true},
    {"length_ns", COLUMN_TIME},
    {"writes", COLUMN_COUNT, "Writes"},
    {"share_of_highest", COLUMN_BAR, "Of the most"},
    {0},
};

typedef bool EventRows(const Query *query, const Event *event, Table *table, GError **error);

static bool fill(const Query *query, EventRows *add_rows, Table *table, GError **error)
{
    g_autoptr(GArray) events = writes_events(query->selection);
    writes_warn(query->selection, table->warnings);
    if (events->len == 0)
        messages_add(table->warnings,
                     "No variable was watched. Record with: dwell run --watch VARIABLE COMMAND");
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = event_at(events, i);
        if (event->count < 0)
            continue;
        messages_add(table->notes, "Writes to %s in the whole run: %s.", writes_variable(event),
                     units_count(event->count).text);
        if (!add_rows(query, event, table, error))
            return false;
    }
    if (events->len > 0 && !event_at(events, 0)->sees_kernel)
        messages_add(table->notes,
                     "What the kernel writes, as in read(), is not counted: that takes privilege, "
                     "and x86.");
    return true;
}

/* `sources` has the SourceFiles that have been loaded, by file id. */
static bool find_source(const Selection *selection, GHashTable *sources, ResultFrame place,
                        char **text, GError **error)
{
    SourceFile *source = g_hash_table_lookup(sources, GUINT_TO_POINTER(place.file_id));
    if (place.file_id && !source) {
        if (!(source = source_file_load(selection, place.file_id, error)))
            return false;
        g_hash_table_insert(sources, GUINT_TO_POINTER(place.file_id), source);
    }
    const char *line = source ? source_file_line(source, place.line) : NULL;
    *text = line ? g_strstrip(g_strdup(line)) : NULL;
    return true;
}

static bool add_writers(const Query *query, const Event *event, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(GArray) writers = writes_writers(query->selection, event, error);
    g_autoptr(GHashTable) sources =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)source_file_free);
    for (unsigned i = 0; writers && i < writers->len; i++) {
        const Writer *writer = &g_array_index(writers, Writer, i);
        ResultFrame place = writer->place, caller = writer->caller;
        char *source = NULL;
        if (!find_source(query->selection, sources, caller.line ? caller : place, &source, error))
            return false;
        TABLE_ADD(table, {.text = writes_variable(event)}, {.integer = writer->writes},
                  {.real = share_of(writer->writes, event->count)}, {.integer = writer->threads},
                  {.text = result->functions[place.function_id].name},
                  {.text = result_module_of(result, place.function_id)->name},
                  {.text = result->files[place.file_id].path}, line_cell(place.line),
                  {.text = caller.function_id ? result->functions[caller.function_id].name : NULL},
                  {.text = result->files[caller.file_id].path}, line_cell(caller.line),
                  {.text = table_keep(table, source)});
    }
    return writers != NULL;
}

typedef struct {
    const Selection *selection;
    const Event *event;
    int64_t from_ns, length_ns;
    unsigned count;
    int64_t *writes;
} Slices;

static void add_to_slice(const StoreCounterSample *sample, void *context)
{
    Slices *slices = context;
    const Selection *selection = slices->selection;
    if (g_str_equal(selection->result->counters[sample->counter_id].name, slices->event->name) &&
        selection_admits_at(selection, sample->thread_id, sample->stack_id, sample->time_ns))
        slices->writes[MIN((sample->time_ns - slices->from_ns) / slices->length_ns,
                           slices->count - 1)] += sample->count;
}

static bool add_slices(const Query *query, const Event *event, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    g_autoptr(GArray) events = writes_events(selection);
    unsigned count = query->top     ? CLAMP(query->top / events->len, 1, MOST_SLICES)
                     : query->brief ? MIN(BRIEF_SLICES, VIEW_BRIEF_ROWS / events->len)
                                    : USUAL_SLICES;
    int64_t from_ns = selection->has_range ? selection->from_ns : 0;
    int64_t to_ns = selection->has_range ? selection->to_ns : FILTER_NO_END;
    int64_t span_ns = MAX(MIN(to_ns, selection->result->run.elapsed_ns) - from_ns, 1);
    /* A sample sums up to a millisecond of writes. */
    count = (unsigned)MIN(count, MAX(span_ns / G_GINT64_CONSTANT(1000000), 1));
    g_autofree int64_t *writes = g_new0(int64_t, count);
    Slices slices = {selection, event, from_ns, (span_ns + count - 1) / count, count, writes};
    if (!result_visit_counter_samples(selection->result, from_ns, to_ns, add_to_slice, &slices,
                                      error))
        return false;
    int64_t highest = 0;
    for (unsigned i = 0; i < count; i++)
        highest = MAX(highest, writes[i]);
    for (unsigned i = 0; i < count; i++)
        TABLE_ADD(table, {.text = writes_variable(event)},
                  {.integer = from_ns + i * slices.length_ns}, {.integer = slices.length_ns},
                  {.integer = writes[i]}, {.real = share_of(writes[i], highest)});
    return true;
}

static bool fill_writers(const Query *query, Table *table, GError **error)
{
    if (!fill(query, add_writers, table, error))
        return false;
    table_sort(table, "writes", "threads");
    if (table->rows->len > 0)
        messages_add(table->notes, "For their stacks: --view bottom-up --measure 'writes:%s'",
                     table_row(table, 0)->text);
    return true;
}

static bool fill_slices(const Query *query, Table *table, GError **error)
{
    return fill(query, add_slices, table, error);
}

const View view_writes = {
    .name = "writes",
    .purpose = "the lines that wrote each watched variable (--watch)",
    .columns = writer_columns,
    .basis = BASIS_WRITES,
    .ordered_by_measure = true,
    .fill = fill_writers,
};

const View view_writes_timeline = {
    .name = "writes-timeline",
    .purpose = "those writes over time (--watch)",
    .columns = slice_columns,
    .basis = BASIS_WRITES,
    .ordered_by_measure = true,
    .fill = fill_slices,
};
