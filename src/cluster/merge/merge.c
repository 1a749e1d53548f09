#include "cluster/merge/merge.h"

#include "cluster/match/match.h"
#include "cluster/merge/guard.h"
#include "cluster/merge/intake.h"
#include "cluster/merge/merging.h"
#include "cluster/merge/warnings.h"
#include "store/events.h"

_Static_assert(EVENT_KINDS == 14, "a new kind of block needs a place in the merge");

static void merge_init(Merge *merge, const GPtrArray *results, const MergeOptions *options)
{
    *merge = (Merge){options, g_new0(MergePart, results->len), results->len,
                     .text = g_string_chunk_new(4096),
                     .stand_ins = g_hash_table_new(g_str_hash, g_str_equal)};
    MergePart next = {.merge = merge};
    for (guint i = 0; i < results->len; i++) {
        Result *result = next.result = results->pdata[i];
        next.node = result->nodes[1];
        next.node.id = i + 1;
        merge->parts[i] = next;
        next.process_base += result->process_count - 1;
        next.thread_base += result->thread_count - 1;
        next.site_base += result->mpi_site_count - 1;
    }
}

static void merge_clear(Merge *merge)
{
    FOR_EACH_PART (part, merge) {
        g_free(part->module_ids);
        g_free(part->location_ids);
        g_free(part->stack_ids);
        g_free(part->object_ids);
    }
    g_free(merge->parts);
    store_writer_free(merge->writer);
    guard_end();
    g_hash_table_unref(merge->stand_ins);
    g_string_chunk_free(merge->text);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Merge, merge_clear)

static bool merge_steps(Merge *merge, GError **error)
{
    return match_steps(merge->parts, merge->count, merge->writer, &merge->run, error);
}

static bool refuse_for_size(GError **error)
{
    g_set_error(error, STORE_ERROR, STORE_ERROR_CANNOT_WRITE,
                "the nodes' figures add up to more than one result holds: 36 years of all threads' "
                "time, or 10^18 events.\nMerge fewer nodes at a time.");
    return false;
}

/* The likeliest excess, found before any work is done. */
static bool check_thread_time(const Merge *merge, GError **error)
{
    int64_t all_ns = 0;
    FOR_EACH_PART (part, merge) {
        for (uint32_t i = 1; i < part->result->thread_count; i++) {
            const StoreThread *thread = &part->result->threads[i];
            int64_t end_ns = thread->end_ns < 0 ? part->result->run.elapsed_ns : thread->end_ns;
            all_ns = merged_sum(all_ns, MAX(end_ns - MAX(thread->start_ns, 0), 0));
        }
    }
    return all_ns < STORE_LARGEST_AMOUNT || refuse_for_size(error);
}

/* Each part's sums fit a result, but those of all may not. The parts may be deleted next. */
static bool check_sums(Merge *merge, GError **error)
{
    if (merge->count == 1)
        return true;
    if (!store_writer_commit(merge->writer, error))
        return false;
    g_autoptr(GError) failure = NULL;
    g_autoptr(Result) result = result_open(store_writer_draft(merge->writer), &failure);
    if (g_error_matches(failure, STORE_ERROR, STORE_ERROR_DAMAGED))
        return refuse_for_size(error);
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    return result != NULL;
}

/* Nothing has its name before the last step. A commit after each finds a full disk early. */
static char *write_result(const Intake *intake, const MergeOptions *options, GError **error)
{
    static bool (*const stages[])(Merge *, GError **) = {
        merge_code,  merge_threads,  merge_waits_and_io, merge_concurrency, merge_calls,
        merge_heaps, merge_counters, merge_regions,      merge_ranks,       merge_steps,
    };
    g_auto(Merge) merge;
    merge_init(&merge, intake->results, options);
    if (!check_thread_time(&merge, error))
        return NULL;
    merge.writer = store_writer_new(options->output, merge.parts->result->run.program, error);
    if (!merge.writer)
        return NULL;
    guard_begin(store_writer_draft(merge.writer));
    if (!match_align_clocks(merge.parts, merge.count, error))
        return NULL;
    merge_facts(&merge);
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++)
        if (!stages[i](&merge, error) || !store_writer_commit(merge.writer, error))
            return NULL;

    merge_warnings(&merge);
    g_autofree char *losses = intake_describe_losses(intake);
    if (losses)
        store_writer_put_warning(merge.writer, "nodes-unreadable", losses);
    store_writer_put_run(merge.writer, &merge.run);
    if (!check_sums(&merge, error) || !store_writer_publish(merge.writer, error))
        return NULL;
    return g_strdup(store_writer_path(merge.writer));
}

char *merge_results(char *const *parts, const MergeOptions *options, GError **error)
{
    g_auto(Intake) intake = {0};
    if (!intake_open(&intake, parts, options, error))
        return NULL;
    for (;;) { /* Damage within a block shows only when that is read. */
        g_autoptr(GError) failure = NULL;
        char *path = write_result(&intake, options, &failure);
        if (!path && intake_drop_damaged(&intake, failure))
            continue;
        if (!path)
            g_propagate_error(error, g_steal_pointer(&failure));
        g_autofree char *losses = path ? intake_describe_losses(&intake) : NULL;
        if (losses && options->remark)
            options->remark(losses);
        if (options->left_out)
            *options->left_out = g_strv_length((char **)parts) - intake.results->len;
        return path;
    }
}
