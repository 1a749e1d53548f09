/* The warnings of views that panels work out by themselves, under the views' names. */
#include "analysis/warnings.h"
#include "analysis/calls/caveats.h"
#include "analysis/calls/timings.h"
#include "analysis/hardware/caveats.h"
#include "analysis/hardware/writes.h"
#include "analysis/heap/caveats.h"
#include "analysis/mpi/caveats.h"
#include "analysis/waits/views/concurrency.h"
#include "analysis/waits/waiting.h"
#include "output/page/parts.h"

static bool warn_of_waits(const Selection *whole_run, GPtrArray *warnings, GError **error)
{
    warnings_about_analysis(whole_run->result, "threading", warnings);
    if (!waiting_require_calls(whole_run->result, "threading", warnings))
        return true;
    g_autoptr(GArray) waits = waiting_select(whole_run, error);
    if (waits)
        waiting_warn_of_gaps(whole_run->result, waits, warnings);
    return waits != NULL;
}

static void warn_of_heap(const Selection *whole_run, GPtrArray *warnings)
{
    warnings_about_analysis(whole_run->result, "heap", warnings);
    if (!heap_require(whole_run->result, warnings))
        return;
    heap_warn(whole_run, HEAP_FILTERS_OF_SITES, warnings);
    heap_warn_of_endings(whole_run, warnings);
}

static void warn_of_events(const Result *result, GPtrArray *warnings)
{
    Counts counts = counts_of_result(result);
    g_autoptr(GArray) events = counts_events(&counts);
    g_autoptr(GArray) sampled = result_sampled_events(result);
    events_warn_of_counts(events, warnings);
    events_warn_of_samples(sampled, warnings);
}

/* Leaves `warnings` empty for the next view. */
static void file_under(json_t *by_view, const char *view, GPtrArray *warnings)
{
    json_object_set_new(by_view, view, page_messages(warnings));
    g_ptr_array_set_size(warnings, 0);
}

static void file_about_job(const Selection *whole_run, json_t *by_view, GPtrArray *warnings)
{
    mpi_warn(whole_run, warnings);
    file_under(by_view, "mpi", warnings);
    mpi_warn_of_trace(whole_run, warnings);
    file_under(by_view, "mpi-trace", warnings);
    mpi_warn_of_waits(whole_run, warnings);
    file_under(by_view, "mpi-waits", warnings);
}

bool page_add_warnings(Page *page, GError **error)
{
    const Selection *whole_run = page->whole_run;
    json_t *by_view = json_object();
    page_put(page, "warnings", by_view);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    if (!warn_of_waits(whole_run, warnings, error))
        return false;
    file_under(by_view, "waits", warnings);
    warnings_about_analysis(page->result, "io", warnings);
    waiting_require_calls(page->result, "io", warnings);
    file_under(by_view, "io", warnings);
    concurrency_require(whole_run, warnings);
    file_under(by_view, "concurrency", warnings);
    warn_of_heap(whole_run, warnings);
    file_under(by_view, "heap", warnings);
    warnings_about_analysis(page->result, "calls", warnings);
    calls_warn(whole_run, warnings);
    file_under(by_view, "calls", warnings);
    warn_of_events(page->result, warnings);
    file_under(by_view, "hardware", warnings);
    writes_warn(whole_run, warnings);
    file_under(by_view, "writes", warnings);
    g_autoptr(GArray) timings = timings_select(whole_run);
    timings_warn(whole_run, timings, warnings);
    file_under(by_view, "timings", warnings);
    if (page_has_ranks(page))
        file_about_job(whole_run, by_view, warnings);
    return true;
}
