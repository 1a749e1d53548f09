#include "analysis/heap/caveats.h"

#include <math.h>

#include "analysis/languages.h"
#include "analysis/table.h"
#include "analysis/waits/waiting.h"
#include "store/mpi_reader.h"

#define NOTABLE_PEAK_ERROR 0.01

HeapCensus heap_census(const Selection *selection)
{
    const Result *result = selection->result;
    HeapCensus census = {.largest = &result->heaps[0]};
    for (uint32_t i = 1; i < result->heap_count; i++) {
        const StoreHeap *heap = &result->heaps[i];
        if (!selection_admits_process(selection, heap->process_id))
            continue;
        if (census.count++ == 0 || heap->peak_bytes > census.largest->peak_bytes)
            census.largest = heap;
        census.by_end[heap->end]++;
        census.peak_error_bytes += heap->peak_error_bytes;
        census.untracked += heap->untracked;
    }
    return census;
}

bool heap_require(const Result *result, GPtrArray *warnings)
{
    if (!waiting_require_analysis(result, "heap", warnings))
        return false;
    languages_warn(result, "heap", warnings);
    if (result->heap_count <= 1)
        messages_add(warnings, "No allocations were seen. Dwell sees those of a dynamically linked "
                               "program that calls malloc, new or mmap; not those of a static, "
                               "32-bit or Go program.");
    return result->heap_count > 1;
}

static void warn_of_filters(const Selection *selection, unsigned applied, GPtrArray *warnings)
{
    if (selection->matched[FILTER_THREAD])
        messages_add(warnings, "--thread is not applied: the heap is recorded by process and "
                               "stack. Give the thread's first function to --function.");
    for (int kind = FILTER_MODULE; kind <= FILTER_FUNCTION; kind++)
        if (selection->matched[kind] && !(applied & 1U << kind))
            messages_add(warnings,
                         "--%s is not applied: these figures are recorded by process, without "
                         "stacks. --view heap takes it.",
                         filter_noun(kind));
    if (selection->has_range && !(applied & HEAP_FILTER_RANGE))
        messages_add(warnings, "--from and --to are not applied: these figures are sums over the "
                               "whole run. --view heap-timeline takes them.");
}

static void warn_of_estimates(const Selection *selection, GPtrArray *warnings)
{
    const Result *result = selection->result;
    HeapSum kept = heap_sum_kept(selection);
    Measure measure = measure_is_heap(selection->measure) ? selection->measure : MEASURE_PEAK;
    double error = heap_error(result, &kept, measure);
    g_autofree char *bound =
        isnan(error) ? g_strdup("")
                     : g_strdup_printf(" The total of %s is within %s, with 95%% confidence.",
                                       measure_facts(measure)->noun, units_share(error).text);
    messages_add(warnings,
                 "The heap's figures are estimates, from a sample every %s allocated.%s A stack "
                 "that allocates less than that may be missing. For exact figures, record without "
                 "--heap-sample.",
                 units_bytes(result->run.heap_sample_bytes).text, bound);
}

void heap_warn(const Selection *selection, unsigned applied, GPtrArray *warnings)
{
    HeapCensus census = heap_census(selection);
    warn_of_filters(selection, applied, warnings);
    if (heap_is_estimated(selection->result))
        warn_of_estimates(selection, warnings);
    if (census.untracked > 0)
        messages_add(warnings,
                     "Dwell had no room to track %s allocations, so the heap's figures are too "
                     "low. Record with --heap-sample 64k, which needs far less room.",
                     units_count(census.untracked).text);
}

static void warn_of_ending(unsigned count, const HeapCensus *census, const char *one,
                           const char *many, GPtrArray *warnings)
{
    if (count == 0)
        return;
    g_autofree char *subject =
        count > 1 ? g_strdup_printf("%u processes %s", count, many)
                  : g_strdup_printf("%s process %s", census->count > 1 ? "One" : "The", one);
    messages_add(warnings,
                 "%s, and might yet have freed what was held. That is not counted as leaked: "
                 "--view leaks shows it as held. Only a process that exits has leaks.",
                 subject);
}

void heap_warn_of_endings(const Selection *selection, GPtrArray *warnings)
{
    HeapCensus census = heap_census(selection);
    warn_of_ending(census.by_end[STORE_HEAP_KILLED], &census, "was killed", "were killed",
                   warnings);
    warn_of_ending(census.by_end[STORE_HEAP_RUNNING], &census, "was still running",
                   "were still running", warnings);
}

void heap_explain_peak(const Selection *selection, GPtrArray *messages)
{
    HeapCensus census = heap_census(selection);
    const StoreProcess *process = &selection->result->processes[census.largest->process_id];
    /* Nodes have the same pids. */
    const StoreRank *rank = result_rank_of(selection->result, process->id);
    if (census.count > 1)
        messages_add(messages,
                     "Peak figures add up each of %s processes at its own peak, so they may be "
                     "more than was ever held at once. The largest is %s, in %s: --%s %d.",
                     units_count(census.count).text, units_bytes(census.largest->peak_bytes).text,
                     process->name, rank ? "rank" : "process", rank ? rank->rank : process->pid);
    if (share_of(census.peak_error_bytes, census.largest->peak_bytes) >= NOTABLE_PEAK_ERROR)
        messages_add(messages, "The true peak may be up to %s higher than the one that was seen.",
                     units_bytes(census.peak_error_bytes).text);
}
