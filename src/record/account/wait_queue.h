/* The threads that wait on one object now, and who has let go of it meanwhile.
 *
 * Each release is blamed for the time since the one before. The queue keeps a running total for
 * each releasing stack, and a waiter the totals that it began with, so that a release costs the
 * same however many are waiting. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    QUEUE_HOLDER_LIMIT = 12, /* the last stands for all further ones */
};

typedef struct {
    uint32_t thread_id;
    uint32_t stack_id;
    int64_t time_ns;
} Release;

typedef struct {
    Release holder;
    int64_t held_ns;
} Hold;

typedef struct {
    uint64_t address;
    uint64_t process_id;
} QueueKey;

typedef struct {
    QueueKey key;
    GQueue waiters; /* in order of arrival */
    Release latest;
    size_t latest_hold;
    size_t hold_count;
    Hold holds[QUEUE_HOLDER_LIMIT];
} WaitQueue;

typedef struct {
    WaitQueue *queue; /* NULL when it is in none */
    GList link;       /* to this */
    void *owner;
    int64_t since_ns;
    bool saw_release;
    int64_t held_before_ns[QUEUE_HOLDER_LIMIT];
} Waiter;

/* A set of WaitQueues, each of which lives as long as it has a waiter. */
GHashTable *wait_queues_new(void);
WaitQueue *wait_queues_find(GHashTable *queues, QueueKey key);

void waiter_join(Waiter *waiter, GHashTable *queues, QueueKey key, int64_t since_ns);
void waiter_leave(Waiter *waiter, GHashTable *queues);

void wait_queue_release(WaitQueue *queue, Release release);

/* Shares out the wait up to `end_ns` among those who released, the latest last. Returns how many.
 */
size_t waiter_blame(const Waiter *waiter, int64_t end_ns, Hold shares[QUEUE_HOLDER_LIMIT]);
