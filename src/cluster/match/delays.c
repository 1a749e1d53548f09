/* A sample counts once for each rank that is waiting for its thread at that very instant, so waits
 * far shorter than the sampling period are still shared out fairly. What the samples leave of the
 * waiting was off the CPU, as far as the thread was; the rest is their own error, and is spread
 * over them.
 *
 * Waits gather as edges, which are now and then swept along with their threads' samples. */
#include "cluster/match/delays.h"

#include <math.h>

#include "store/format.h"
#include "store/mpi_writer.h"

#define MOST_EDGES (1 << 21)
/* How far beyond the waits to look for the samples on either side of them. */
#define MARGIN_NS 50000000

/* So many ranks begin to wait for a site, or, if negative, cease to. */
typedef struct {
    int64_t time_ns;
    uint32_t site_id;
    int32_t change;
} Edge;

/* A site that has been waited for since its thread's last moment. */
typedef struct {
    uint32_t site_id;
    int32_t waiters;
    int32_t most_waiters;
    double waited_ns;
} Awaited;

/* A thread's entries of the timeline that have one time: its CPU time since the last such. */
typedef struct {
    int64_t time_ns;
    int64_t sampled_ns;
    int64_t unsampled_ns;
    uint32_t stack_id;
    uint32_t unsampled_stack_id;
} Moment;

typedef struct {
    GArray *edges; /* NULL if there are none; and then so is the next */
    GArray *awaited;
    unsigned next_edge;
    int64_t swept_ns;
    Moment moment; /* the next to be swept up to */
    bool is_sampled;
} Thread;

typedef struct {
    double waited_ns;
    double most_off_cpu_ns;
    double weight_ns; /* of all its shares */
    double given_ns;
} Site;

typedef struct {
    uint64_t key; /* the site, and then the stack */
    double weight_ns;
} Share;

typedef struct {
    const MergePart *part;
    Thread *threads;
    Site *sites;
    GHashTable *shares;
    int64_t from_ns, to_ns; /* what its edges span */
} PartDelays;

struct Delays {
    const MergePart *parts;
    size_t count;
    PartDelays *by_part;
    size_t edges;
    GError *error;
};

static unsigned hash_share(const void *share)
{
    return (((const Share *)share)->key * UINT64_C(0x9e3779b97f4a7c15)) >> 32;
}

Delays *delays_new(const MergePart *parts, size_t count)
{
    Delays delays = {parts, count, g_new(PartDelays, count), 0, NULL};
    for (size_t i = 0; i < count; i++) {
        const Result *result = parts[i].result;
        Thread *threads = g_new0(Thread, result->thread_count);
        for (uint32_t total = 1; total < result->total_count; total++)
            threads[result->totals[total].thread_id].is_sampled |=
                result->totals[total].samples > 0;
        delays.by_part[i] = (PartDelays){
            .part = &parts[i],
            .threads = threads,
            .sites = g_new0(Site, result->mpi_site_count),
            .shares = g_hash_table_new_full(hash_share, g_int64_equal, g_free, NULL),
            .from_ns = INT64_MAX,
        };
    }
    return g_memdup2(&delays, sizeof delays);
}

static void add_share(PartDelays *delays, uint32_t site_id, uint32_t stack_id, double weight_ns)
{
    if (weight_ns <= 0)
        return;
    Share key = {(uint64_t)site_id << 32 | stack_id, 0};
    Share *share = g_hash_table_lookup(delays->shares, &key);
    if (!share)
        g_hash_table_add(delays->shares, share = g_memdup2(&key, sizeof key));
    share->weight_ns += weight_ns;
    delays->sites[site_id].weight_ns += weight_ns;
}

static void pass_time(Thread *thread, int64_t time_ns)
{
    for (unsigned i = 0; time_ns > thread->swept_ns && i < thread->awaited->len; i++) {
        Awaited *site = &g_array_index(thread->awaited, Awaited, i);
        site->waited_ns += (double)site->waiters * (double)(time_ns - thread->swept_ns);
    }
    thread->swept_ns = MAX(thread->swept_ns, time_ns);
}

static void pass_edge(Thread *thread, const Edge *edge)
{
    pass_time(thread, edge->time_ns);
    unsigned i = 0;
    while (i < thread->awaited->len &&
           g_array_index(thread->awaited, Awaited, i).site_id != edge->site_id)
        i++;
    if (i == thread->awaited->len)
        g_array_append_val(thread->awaited, ((Awaited){.site_id = edge->site_id}));
    Awaited *site = &g_array_index(thread->awaited, Awaited, i);
    site->waiters += edge->change;
    site->most_waiters = MAX(site->most_waiters, site->waiters);
}

static void sweep_to_moment(PartDelays *delays, Thread *thread)
{
    const Moment *moment = &thread->moment;
    double length_ns = (double)(moment->time_ns - thread->swept_ns);
    if (length_ns <= 0)
        return;
    for (; thread->next_edge < thread->edges->len; thread->next_edge++) {
        const Edge *edge = &g_array_index(thread->edges, Edge, thread->next_edge);
        if (edge->time_ns >= moment->time_ns)
            break;
        pass_edge(thread, edge);
    }
    pass_time(thread, moment->time_ns);

    double idle_ns = fmax(length_ns - (double)(moment->sampled_ns + moment->unsampled_ns), 0);
    for (unsigned i = thread->awaited->len; i-- > 0;) {
        Awaited *site = &g_array_index(thread->awaited, Awaited, i);
        add_share(delays, site->site_id, moment->stack_id,
                  (double)moment->sampled_ns * site->waiters);
        add_share(delays, site->site_id, moment->unsampled_stack_id,
                  site->waited_ns * fmin((double)moment->unsampled_ns / length_ns, 1));
        if (thread->is_sampled)
            delays->sites[site->site_id].most_off_cpu_ns +=
                fmin(site->waited_ns, idle_ns * site->most_waiters);
        *site = (Awaited){site->site_id, site->waiters, site->waiters, 0};
        if (site->waiters == 0)
            g_array_remove_index_fast(thread->awaited, i);
    }
}

static void take_sample(const StoreSample *sample, void *context)
{
    PartDelays *delays = context;
    Thread *thread = &delays->threads[sample->thread_id];
    if (!thread->edges)
        return;
    int64_t time_ns = part_time(delays->part, sample->time_ns);
    if (time_ns > thread->moment.time_ns) {
        sweep_to_moment(delays, thread);
        thread->moment = (Moment){.time_ns = time_ns};
    }
    Moment *moment = &thread->moment;
    *(sample->is_sample ? &moment->sampled_ns : &moment->unsampled_ns) += sample->cpu_ns;
    *(sample->is_sample ? &moment->stack_id : &moment->unsampled_stack_id) = sample->stack_id;
}

static int by_time(const void *left, const void *right)
{
    const Edge *a = left, *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* They are in order already unless several ranks wait at once. */
static void sort_edges(GArray *edges)
{
    const Edge *edge = (const Edge *)edges->data, *last = edge + edges->len - 1;
    while (edge < last && edge[0].time_ns <= edge[1].time_ns)
        edge++;
    if (edge < last)
        g_array_sort(edges, by_time);
}

static int64_t own_time(const MergePart *part, int64_t time_ns)
{
    return (int64_t)((double)(time_ns - part->clock.shift_ns) /
                     (1 - (double)part->clock.drift_ppb / 1e9));
}

static void sweep_part(PartDelays *delays, GError **error)
{
    const MergePart *part = delays->part;
    if (delays->from_ns > delays->to_ns)
        return;
    int64_t from_ns = delays->from_ns - MARGIN_NS, to_ns = delays->to_ns + MARGIN_NS;
    Thread *end = delays->threads + part->result->thread_count;
    for (Thread *thread = delays->threads; thread < end; thread++) {
        if (thread->edges)
            sort_edges(thread->edges);
        thread->moment = (Moment){.time_ns = thread->swept_ns = from_ns};
    }
    if (!*error)
        result_visit_samples(part->result, own_time(part, from_ns), own_time(part, to_ns),
                             take_sample, delays, error);
    for (Thread *thread = delays->threads; thread < end; thread++) {
        if (!thread->edges)
            continue;
        sweep_to_moment(delays, thread);
        thread->moment = (Moment){.time_ns = to_ns};
        sweep_to_moment(delays, thread);
        g_array_unref(thread->edges);
        g_array_unref(thread->awaited);
        *thread = (Thread){.is_sampled = thread->is_sampled};
    }
    delays->from_ns = INT64_MAX;
    delays->to_ns = 0;
}

static void sweep(Delays *delays)
{
    for (size_t i = 0; i < delays->count; i++)
        sweep_part(&delays->by_part[i], &delays->error);
    delays->edges = 0;
}

void delays_add(Delays *delays, const Culprit *culprit, int64_t from_ns, int64_t to_ns)
{
    PartDelays *part = &delays->by_part[culprit->part - delays->parts];
    Thread *thread = &part->threads[culprit->thread_id];
    if (!thread->edges) {
        thread->edges = g_array_new(false, false, sizeof(Edge));
        thread->awaited = g_array_new(false, false, sizeof(Awaited));
    }
    const Edge edges[] = {{from_ns, culprit->site_id, 1}, {to_ns, culprit->site_id, -1}};
    g_array_append_vals(thread->edges, edges, G_N_ELEMENTS(edges));
    part->sites[culprit->site_id].waited_ns += (double)(to_ns - from_ns);
    part->from_ns = MIN(part->from_ns, from_ns);
    part->to_ns = MAX(part->to_ns, to_ns);
    delays->edges += G_N_ELEMENTS(edges);
    if (delays->edges >= MOST_EDGES)
        sweep(delays);
}

/* Without a sample, a wait of less than their period says nothing of where the thread was. */
static double off_cpu_ns(const PartDelays *delays, const Site *site)
{
    double period_ns = 1e9 / (double)MAX(delays->part->result->run.frequency, 1);
    if (site->weight_ns == 0 && site->waited_ns < period_ns)
        return 0;
    return fmin(fmax(site->waited_ns - site->weight_ns, 0), site->most_off_cpu_ns);
}

/* Rounds so that the site's rows add up. */
static int64_t give(Site *site, double wait_ns)
{
    double before_ns = round(site->given_ns);
    site->given_ns += wait_ns;
    return (int64_t)fmin(round(site->given_ns) - before_ns, (double)STORE_LARGEST_AMOUNT);
}

static void write_part(PartDelays *delays, StoreWriter *writer)
{
    const MergePart *part = delays->part;
    GHashTableIter shares;
    g_hash_table_iter_init(&shares, delays->shares);
    for (void *entry; g_hash_table_iter_next(&shares, &entry, NULL);) {
        const Share *share = entry;
        uint32_t site_id = share->key >> 32;
        Site *site = &delays->sites[site_id];
        double on_cpu_ns = site->waited_ns - off_cpu_ns(delays, site);
        store_writer_add_mpi_delay(
            writer,
            &(StoreMpiDelay){part->site_base + site_id, part->stack_ids[(uint32_t)share->key],
                             give(site, on_cpu_ns * share->weight_ns / site->weight_ns)});
    }
    for (uint32_t id = 1; id < part->result->mpi_site_count; id++) {
        Site *site = &delays->sites[id];
        int64_t off_ns = give(site, off_cpu_ns(delays, site));
        int64_t unsampled_ns = give(site, site->waited_ns - site->given_ns);
        if (off_ns > 0)
            store_writer_add_mpi_delay(
                writer,
                &(StoreMpiDelay){part->site_base + id, part_stand_in(part, STORE_OFF_CPU), off_ns});
        if (unsampled_ns > 0)
            store_writer_add_mpi_delay(
                writer, &(StoreMpiDelay){part->site_base + id,
                                         part_stand_in(part, STORE_NOT_SAMPLED), unsampled_ns});
    }
}

bool delays_finish(Delays *delays, StoreWriter *writer, GError **error)
{
    sweep(delays);
    for (PartDelays *part = delays->by_part; part < delays->by_part + delays->count; part++) {
        write_part(part, writer);
        g_free(part->threads);
        g_free(part->sites);
        g_hash_table_unref(part->shares);
    }
    bool good = !delays->error;
    if (!good)
        g_propagate_error(error, delays->error);
    g_free(delays->by_part);
    g_free(delays);
    return good;
}
