#include "analysis/callers.h"
#include "analysis/view.h"
#include "analysis/waits/waiting.h"

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, "Module", true},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"poor_ns", COLUMN_TIME, "Poor", false},
    {"ok_ns", COLUMN_TIME, "Ok", false},
    {"ideal_ns", COLUMN_TIME, "Ideal", false},
    {"over_ns", COLUMN_TIME, "Over", false},
    {"spin_ns", COLUMN_TIME, "Spin", false},
    {"overhead_ns", COLUMN_TIME, "Overhead", false},
    {"unknown_ns", COLUMN_TIME, NULL, false},
    {0},
};

typedef struct {
    int64_t self_ns;
    int64_t ns_by_bin[STORE_BINS];
    int64_t overhead_ns;
} Usage;

typedef enum {
    NOT_JUDGED,
    USEFUL,
    OVERHEAD
} Verdict;

typedef struct {
    const Selection *selection;
    Usage *by_function;
    uint8_t *verdicts; /* by stack */
    Usage all;
} Survey;

static Usage *usage_of(const Survey *survey, uint32_t stack_id)
{
    const Result *result = survey->selection->result;
    return &survey->by_function[stack_leaf_function(result, stack_id)];
}

static void add_time(Survey *survey, const ResultBinTotal *time)
{
    if (time->bin == STORE_BIN_NONE ||
        !selection_admits(survey->selection, time->thread_id, time->stack_id))
        return;
    uint8_t *verdict = &survey->verdicts[time->stack_id];
    if (*verdict == NOT_JUDGED)
        *verdict = stack_is_threading_overhead(survey->selection->result, time->stack_id) ? OVERHEAD
                                                                                          : USEFUL;
    /* A thread that used CPU time was running, even if the count had just dropped to none. */
    StoreBin bin = time->bin == STORE_BIN_IDLE ? STORE_BIN_POOR : time->bin;
    Usage *const usages[] = {usage_of(survey, time->stack_id), &survey->all};
    for (size_t i = 0; i < G_N_ELEMENTS(usages); i++) {
        if (*verdict == OVERHEAD && bin != STORE_BIN_SPIN)
            usages[i]->overhead_ns += time->cpu_ns;
        else
            usages[i]->ns_by_bin[bin] += time->cpu_ns;
    }
}

static void add_sample(const StoreSample *sample, void *context)
{
    Survey *survey = context;
    if (selection_admits_moment(survey->selection, sample->thread_id, sample->time_ns))
        add_time(survey, &(ResultBinTotal){sample->stack_id, sample->thread_id, sample->bin,
                                           sample->cpu_ns});
}

static int64_t useful_ns(const Usage *usage)
{
    const int64_t *ns = usage->ns_by_bin;
    return ns[STORE_BIN_POOR] + ns[STORE_BIN_OK] + ns[STORE_BIN_IDEAL] + ns[STORE_BIN_OVER];
}

static void add_rows(const Survey *survey, Table *table)
{
    const Result *result = survey->selection->result;
    for (uint32_t id = 1; id < result->stack_count; id++)
        usage_of(survey, id)->self_ns += survey->selection->by_stack[id].amount;
    for (uint32_t id = 1; id < result->function_count; id++) {
        const Usage *usage = &survey->by_function[id];
        const int64_t *ns = usage->ns_by_bin;
        if (usage->self_ns == 0)
            continue;
        TABLE_ADD(table, {.text = result->functions[id].name},
                  {.text = result_module_of(result, id)->name}, {.integer = usage->self_ns},
                  {.integer = ns[STORE_BIN_POOR]}, {.integer = ns[STORE_BIN_OK]},
                  {.integer = ns[STORE_BIN_IDEAL]}, {.integer = ns[STORE_BIN_OVER]},
                  {.integer = ns[STORE_BIN_SPIN]}, {.integer = usage->overhead_ns},
                  {.integer = usage->self_ns - useful_ns(usage) - ns[STORE_BIN_SPIN] -
                              usage->overhead_ns});
    }
    table_sort(table, "poor_ns", "self_ns");
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    if (!waiting_require_analysis(result, "threading", table->warnings))
        return true;
    if (result->bin_total_count == 1) {
        messages_add(table->warnings,
                     "No CPU time was recorded with a count of the running threads. That needs "
                     "perf events or a dynamically linked program; see `dwell doctor`.");
        return true;
    }
    g_autofree Usage *by_function = g_new0(Usage, result->function_count);
    g_autofree uint8_t *verdicts = g_new0(uint8_t, result->stack_count);
    Survey survey = {.selection = selection, .by_function = by_function, .verdicts = verdicts};
    if (!selection_needs_times(selection))
        for (uint32_t i = 1; i < result->bin_total_count; i++)
            add_time(&survey, &result->bin_totals[i]);
    else if (!result_visit_samples(result, selection->from_ns, selection->to_ns, add_sample,
                                   &survey, error))
        return false;
    add_rows(&survey, table);
    messages_add(table->notes,
                 "Useful work took %s, of which %s left half of the CPUs or more unused (poor). "
                 "Spinning took %s, and %s overhead %s.",
                 units_time(useful_ns(&survey.all)).text,
                 units_time(survey.all.ns_by_bin[STORE_BIN_POOR]).text,
                 units_time(survey.all.ns_by_bin[STORE_BIN_SPIN]).text,
                 result->rank_count > 1 ? "threading and MPI" : "threading",
                 units_time(survey.all.overhead_ns).text);
    return true;
}

const View view_utilization = {
    .name = "utilization",
    .purpose = "each function's time by how busy the CPUs were (-a threading)",
    .columns = columns,
    .fill = fill,
};
