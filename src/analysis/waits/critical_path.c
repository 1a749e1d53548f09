/* Most stretches of running are shorter than a sampling period, so no one of them can be split by
 * its own samples. Each thread's stretches of one class are pooled, and the pool's time is shared
 * among the samples that fall in it. */
#include "analysis/waits/critical_path.h"

#include "analysis/callers.h"
#include "analysis/tally.h"
#include "analysis/waits/waiting.h"

enum {
    RUNNING_CLASSES = PATH_AWAITED + 1
};

typedef struct {
    int64_t start_ns;
    int64_t end_ns;
    PathClass class;
} Stretch;

typedef struct {
    int64_t ns;
    int64_t weight; /* of all its samples */
    int64_t weight_served;
    int64_t ns_served;
} Pool;

typedef struct {
    GArray *stretches; /* latest first; NULL if it never ran on the path */
    Pool pools[RUNNING_CLASSES];
} Runner;

typedef struct {
    const Selection *selection;
    CriticalPath *path;
    Runner *runners; /* by thread */
} Builder;

int64_t path_time_sum(const PathTime *time)
{
    int64_t ns = 0;
    for (int class = 0; class < PATH_CLASSES; class ++)
        ns += time->ns[class];
    return ns;
}

static void credit(Builder *builder, uint32_t thread_id, uint32_t stack_id, PathClass class,
                   int64_t ns)
{
    if (!selection_admits(builder->selection, thread_id, stack_id))
        return;
    builder->path->by_stack[stack_id].ns[class] += ns;
    builder->path->kept.ns[class] += ns;
}

static void take_segment(const PathSegment *segment, void *context)
{
    Builder *builder = context;
    Stretch stretch = {MAX(segment->start_ns, builder->selection->from_ns),
                       MIN(segment->end_ns, builder->selection->to_ns), segment->class};
    if (stretch.end_ns <= stretch.start_ns)
        return;
    int64_t ns = stretch.end_ns - stretch.start_ns;
    if (stretch.class == PATH_BLOCKED || stretch.class == PATH_HAND_OVER) {
        credit(builder, segment->thread_id, segment->stack_id, stretch.class, ns);
        return;
    }
    Runner *runner = &builder->runners[segment->thread_id];
    if (!runner->stretches)
        runner->stretches = g_array_new(false, false, sizeof(Stretch));
    g_array_append_val(runner->stretches, stretch);
    runner->pools[stretch.class].ns += ns;
}

static const Stretch *stretch_at(const GArray *stretches, int64_t time_ns)
{
    if (!stretches)
        return NULL;
    const Stretch *all = (const Stretch *)stretches->data;
    unsigned low = 0, high = stretches->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        if (all[middle].start_ns > time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < stretches->len && time_ns < all[low].end_ns ? &all[low] : NULL;
}

/* 0 for a sample that is off the path. */
static int64_t weigh(const Builder *builder, const StoreSample *sample, PathClass *class)
{
    const Stretch *stretch =
        stretch_at(builder->runners[sample->thread_id].stretches, sample->time_ns);
    if (!stretch || sample->bin == STORE_BIN_SPIN)
        return 0;
    *class = stretch->class;
    /* Time that no sample saw comes in lumps, which may have built up long before. */
    return sample->is_sample ? sample->cpu_ns
                             : MIN(sample->cpu_ns, sample->time_ns - stretch->start_ns);
}

static void count_sample(const StoreSample *sample, void *context)
{
    Builder *builder = context;
    PathClass class = PATH_RUNNING;
    int64_t weight = weigh(builder, sample, &class);
    builder->runners[sample->thread_id].pools[class].weight += weight;
}

static void serve_sample(const StoreSample *sample, void *context)
{
    Builder *builder = context;
    PathClass class = PATH_RUNNING;
    int64_t weight = weigh(builder, sample, &class);
    Pool *pool = &builder->runners[sample->thread_id].pools[class];
    /* A result that is still being recorded may have grown since the samples were counted. */
    weight = MIN(weight, pool->weight - pool->weight_served);
    if (weight <= 0)
        return;
    pool->weight_served += weight;
    int64_t due_ns = (int64_t)((__int128)pool->ns * pool->weight_served / pool->weight);
    credit(builder, sample->thread_id, sample->stack_id, class, due_ns - pool->ns_served);
    pool->ns_served = due_ns;
}

static void close_pools(Builder *builder)
{
    const Result *result = builder->selection->result;
    uint32_t not_sampled = path_stand_in_stack(result, STORE_NOT_SAMPLED)
                               ?: path_stand_in_stack(result, STORE_NO_STACK);
    for (uint32_t id = 0; id < result->thread_count; id++) {
        Runner *runner = &builder->runners[id];
        for (int class = 0; class < RUNNING_CLASSES; class ++)
            credit(builder, id, not_sampled, class,
                   runner->pools[class].ns - runner->pools[class].ns_served);
        g_clear_pointer(&runner->stretches, g_array_unref);
    }
}

static void weigh_stacks(CriticalPath *path)
{
    const Result *result = path->selection.result;
    for (uint32_t id = 0; id < result->stack_count; id++)
        path->selection.by_stack[id].amount = path_time_sum(&path->by_stack[id]);
    selection_sum_upwards(&path->selection);
}

CriticalPath *critical_path_new(const Selection *selection, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(CriticalPath) path = g_new0(CriticalPath, 1);
    path->by_stack = g_new0(PathTime, result->stack_count);
    path->selection = *selection;
    path->selection.by_stack = g_new0(Weight, result->stack_count);

    g_autofree Runner *runners = g_new0(Runner, result->thread_count);
    Builder builder = {selection, path, runners};
    int64_t from_ns = selection->from_ns, to_ns = selection->to_ns;
    bool read = path_walk(result, take_segment, &builder, error) &&
                result_visit_samples(result, from_ns, to_ns, count_sample, &builder, error) &&
                result_visit_samples(result, from_ns, to_ns, serve_sample, &builder, error);
    close_pools(&builder);
    weigh_stacks(path);
    return read ? g_steal_pointer(&path) : NULL;
}

void critical_path_free(CriticalPath *path)
{
    if (!path)
        return;
    g_free(path->by_stack);
    g_free(path->selection.by_stack);
    g_free(path->selection.under_stack);
    g_free(path);
}

static int heaviest_first(const void *left, const void *right)
{
    const PathFunction *a = left, *b = right;
    if (a->self_ns != b->self_ns)
        return a->self_ns < b->self_ns ? 1 : -1;
    return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

GArray *critical_path_functions(const CriticalPath *path)
{
    const Result *result = path->selection.result;
    g_autofree PathTime *self = g_new0(PathTime, result->function_count);
    self[0] = path->by_stack[0];
    for (uint32_t id = 1; id < result->stack_count; id++) {
        for (int class = 0; class < PATH_CLASSES; class ++) {
            if (path->by_stack[id].ns[class] == 0)
                continue;
            uint32_t frame =
                class < RUNNING_CLASSES ? result_leaf_frame(result, id) : caller_frame(result, id);
            self[result->frames[frame].function_id].ns[class] += path->by_stack[id].ns[class];
        }
    }

    g_autofree Tally *tallies = tally_functions(&path->selection);
    GArray *functions = g_array_new(false, false, sizeof(PathFunction));
    for (uint32_t id = 0; id < result->function_count; id++) {
        int64_t self_ns = path_time_sum(&self[id]);
        PathFunction function = {id, self[id], self_ns, id ? tallies[id].total.amount : self_ns};
        if (function.total_ns > 0)
            g_array_append_val(functions, function);
    }
    g_array_sort(functions, heaviest_first);
    return functions;
}
