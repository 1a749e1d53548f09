#include "analysis/waits/hang.h"

#include "analysis/overview.h"
#include "analysis/phrases.h"

#define MOST_DEADLOCKS 2
#define MOST_THREADS 4
#define MOST_FRAMES 6
#define END_SLACK_NS 1000000000

/* A wait that has only just begun may be about to end: the holder is the last one seen. */
#define LEAST_DEADLOCK_NS 10000000

static bool needs_its_holder(const StoreWait *wait)
{
    return wait && wait->holder_thread_id && wait->end_ns - wait->start_ns >= LEAST_DEADLOCK_NS &&
           (g_str_equal(wait->reason, "lock") || g_str_equal(wait->reason, "join"));
}

static int longest_first(const void *left, const void *right)
{
    const StoreWait *a = &((const StuckThread *)left)->wait;
    const StoreWait *b = &((const StuckThread *)right)->wait;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

/* Moves the waits that form cycles from `waits`, which is by thread, to `stuck`. */
static void take_cycles(const StoreWait **waits, uint32_t thread_count, GArray *stuck)
{
    g_autofree uint32_t *reached_from = g_new0(uint32_t, thread_count);
    unsigned cycles = 0;
    for (uint32_t first = 1; first < thread_count; first++) {
        uint32_t at = first;
        for (; !reached_from[at] && needs_its_holder(waits[at]); at = waits[at]->holder_thread_id)
            reached_from[at] = first;
        if (reached_from[at] != first)
            continue;
        for (cycles++; waits[at];) {
            StuckThread thread = {*waits[at], cycles};
            waits[at] = NULL;
            g_array_append_val(stuck, thread);
            at = thread.wait.holder_thread_id;
        }
    }
}

static void keep_unfinished(const StoreWait *wait, void *unfinished)
{
    if (wait->unfinished && wait->count > 0)
        g_array_append_vals(unfinished, wait, 1);
}

static bool read_unfinished(const Result *result, GArray *unfinished, GError **error)
{
    int64_t from_ns = INT64_MAX;
    for (uint32_t i = 1; i < result->wait_total_count; i++) {
        int64_t end_ns = result->threads[result->wait_totals[i].thread_id].end_ns;
        if (result->wait_totals[i].unfinished)
            from_ns = MIN(from_ns, end_ns < 0 ? result->run.elapsed_ns : end_ns);
    }
    return from_ns == INT64_MAX ||
           result_visit_waits(result, MAX(from_ns - END_SLACK_NS, 0), INT64_MAX, keep_unfinished,
                              unfinished, error);
}

GArray *hang_find_stuck(const Result *result, GError **error)
{
    g_autoptr(GArray) unfinished = g_array_new(false, false, sizeof(StoreWait));
    if (!read_unfinished(result, unfinished, error))
        return NULL;
    g_autofree const StoreWait **waits = g_new0(const StoreWait *, result->thread_count);
    for (unsigned i = 0; i < unfinished->len; i++) {
        const StoreWait *wait = &g_array_index(unfinished, StoreWait, i);
        waits[wait->thread_id] = wait;
    }
    GArray *stuck = g_array_new(false, false, sizeof(StuckThread));
    take_cycles(waits, result->thread_count, stuck);

    g_autoptr(GArray) rest = g_array_new(false, false, sizeof(StuckThread));
    for (uint32_t id = 1; id < result->thread_count; id++)
        if (waits[id])
            g_array_append_vals(rest, &(StuckThread){.wait = *waits[id]}, 1);
    g_array_sort(rest, longest_first);
    return g_array_append_vals(stuck, rest->data, rest->len);
}

bool hang_was_cut_short(const Result *result)
{
    const StoreRun *run = &result->run;
    return run->exit_signal > 0 || run->exit_status == STORE_UNKNOWN || run->exit_status > 128;
}

char *hang_describe_wait(const Result *result, const StoreWait *wait)
{
    g_autofree char *thread = phrase_thread(result, wait->thread_id);
    g_autofree char *holder = phrase_thread(result, wait->holder_thread_id);
    g_autofree char *awaited = phrase_awaited(result, wait->reason, wait->object_id);
    bool is_own = wait->holder_thread_id == wait->thread_id;
    if (wait->holder_thread_id && g_str_equal(wait->reason, "join"))
        return g_strdup_printf("%s waits for the end of %s", thread, is_own ? "itself" : holder);
    if (wait->holder_thread_id && g_str_equal(wait->reason, "lock"))
        return g_strdup_printf("%s waits for %s, held by %s", thread, awaited,
                               is_own ? "itself" : holder);
    return g_strdup_printf("%s waits for %s", thread, awaited);
}

char *hang_describe_stack(const Result *result, uint32_t stack_id, unsigned most_frames)
{
    g_autoptr(GArray) calls = overview_calls_of(result, stack_id);
    unsigned skipped = calls->len - MIN(calls->len, most_frames);
    GString *text = g_string_new(skipped ? "... > " : "");
    for (unsigned i = skipped; i < calls->len; i++)
        g_string_append_printf(
            text, "%s%s", i > skipped ? " > " : "",
            result->functions[g_array_index(calls, Highlight, i).function_id].name);
    g_autofree char *line = phrase_line(result, result_leaf_frame(result, stack_id));
    g_string_append(text, calls->len ? line : STORE_NO_STACK);
    return g_string_free(text, false);
}

static char *describe_cycle(const Result *result, const StuckThread *threads, unsigned count)
{
    GString *text = g_string_new("There is a deadlock:");
    for (unsigned i = 0; i < MIN(count, MOST_THREADS); i++) {
        g_autofree char *wait = hang_describe_wait(result, &threads[i].wait);
        g_autofree char *stack = hang_describe_stack(result, threads[i].wait.stack_id, MOST_FRAMES);
        g_string_append_printf(text, "%s %s, in %s", i ? ";" : "", wait, stack);
    }
    if (count > MOST_THREADS)
        g_string_append_printf(text, "; and %u more", count - MOST_THREADS);
    return g_string_free(g_string_append_c(text, '.'), false);
}

void hang_describe_deadlocks(const Result *result, const GArray *stuck, GPtrArray *messages)
{
    const StuckThread *threads = (const StuckThread *)stuck->data;
    for (unsigned cycle = 1, end = 0; cycle <= MOST_DEADLOCKS; cycle++) {
        unsigned first = end;
        while (end < stuck->len && threads[end].cycle == cycle)
            end++;
        if (end > first)
            g_ptr_array_add(messages, describe_cycle(result, threads + first, end - first));
    }
}
