/* A wait is idle when nothing suggests that the program was held up by it. Each doubt counts
 * against idleness, since hiding a real wait is worse than showing an idle one. */
#include "analysis/waits/idleness.h"

#include <string.h>

#include "analysis/callers.h"
#include "analysis/keys.h"

#define LONE_WORKER_SHARE 0.9 /* of its life, in one place */
#define POOL_WORKER_SHARE 0.5

/* All of one thread's waits in one stack. */
typedef struct {
    int64_t key;
    int64_t wait_ns;
    int64_t woken_ns; /* not ended by a time-out, as most waits for Python's GIL are */
    int64_t woken_by_peers_ns;
} Site;

struct Idleness {
    const Result *result;
    GHashTable *sites;
    uint32_t *workers_by_stack;
    int64_t *joined_ns; /* by thread: how long others waited for its end */
};

int64_t thread_lifetime_ns(const Result *result, uint32_t thread_id)
{
    const StoreThread *thread = &result->threads[thread_id];
    int64_t end_ns = thread->end_ns == STORE_UNKNOWN ? result->run.elapsed_ns : thread->end_ns;
    if (end_ns == STORE_UNKNOWN || thread->start_ns == STORE_UNKNOWN)
        return STORE_UNKNOWN;
    return MAX(end_ns - thread->start_ns, 0);
}

static int64_t site_key(uint32_t thread_id, uint32_t stack_id)
{
    return (int64_t)((uint64_t)thread_id << 32 | stack_id);
}

static unsigned hash_site(const void *key)
{
    return key_scramble(*(const uint64_t *)key) >> 32;
}

static bool may_await_work(const Result *result, uint32_t thread_id, const char *reason)
{
    static const char *const reasons[] = {"condition", "semaphore", "futex", "poll", NULL};
    const StoreThread *thread = &result->threads[thread_id];
    return thread->tid != result->processes[thread->process_id].pid &&
           g_strv_contains(reasons, reason);
}

/* The first of the program's own functions in the stack, which tells the kind of thread. */
static uint32_t entry_function(const Result *result, uint32_t stack_id, uint32_t *known)
{
    if (!stack_id || known[stack_id])
        return known[stack_id];
    g_autoptr(GArray) frames = stack_frames(result, stack_id);
    unsigned at = frames->len - 1;
    while (at > 0 && frame_is_library(result, g_array_index(frames, uint32_t, at)))
        at--;
    return known[stack_id] = result->frames[g_array_index(frames, uint32_t, at)].function_id;
}

/* Some libraries build their locks on a bare futex. */
static bool waits_within_lock(const Result *result, uint32_t stack_id)
{
    g_autoptr(GArray) frames = stack_frames(result, stack_id);
    for (unsigned i = 0; i < frames->len; i++) {
        uint32_t frame = g_array_index(frames, uint32_t, i);
        if (!frame_is_library(result, frame))
            break;
        const char *name = result->functions[result->frames[frame].function_id].name;
        if (strstr(name, "_contended") || strstr(name, "lock_slow") || strstr(name, "lockSlow"))
            return true;
    }
    return false;
}

static Site *site_for(Idleness *idleness, const ResultWaitTotal *total)
{
    Site blank = {.key = site_key(total->thread_id, total->stack_id)};
    Site *site = g_hash_table_lookup(idleness->sites, &blank);
    if (!site) {
        site = g_memdup2(&blank, sizeof blank);
        g_hash_table_add(idleness->sites, site);
        idleness->workers_by_stack[total->stack_id]++;
    }
    return site;
}

Idleness *idleness_new(const Result *result)
{
    Idleness *idleness = g_new(Idleness, 1);
    *idleness = (Idleness){
        .result = result,
        .sites = g_hash_table_new_full(hash_site, g_int64_equal, g_free, NULL),
        .workers_by_stack = g_new0(uint32_t, result->stack_count),
        .joined_ns = g_new0(int64_t, result->thread_count),
    };
    g_autofree uint32_t *entries = g_new0(uint32_t, result->stack_count);
    for (uint32_t i = 1; i < result->wait_total_count; i++) {
        const ResultWaitTotal *total = &result->wait_totals[i];
        idleness->joined_ns[total->joined_thread_id] += total->wait_ns;
        if (!may_await_work(result, total->thread_id, total->reason) ||
            (g_str_equal(total->reason, "futex") && waits_within_lock(result, total->stack_id)))
            continue;
        Site *site = site_for(idleness, total);
        site->wait_ns += total->wait_ns;
        site->woken_ns += total->holder_stack_id ? total->wait_ns : 0;
        if (entry_function(result, total->holder_stack_id, entries) ==
            entry_function(result, total->stack_id, entries))
            site->woken_by_peers_ns += total->wait_ns;
    }
    return idleness;
}

void idleness_free(Idleness *idleness)
{
    if (!idleness)
        return;
    g_hash_table_unref(idleness->sites);
    g_free(idleness->workers_by_stack);
    g_free(idleness->joined_ns);
    g_free(idleness);
}

bool wait_is_idle(const Idleness *idleness, uint32_t thread_id, uint32_t stack_id,
                  const char *reason)
{
    if (g_str_equal(reason, "parked"))
        return true;
    int64_t key = site_key(thread_id, stack_id);
    const Site *site = g_hash_table_lookup(idleness->sites, &key);
    if (!site || !may_await_work(idleness->result, thread_id, reason))
        return false;
    int64_t lifetime_ns = thread_lifetime_ns(idleness->result, thread_id);
    double least_share =
        idleness->workers_by_stack[stack_id] > 1 ? POOL_WORKER_SHARE : LONE_WORKER_SHARE;
    return lifetime_ns > 0 && (double)site->wait_ns >= least_share * (double)lifetime_ns &&
           site->woken_by_peers_ns <= site->woken_ns / 2 &&
           idleness->joined_ns[thread_id] < site->wait_ns / 2;
}
