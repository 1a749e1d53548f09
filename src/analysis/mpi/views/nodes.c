#include "analysis/view.h"
#include "store/mpi_reader.h"

static const Column columns[] = {
    {"node", COLUMN_TEXT, "Node", false},
    {"ranks", COLUMN_COUNT, "Ranks", false},
    {"cpus", COLUMN_COUNT, "CPUs", false},
    {"cpu_use", COLUMN_SHARE, "Busy", false},
    {"peak_bytes", COLUMN_BYTES, "Memory", false},
    {"memory_bytes", COLUMN_BYTES, "Of", true},
    {"received_bytes", COLUMN_BYTES, "Received", false},
    {"sent_bytes", COLUMN_BYTES, "Sent", false},
    {"start_ns", COLUMN_TIME, NULL, false},
    {"end_ns", COLUMN_TIME, "Until", true},
    {"finished", COLUMN_FLAG, NULL, false},
    {"clock_ahead_ns", COLUMN_TIME, "Clock ahead", true},
    {"clock_faster_ppb", COLUMN_COUNT, NULL, false},
    {"clock_error_ns", COLUMN_TIME, "Within", true},
    {"clock_source", COLUMN_TEXT, "Aligned by", true},
    {0},
};

static const char *const clock_sources[STORE_CLOCK_SOURCES] = {
    [STORE_CLOCK_OWN] = "own",
    [STORE_CLOCK_FRONT_END] = "front end",
    [STORE_CLOCK_MESSAGES] = "messages",
    [STORE_CLOCK_CALENDAR] = "time of day",
};

typedef struct {
    int64_t ranks;
    int64_t elapsed_ns, busy_ns, peak_bytes, received_bytes, sent_bytes;
} NodeSum;

typedef struct {
    const Selection *selection;
    NodeSum *by_node;
} Sums;

static void add_load(const StoreNodeLoad *load, void *context)
{
    const Selection *selection = ((Sums *)context)->selection;
    NodeSum *sum = &((Sums *)context)->by_node[load->node_id];
    int64_t start_ns = load->start_ns, end_ns = load->end_ns;
    sum->elapsed_ns += selection_clip(selection, start_ns, end_ns, end_ns - start_ns);
    sum->busy_ns += selection_clip(selection, start_ns, end_ns, load->busy_ns);
    sum->received_bytes += selection_clip(selection, start_ns, end_ns, load->received_bytes);
    sum->sent_bytes += selection_clip(selection, start_ns, end_ns, load->sent_bytes);
    sum->peak_bytes = MAX(sum->peak_bytes, load->used_bytes);
}

static void add_row(Table *table, const StoreNode *node, const NodeSum *sum, const StoreNode *least)
{
    bool was_read = sum->elapsed_ns > 0;
    double use = share_of(sum->busy_ns, sum->elapsed_ns) / (double)node->cpus;
    TABLE_ADD(table, {.text = node->name}, {.integer = sum->ranks}, {.integer = node->cpus},
              {.real = use > 1 ? 1 : use}, {.integer = was_read ? sum->peak_bytes : STORE_UNKNOWN},
              {.integer = node->memory_bytes},
              {.integer = was_read ? sum->received_bytes : STORE_UNKNOWN},
              {.integer = was_read ? sum->sent_bytes : STORE_UNKNOWN}, {.integer = node->start_ns},
              {.integer = node->end_ns}, {.integer = node->is_finished},
              {.integer = node->clock_offset_ns - least->clock_offset_ns},
              {.integer = node->clock_drift_ppb - least->clock_drift_ppb},
              {.integer = node->clock_error_ns}, {.text = clock_sources[node->clock_source]});
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    g_autofree NodeSum *by_node = g_new0(NodeSum, result->node_count);
    if (!result_visit_node_loads(result, selection->from_ns, selection->to_ns, add_load,
                                 &(Sums){selection, by_node}, error))
        return false;
    for (uint32_t i = 1; i < result->rank_count; i++)
        by_node[result->ranks[i].node_id].ranks +=
            selection_admits_process(selection, result->ranks[i].process_id);
    StoreNode least = result->nodes[1];
    for (uint32_t id = 2; id < result->node_count; id++) {
        least.clock_offset_ns = MIN(least.clock_offset_ns, result->nodes[id].clock_offset_ns);
        least.clock_drift_ppb = MIN(least.clock_drift_ppb, result->nodes[id].clock_drift_ppb);
    }
    for (uint32_t id = 1; id < result->node_count; id++)
        if (by_node[id].ranks > 0 || !selection->matched[FILTER_PROCESS])
            add_row(table, &result->nodes[id], &by_node[id], &least);
    messages_add(table->notes,
                 "Use is the whole node's, other programs' too. Traffic that bypasses "
                 "the kernel, as RDMA does, is not seen.");
    return true;
}

const View view_mpi_nodes = {
    .name = "mpi-nodes",
    .purpose = "each node's CPU, memory and network use, and its clock (-a mpi)",
    .columns = columns,
    .basis = BASIS_MPI,
    .fill = fill,
};
