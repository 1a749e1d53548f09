#include "analysis/waits/views/concurrency.h"

#include "analysis/view.h"
#include "analysis/waits/waiting.h"

static const Column columns[] = {
    {"running", COLUMN_COUNT, "Running", false},
    {"elapsed_ns", COLUMN_TIME, "Elapsed", false},
    {"share", COLUMN_BAR, "Share", false},
    {"oversubscribed_ns", COLUMN_TIME, "Oversubscribed", false},
    {"bin", COLUMN_TEXT, "Use of CPUs", false},
    {0},
};

static const char *const bin_names[STORE_BINS] = {
    [STORE_BIN_IDLE] = "idle",   [STORE_BIN_POOR] = "poor", [STORE_BIN_OK] = "ok",
    [STORE_BIN_IDEAL] = "ideal", [STORE_BIN_OVER] = "over",
};

typedef struct {
    uint32_t running;
    int64_t ns_by_bin[STORE_BINS];
} Level;

typedef struct {
    const Selection *selection;
    GArray *levels; /* by ascending count */
    int64_t ns_by_bin[STORE_BINS];
    int64_t elapsed_ns;
    double thread_ns;
} Histogram;

static void add_time(Histogram *histogram, const StoreConcurrency *row, int64_t elapsed_ns)
{
    GArray *levels = histogram->levels;
    if (elapsed_ns == 0)
        return;
    unsigned at = levels->len;
    while (at > 0 && g_array_index(levels, Level, at - 1).running >= row->running)
        at--;
    if (at == levels->len || g_array_index(levels, Level, at).running != row->running)
        g_array_insert_vals(levels, at, &(Level){.running = row->running}, 1);
    g_array_index(levels, Level, at).ns_by_bin[row->bin] += elapsed_ns;
    histogram->ns_by_bin[row->bin] += elapsed_ns;
    histogram->elapsed_ns += elapsed_ns;
    histogram->thread_ns += (double)elapsed_ns * row->running;
}

static void add_clipped(const StoreConcurrency *row, void *context)
{
    Histogram *histogram = context;
    add_time(histogram, row,
             selection_clip(histogram->selection, row->start_ns, row->end_ns, row->elapsed_ns));
}

/* The usable CPUs may change, so a count takes the bin that it had longest. It is `over` only if
 * it never occurred without other threads queueing for a CPU. */
static void add_row(const Histogram *histogram, const Level *level, Table *table)
{
    int64_t elapsed_ns = level->ns_by_bin[STORE_BIN_OVER], most_ns = 0;
    StoreBin named = STORE_BIN_OVER;
    for (int bin = STORE_BIN_NONE; bin < STORE_BIN_OVER; bin++) {
        elapsed_ns += level->ns_by_bin[bin];
        named = level->ns_by_bin[bin] > most_ns ? (StoreBin)bin : named;
        most_ns = MAX(most_ns, level->ns_by_bin[bin]);
    }
    TABLE_ADD(table, {.integer = level->running}, {.integer = elapsed_ns},
              {.real = share_of(elapsed_ns, histogram->elapsed_ns)},
              {.integer = level->ns_by_bin[STORE_BIN_OVER]}, {.text = bin_names[named]});
}

static void note_balance(const Histogram *histogram, Table *table)
{
    const StoreRun *run = &histogram->selection->result->run;
    GString *note = g_string_new(NULL);
    g_string_printf(note, "On average %.2f threads ran",
                    histogram->thread_ns / (double)histogram->elapsed_ns);
    if (run->usable_millicpus > 0)
        g_string_append_printf(note, ", on %g usable %s", (double)run->usable_millicpus / 1000,
                               run->usable_millicpus == 1000 ? "CPU" : "CPUs");
    const char *separator = ":";
    for (int bin = STORE_BIN_IDLE; bin <= STORE_BIN_OVER; bin++) {
        if (histogram->ns_by_bin[bin] == 0)
            continue;
        g_string_append_printf(note, "%s %s %s", separator, bin_names[bin],
                               units_time(histogram->ns_by_bin[bin]).text);
        separator = ",";
    }
    g_ptr_array_add(table->notes, g_string_free(g_string_append_c(note, '.'), false));
}

static void warn_of_limits(const Selection *selection, GPtrArray *warnings)
{
    if (g_strcmp0(selection->result->run.cpu_time_grade, "timer") == 0)
        messages_add(warnings,
                     "Without perf events the number of running threads is an estimate: those not "
                     "in a wait, up to the number of CPUs. `dwell doctor` says how to allow them.");
    if (selection->result->rank_count > 1)
        messages_add(warnings, "A rank that spins in MPI counts as running.%s",
                     selection->result->node_count > 2
                         ? " Threads and CPUs are those of all nodes, averaged over 10 ms."
                         : "");
    bool by_name = false;
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        by_name |= selection->matched[kind] != NULL;
    if (by_name)
        messages_add(warnings, "Concurrency is the whole program's: only --from and --to "
                               "apply. --view utilization takes the other filters.");
}

bool concurrency_require(const Selection *selection, GPtrArray *warnings)
{
    if (!waiting_require_analysis(selection->result, "threading", warnings))
        return false;
    if (selection->result->concurrency_count == 1) {
        messages_add(warnings,
                     "The running threads could not be counted. That needs perf events or a "
                     "dynamically linked program; see `dwell doctor`.");
        return false;
    }
    warn_of_limits(selection, warnings);
    return true;
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    if (!concurrency_require(selection, table->warnings))
        return true;
    g_autoptr(GArray) levels = g_array_new(false, false, sizeof(Level));
    Histogram histogram = {.selection = selection, .levels = levels};
    if (!selection->has_range)
        for (uint32_t i = 1; i < result->concurrency_count; i++)
            add_time(&histogram, &result->concurrency[i], result->concurrency[i].elapsed_ns);
    else if (!result_visit_concurrency(result, selection->from_ns, selection->to_ns, add_clipped,
                                       &histogram, error))
        return false;
    for (unsigned i = 0; i < levels->len; i++)
        add_row(&histogram, &g_array_index(levels, Level, i), table);
    if (levels->len > 0)
        note_balance(&histogram, table);
    return true;
}

const View view_concurrency = {
    .name = "concurrency",
    .purpose = "elapsed time by the number of threads running (-a threading)",
    .columns = columns,
    .basis = BASIS_WAITS,
    .fill = fill,
};
