#include "analysis/view.h"

#include "analysis/calls/views.h"
#include "analysis/code/views.h"
#include "analysis/hardware/caveats.h"
#include "analysis/hardware/views.h"
#include "analysis/heap/caveats.h"
#include "analysis/heap/views.h"
#include "analysis/mpi/caveats.h"
#include "analysis/mpi/views.h"
#include "analysis/regions/caveats.h"
#include "analysis/regions/views.h"
#include "analysis/system/views.h"
#include "analysis/waits/waiting.h"
#include "analysis/warnings.h"
#include "store/python_frames.h"

#define EACH_VIEW(DO)                                                                              \
    DO(summary)                                                                                    \
    DO(findings)                                                                                   \
    DO(functions)                                                                                  \
    DO(lines)                                                                                      \
    EACH_CODE_VIEW(DO)                                                                             \
    DO(modules)                                                                                    \
    DO(top_down)                                                                                   \
    DO(bottom_up)                                                                                  \
    DO(callers)                                                                                    \
    DO(callees)                                                                                    \
    DO(threads)                                                                                    \
    DO(concurrency)                                                                                \
    DO(utilization)                                                                                \
    DO(waits)                                                                                      \
    DO(locks)                                                                                      \
    DO(parallel_regions)                                                                           \
    DO(io)                                                                                         \
    DO(io_stacks)                                                                                  \
    DO(critical_path)                                                                              \
    DO(critical_tree)                                                                              \
    DO(deadlocks)                                                                                  \
    EACH_REGIONS_VIEW(DO)                                                                          \
    EACH_SYSTEM_VIEW(DO)                                                                           \
    EACH_HARDWARE_VIEW(DO)                                                                         \
    EACH_CALLS_VIEW(DO)                                                                            \
    EACH_HEAP_VIEW(DO)                                                                             \
    EACH_MPI_VIEW(DO)                                                                              \
    DO(mpi_hangs)

#define DECLARE(name) extern const View view_##name;
#define LIST(name) &view_##name,

EACH_VIEW(DECLARE)
const View *const views[] = {EACH_VIEW(LIST) NULL};

const View *view_find(const char *name)
{
    const View *const *view = views;
    while (*view && !g_str_equal((*view)->name, name))
        view++;
    return *view;
}

bool view_takes_measure(const View *view, Measure measure)
{
    bool counts = view->basis == BASIS_EVENTS || view->basis == BASIS_WRITES;
    return measure == MEASURE_CPU || view->basis == BASIS_MEASURE ||
           (view->ordered_by_measure &&
            (counts ? measure_is_event(measure) : measure_is_heap(measure)));
}

bool view_ignores_region(const View *view)
{
    return view->ignores_region || view->basis == BASIS_HEAP || view->basis == BASIS_MPI;
}

static void warn_of_heap(const Selection *selection, GPtrArray *warnings)
{
    warnings_about_recording(selection->result, warnings);
    if (!heap_require(selection->result, warnings))
        return;
    heap_warn(selection, HEAP_FILTERS_OF_SITES, warnings);
    if (selection->measure == MEASURE_PEAK)
        heap_explain_peak(selection, warnings);
    if (selection->measure == MEASURE_LEAKED)
        heap_warn_of_endings(selection, warnings);
}

/* What is doubtful about the samples is so about their part of the wall time. */
static bool warn_of_cpu_part(const Selection *selection, GPtrArray *warnings, GError **error)
{
    g_autoptr(Selection) cpu_part = selection_reweigh(selection, MEASURE_CPU, error);
    if (!cpu_part)
        return false;
    if (weight_is_zero(cpu_part->kept) && !weight_is_zero(selection->kept))
        warnings_about_recording(selection->result, warnings);
    else
        warnings_collect(cpu_part, warnings);
    if (!selection->result->run.wait_source || !result_has_analysis(selection->result, "threading"))
        messages_add(warnings, "With no waits recorded, this wall time is only the CPU time.");
    return true;
}

bool view_warn_of_measure(const Selection *selection, GPtrArray *warnings, GError **error)
{
    if (measure_is_heap(selection->measure))
        regions_warn_unapplied(selection, "the heap", warnings);
    else
        regions_warn_of_filter(selection, warnings);
    if (selection->measure == MEASURE_CPU) {
        warnings_collect(selection, warnings);
        return true;
    }
    if (measure_is_heap(selection->measure)) {
        warn_of_heap(selection, warnings);
        return true;
    }
    if (measure_is_event(selection->measure)) {
        warnings_about_recording(selection->result, warnings);
        event_warn(selection, warnings);
        return true;
    }
    if (selection->measure != MEASURE_WALL)
        warnings_about_recording(selection->result, warnings);
    else if (!warn_of_cpu_part(selection, warnings, error))
        return false;
    if (!waiting_require_calls(selection->result, "threading", warnings))
        return true;
    g_autoptr(GArray) waits = waiting_select(selection, error);
    if (waits)
        waiting_warn_of_gaps(selection->result, waits, warnings);
    return waits != NULL;
}

static void note_shares(const Selection *selection, Table *table)
{
    Figure kept = measure_figure(selection->measure, selection->kept.amount),
           whole = measure_figure(selection->measure, selection->whole_run.amount);
    if (selection->kept.amount == 0)
        return;
    if (measure_is_event(selection->measure))
        event_note_figures(selection, table->notes);
    else if (measure_is_heap(selection->measure) &&
             selection->kept.amount < selection->whole_run.amount)
        messages_add(table->notes, "Figures are %s: the filters keep %s, of %s in all.",
                     measure_facts(selection->measure)->noun, kept.text, whole.text);
    else if (measure_is_heap(selection->measure))
        messages_add(table->notes, "Figures are %s: %s in all.",
                     measure_facts(selection->measure)->noun, whole.text);
    else if (selection->measure == MEASURE_WAIT)
        messages_add(table->notes,
                     "Times are waits: %s, of %s in all. Those of idle workers are left out; "
                     "--measure idle shows them.",
                     kept.text, whole.text);
    else if (selection->measure == MEASURE_IDLE)
        messages_add(table->notes, "Times are idle workers' waits: %s, of %s of waiting in all.",
                     kept.text, whole.text);
    else if (selection->measure == MEASURE_WALL)
        messages_add(table->notes,
                     "Times are wall time, running or waiting: %s, of %s in all threads. Ready "
                     "time has no stack, and is left out; --view threads shows it.",
                     kept.text, whole.text);
    else if (selection_is_filtered(selection))
        messages_add(table->notes, "Shares are of the %s that the filters keep, of %s in all.",
                     kept.text, whole.text);
}

static bool has_basis(const View *view, const Selection *selection, GPtrArray *warnings)
{
    const Result *result = selection->result;
    if (view->basis == BASIS_MPI) {
        mpi_warn(selection, warnings);
        return mpi_require(result, warnings);
    }
    if (view->basis == BASIS_REGIONS)
        return regions_require(result, warnings);
    if (view->basis == BASIS_WAITS || view->basis == BASIS_EVENTS)
        regions_warn_of_filter(selection, warnings);
    if (view->basis == BASIS_EVENTS)
        return events_require(result, warnings);
    return view->basis != BASIS_HEAP || heap_require(result, warnings);
}

static Table *run(const View *view, const Query *query, GError **error)
{
    const Selection *selection = query->selection;
    g_autoptr(Table) table = table_new(view->name, view->columns);
    if (view->basis != BASIS_SAMPLES && view->basis != BASIS_MEASURE)
        warnings_about_recording(selection->result, table->warnings);
    else if (view_warn_of_measure(selection, table->warnings, error))
        note_shares(selection, table);
    else
        return NULL;
    if (has_basis(view, selection, table->warnings) && !view->fill(query, table, error))
        return NULL;
    if (view->basis != BASIS_REGIONS)
        regions_note_other_threads(selection, table->notes);
    if (view->basis == BASIS_MEASURE && result_hides_interpreter(selection->result))
        messages_add(table->notes, "The interpreter's own functions count for their callers; "
                                   "--interpreter-frames shows them.");
    if (view->basis == BASIS_MEASURE)
        table_set_unit(table, measure_facts(selection->measure)->unit);

    unsigned limit = query->brief ? VIEW_BRIEF_ROWS : query->top;
    if (!table_is_tree(table) && limit && table->rows->len > limit) {
        messages_add(table->notes, "The first %u of %s rows; --top N or --all shows more.", limit,
                     units_count(table->rows->len).text);
        g_array_set_size(table->rows, limit);
    }
    return g_steal_pointer(&table);
}

Table *view_run(const View *view, const Query *query, GError **error)
{
    if (!query->selection->presence || !view_ignores_region(view))
        return run(view, query, error);
    g_autoptr(Selection) wider = selection_of_all_regions(query->selection, error);
    Table *table = wider ? run(view, &(Query){wider, query->top, query->brief}, error) : NULL;
    if (table)
        regions_warn_unapplied(query->selection, "what this view shows", table->warnings);
    return table;
}
