#include "record/account/wait_queue.h"

#include "record/hash.h"

static guint hash_key(gconstpointer data)
{
    const QueueKey *key = data;
    return hash_word(key->address ^ key->process_id << 44);
}

static gboolean equal_keys(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(QueueKey)) == 0;
}

GHashTable *wait_queues_new(void)
{
    return g_hash_table_new_full(hash_key, equal_keys, g_free, NULL);
}

WaitQueue *wait_queues_find(GHashTable *queues, QueueKey key)
{
    return g_hash_table_lookup(queues, &key);
}

void waiter_join(Waiter *waiter, GHashTable *queues, QueueKey key, int64_t since_ns)
{
    WaitQueue *queue = wait_queues_find(queues, key);
    if (!queue) {
        queue = g_new0(WaitQueue, 1);
        queue->key = key;
        queue->latest.time_ns = since_ns;
        g_hash_table_add(queues, queue);
    }
    waiter->queue = queue;
    waiter->link.data = waiter;
    waiter->since_ns = since_ns;
    waiter->saw_release = false;
    g_queue_push_tail_link(&queue->waiters, &waiter->link);
}

void waiter_leave(Waiter *waiter, GHashTable *queues)
{
    WaitQueue *queue = g_steal_pointer(&waiter->queue);
    if (!queue)
        return;
    g_queue_unlink(&queue->waiters, &waiter->link);
    if (queue->waiters.length == 0)
        g_hash_table_remove(queues, queue);
}

static size_t hold_of(WaitQueue *queue, Release release)
{
    size_t index = 0;
    while (index < queue->hold_count && queue->holds[index].holder.stack_id != release.stack_id)
        index++;
    if (index == QUEUE_HOLDER_LIMIT) {
        queue->holds[--index].holder = (Release){0};
        return index;
    }
    queue->hold_count = MAX(queue->hold_count, index + 1);
    queue->holds[index].holder = release;
    return index;
}

void wait_queue_release(WaitQueue *queue, Release release)
{
    release.time_ns = MAX(release.time_ns, queue->latest.time_ns);
    size_t index = hold_of(queue, release);
    queue->holds[index].held_ns += release.time_ns - queue->latest.time_ns;
    queue->latest = release;
    queue->latest_hold = index;

    /* Those who came since the last release sat through only part of this hold. */
    for (GList *link = queue->waiters.tail; link; link = link->prev) {
        Waiter *waiter = link->data;
        if (waiter->saw_release)
            break;
        waiter->saw_release = true;
        for (size_t i = 0; i < QUEUE_HOLDER_LIMIT; i++)
            waiter->held_before_ns[i] = queue->holds[i].held_ns;
        waiter->held_before_ns[index] -= MAX(release.time_ns - waiter->since_ns, 0);
    }
}

size_t waiter_blame(const Waiter *waiter, int64_t end_ns, Hold shares[QUEUE_HOLDER_LIMIT])
{
    const WaitQueue *queue = waiter->queue;
    if (!queue || !waiter->saw_release)
        return 0;
    size_t count = 0;
    int64_t rest_ns = end_ns - waiter->since_ns;
    for (size_t i = 0; i < queue->hold_count; i++) {
        int64_t share_ns = MIN(queue->holds[i].held_ns - waiter->held_before_ns[i], rest_ns);
        if (i == queue->latest_hold || share_ns <= 0)
            continue;
        shares[count++] = (Hold){queue->holds[i].holder, share_ns};
        rest_ns -= share_ns;
    }
    shares[count++] = (Hold){queue->holds[queue->latest_hold].holder, rest_ns};
    return count;
}
