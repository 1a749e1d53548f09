#include "analysis/waits/wait_groups.h"

#include <string.h>

static int compare_keys(const void *left, const void *right)
{
    const WaitGroup *a = left, *b = right;
    return a->idle != b->idle ? a->idle - b->idle : memcmp(&a->key, &b->key, sizeof a->key);
}

static int heaviest_first(const void *left, const void *right)
{
    const WaitGroup *a = left, *b = right;
    if (a->idle != b->idle)
        return a->idle - b->idle;
    return (a->total.wait_ns < b->total.wait_ns) - (a->total.wait_ns > b->total.wait_ns);
}

/* The sort is stable, so a group's parts come in the order of their threads. */
static void merge(WaitGroup *group, const WaitGroup *part)
{
    ResultWaitTotal other = part->total;
    group->has_other_objects |= other.object_id != group->total.object_id;
    if (part->heaviest_ns > group->heaviest_ns) {
        other = group->total;
        group->total = part->total;
        group->heaviest_ns = part->heaviest_ns;
    }
    waiting_add(&group->total, &other);
    group->threads += part->last_thread_id != group->last_thread_id;
    group->last_thread_id = part->last_thread_id;
}

GArray *wait_groups_new(const Result *result, const GArray *waits, WaitKeyMaker *make_key)
{
    GArray *groups = g_array_new(false, false, sizeof(WaitGroup));
    for (unsigned i = 0; i < waits->len; i++) {
        const WaitSum *sum = &g_array_index(waits, WaitSum, i);
        WaitGroup part = {
            .total = sum->total,
            .heaviest_ns = sum->total.wait_ns,
            .threads = 1,
            .last_thread_id = sum->total.thread_id,
            .idle = sum->idle,
        };
        if (make_key(result, &sum->total, &part.key))
            g_array_append_val(groups, part);
    }
    g_array_sort(groups, compare_keys);

    WaitGroup *all = (WaitGroup *)groups->data;
    unsigned count = 0;
    for (unsigned i = 0; i < groups->len; i++) {
        if (count > 0 && compare_keys(&all[count - 1], &all[i]) == 0)
            merge(&all[count - 1], &all[i]);
        else
            all[count++] = all[i];
    }
    g_array_sort(g_array_set_size(groups, count), heaviest_first);
    return groups;
}
