#include "analysis/mpi/spread.h"

#include "analysis/mpi/library.h"
#include "analysis/mpi/ranks.h"
#include "analysis/system/kernel_time.h"

typedef struct {
    int32_t rank;
    uint32_t function_id;
    bool is_mpi;
    Weight weight;
} Part;

typedef struct {
    const Result *result;
    const StoreRank **ranks;
    const uint32_t *entries;
    Groups *parts;
} Sums;

static void add(uint32_t thread_id, uint32_t stack_id, Weight weight, void *context)
{
    const Sums *sums = context;
    const Result *result = sums->result;
    const StoreRank *rank = sums->ranks[result->threads[thread_id].process_id];
    if (!rank)
        return;
    uint32_t entry_id = sums->entries[stack_id];
    uint32_t leaf = result_leaf_frame(result, kernel_entry_stack(result, stack_id));
    uint32_t function_id = entry_id ? result_callee(result, result->stacks[entry_id].location_id)
                                    : result->frames[leaf].function_id;
    Part *part = groups_row(sums->parts, (GroupKey){{function_id, rank->rank}});
    *part = (Part){rank->rank, function_id, entry_id != 0, part->weight};
    weight_add(&part->weight, weight);
}

static void add_part(Spread *spread, const Part *part)
{
    int64_t ns = part->weight.amount;
    if (spread->ranks == 0 || ns < spread->least_ns) {
        spread->least_ns = ns;
        spread->least_rank = part->rank;
    }
    if (spread->ranks++ == 0 || ns > spread->most_ns) {
        spread->most_ns = ns;
        spread->most_rank = part->rank;
    }
    spread->function_id = part->function_id;
    spread->is_mpi = part->is_mpi;
    spread->total_ns += ns;
    spread->samples += part->weight.samples;
}

/* Of int32_t, each number once. */
static Groups *list_ranks(const Selection *selection)
{
    const Result *result = selection->result;
    Groups *numbers = groups_new(sizeof(int32_t));
    for (const StoreRank *rank = result->ranks + 1; rank < result->ranks + result->rank_count;
         rank++)
        if (selection_admits_process(selection, rank->process_id))
            *(int32_t *)groups_row(numbers, (GroupKey){{rank->rank}}) = rank->rank;
    return numbers;
}

static void count_absent_ranks(Spread *spread, const GPtrArray *numbers, const Groups *parts)
{
    spread->mean_ns = spread->total_ns / MAX(spread->ranks, numbers->len);
    for (unsigned i = 0; spread->ranks < numbers->len && i < numbers->len; i++) {
        int32_t rank = *(int32_t *)numbers->pdata[i];
        if (!groups_find(parts, (GroupKey){{spread->function_id, rank}})) {
            spread->least_ns = 0;
            spread->least_rank = rank;
            return;
        }
    }
}

static int most_uneven_first(const void *left, const void *right)
{
    const Spread *a = *(Spread *const *)left, *b = *(Spread *const *)right;
    int64_t a_ns = a->most_ns - a->mean_ns, b_ns = b->most_ns - b->mean_ns;
    if (a_ns == b_ns)
        return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
    return a_ns < b_ns ? 1 : -1;
}

Groups *spreads_new(const Selection *selection, GError **error)
{
    const Result *result = selection->result;
    g_autofree const StoreRank **ranks = ranks_by_process(result);
    g_autofree uint32_t *entries = mpi_entries(result);
    g_autoptr(Groups) parts = groups_new(sizeof(Part));
    if (!selection_visit_cpu_time(selection, add, &(Sums){result, ranks, entries, parts}, error))
        return NULL;

    Groups *spreads = groups_new(sizeof(Spread));
    for (unsigned i = 0; i < parts->rows->len; i++) {
        const Part *part = parts->rows->pdata[i];
        add_part(groups_row(spreads, (GroupKey){{part->function_id}}), part);
    }
    g_autoptr(Groups) numbers = list_ranks(selection);
    for (unsigned i = 0; i < spreads->rows->len; i++)
        count_absent_ranks(spreads->rows->pdata[i], numbers->rows, parts);
    g_ptr_array_sort(spreads->rows, most_uneven_first);
    return spreads;
}
