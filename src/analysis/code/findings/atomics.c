/* Atomic instructions that are slow while other threads run such instructions too. A sample has no
 * data address, so that they share a cache line is inferred. */
#include "analysis/code/findings/rules.h"

#define LEAST_SHARE 0.15
#define LEAST_OVERLAP 0.35
#define SIMULTANEOUS 0.6 /* of the time between one thread's samples */

typedef struct {
    const bool *is_atomic; /* by stack */
    GArray *samples;
} Sieve;

/* Not a fence, nor the pause of a spin loop. */
static bool is_atomic(const CodeRoutine *routine, uint32_t index)
{
    return (routine->instructions[index].traits & STORE_ATOMIC) && routine->facts[index].access;
}

static bool *find_atomic_stacks(const CodeProfile *profile)
{
    const Result *result = profile->selection->result;
    bool *stacks = g_new0(bool, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint32_t location_id = result->stacks[id].location_id;
        const RoutineTime *time = &profile->routines[code_atlas_find(profile->atlas, location_id)];
        uint64_t address = result->locations[location_id].address;
        stacks[id] =
            time->is_wanted &&
            is_atomic(time->routine, code_blame_at(time->routine, address, true).instruction);
    }
    return stacks;
}

static void sift(const StoreSample *sample, void *context)
{
    const Sieve *sieve = context;
    if (sample->is_sample && sieve->is_atomic[sample->stack_id])
        g_array_append_vals(sieve->samples, sample, 1);
}

static int earliest_first(const void *left, const void *right)
{
    const StoreSample *a = left, *b = right;
    return (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
}

/* Threads that take turns on one CPU give samples a whole period apart. Of two that run at once,
 * every other gap is half a period or less. */
static double measure_overlap(const Result *result, GArray *samples)
{
    g_array_sort(samples, earliest_first);
    const StoreSample *all = (const StoreSample *)samples->data;
    int64_t close = 0;
    for (unsigned i = 1; i < samples->len; i++) {
        const StoreSample *a = &all[i - 1], *b = &all[i];
        close +=
            a->thread_id != b->thread_id &&
            result->threads[a->thread_id].process_id == result->threads[b->thread_id].process_id &&
            (double)(b->time_ns - a->time_ns) <= SIMULTANEOUS * (double)MIN(a->cpu_ns, b->cpu_ns);
    }
    return share_of(2 * close, samples->len);
}

bool find_contended_atomics(const CodeInquiry *code, GError **error)
{
    const Result *result = code->inquiry->result;
    Evidence evidence = evidence_gather(code, is_atomic);
    if (!code_is_notable(code, evidence.all, LEAST_SHARE))
        return true;
    g_autofree bool *stacks = find_atomic_stacks(code->profile);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(StoreSample));
    if (!result_visit_samples(result, 0, FILTER_NO_END, sift, &(Sieve){stacks, samples}, error))
        return false;
    if (!(measure_overlap(result, samples) >= LEAST_OVERLAP))
        return true;
    uint32_t function_id;
    g_autofree char *where = evidence_describe(code, evidence, &function_id);
    code_report(code, "atomics", evidence.all.amount, function_id,
                "goes on atomic instructions, most of all %s. Several threads run them at once, so "
                "they probably contend for a cache line: give each thread data of its own, 64 "
                "bytes apart, and combine it at the end.",
                where);
    return true;
}
