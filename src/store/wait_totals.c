#include "store/wait_totals.h"

#include <string.h>

static int compare_keys(const void *left, const void *right)
{
    const ResultWaitTotal *a = left, *b = right;
    const int64_t differences[] = {
        (int64_t)a->thread_id - b->thread_id,
        (int64_t)a->stack_id - b->stack_id,
        a->reason == b->reason ? 0 : strcmp(a->reason, b->reason),
        (int64_t)a->object_id - b->object_id,
        (int64_t)a->holder_stack_id - b->holder_stack_id,
        (int64_t)a->joined_thread_id - b->joined_thread_id,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

static gboolean have_equal_keys(const void *left, const void *right)
{
    return compare_keys(left, right) == 0;
}

static unsigned hash_key(const void *key)
{
    const ResultWaitTotal *total = key;
    const uint32_t ids[] = {total->thread_id, total->stack_id, total->object_id,
                            total->holder_stack_id, total->joined_thread_id};
    unsigned hash = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
        hash = (hash + ids[i]) * 0x9e3779b1U;
    return hash;
}

WaitTotals *wait_totals_new(void)
{
    return g_hash_table_new_full(hash_key, have_equal_keys, g_free, NULL);
}

void wait_totals_add(WaitTotals *totals, const ResultWaitTotal *more)
{
    ResultWaitTotal *sum = g_hash_table_lookup(totals, more);
    if (sum)
        wait_total_add(sum, more);
    else
        g_hash_table_add(totals, g_memdup2(more, sizeof *more));
}

GArray *wait_totals_list(WaitTotals *totals)
{
    GArray *list = g_array_new(false, false, sizeof(ResultWaitTotal));
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, totals);
    for (void *total; g_hash_table_iter_next(&iterator, &total, NULL);)
        g_array_append_vals(list, total, 1);
    g_array_sort(list, compare_keys);
    return list;
}

ResultWaitTotal wait_total_of(const StoreWait *wait)
{
    return (ResultWaitTotal){
        .thread_id = wait->thread_id,
        .stack_id = wait->stack_id,
        .object_id = wait->object_id,
        .holder_stack_id = wait->holder_stack_id,
        .joined_thread_id = g_str_equal(wait->reason, "join") ? wait->holder_thread_id : 0,
        .reason = wait->reason,
        .count = wait->count,
        .wait_ns = wait->wait_ns,
        .longest_ns = wait->end_ns - wait->start_ns,
        .unfinished = wait->unfinished ? wait->count : 0,
    };
}

void wait_total_add(ResultWaitTotal *sum, const ResultWaitTotal *more)
{
    sum->count += more->count;
    sum->wait_ns += more->wait_ns;
    sum->longest_ns = MAX(sum->longest_ns, more->longest_ns);
    sum->unfinished += more->unfinished;
}
