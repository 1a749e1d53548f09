/* MPI calls by the line that makes them: for each rank, over all ranks, and by size. */
#include "analysis/mpi/caveats.h"
#include "analysis/mpi/traffic.h"
#include "analysis/waits/wait_cells.h"
#include "store/mpi_reader.h"

#define NOTABLE_SETUP_SHARE 0.01

#define CALL_COLUMNS                                                                               \
    {"call", COLUMN_TEXT, "Call", false}, {"function", COLUMN_FUNCTION, "Caller", false},          \
        {"file", COLUMN_PATH, "Line", false},                                                      \
    {                                                                                              \
        "line", COLUMN_LINE, NULL, false                                                           \
    }

#define CALL_CELLS(result, site_id, frame)                                                         \
    {.text = (result)->mpi_sites[site_id].call}, FRAME_CELLS(result, frame)

#define SUM_COLUMNS                                                                                \
    {"total_ns", COLUMN_TIME, "Time", false}, {"total_share", COLUMN_SHARE, "Share", true},        \
        {"calls", COLUMN_COUNT, "Calls", false}, {"longest_ns", COLUMN_TIME, "Longest", true},     \
        {"bytes", COLUMN_BYTES, "Bytes", false}, {"mean_bytes", COLUMN_BYTES, "Size", true},       \
        {"sent_bytes", COLUMN_BYTES, NULL, false}, {"received_bytes", COLUMN_BYTES, NULL, false},  \
    {                                                                                              \
        "unfinished", COLUMN_COUNT, NULL, false                                                    \
    }

#define SUM_CELLS(sum, all_ns)                                                                     \
    {.integer = (sum)->total_ns}, {.real = share_of((sum)->total_ns, all_ns)},                     \
        {.integer = (sum)->calls}, {.integer = (sum)->longest_ns},                                 \
        {.integer = call_sum_bytes(sum)}, {.integer = call_sum_mean_bytes(sum)},                   \
        {.integer = (sum)->sent_bytes}, {.integer = (sum)->received_bytes},                        \
    {                                                                                              \
        .integer = (sum)->unfinished                                                               \
    }

static Traffic *gather(const Selection *selection, Table *table, GError **error)
{
    if (traffic_needs_steps(selection, false))
        mpi_warn_of_trace(selection, table->warnings);
    return traffic_new(selection, false, error);
}

/* Returns the time of them all. */
static int64_t sum_up(const Result *result, const GPtrArray *places, Table *table)
{
    CallSum all = {0};
    int64_t setup_ns = 0;
    for (unsigned i = 0; i < places->len; i++) {
        const CallPlace *place = places->pdata[i];
        call_sum_add(&all, &place->sum);
        if (result->mpi_sites[place->site_id].kind == STORE_MPI_SETUP)
            setup_ns += place->sum.total_ns;
    }
    if (all.unfinished > 0)
        messages_add(table->notes,
                     "Calls that never returned (%s) have their time so far, but are not counted.",
                     units_count(all.unfinished).text);
    if (share_of(setup_ns, all.total_ns) >= NOTABLE_SETUP_SHARE)
        messages_add(table->notes, "The summary and the efficiencies leave out MPI_Init and "
                                   "MPI_Finalize.");
    return all.total_ns;
}

static bool fill_calls(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(Traffic) traffic = gather(query->selection, table, error);
    if (!traffic)
        return false;
    g_autoptr(Groups) places = traffic_by_rank_and_place(result, traffic);
    int64_t all_ns = sum_up(result, places->rows, table);
    for (unsigned i = 0; i < places->rows->len; i++) {
        const CallPlace *place = places->rows->pdata[i];
        uint32_t frame = site_frame(result, place->site_id);
        TABLE_ADD(table, {.integer = result_rank_at(result, place->site_id)->rank},
                  CALL_CELLS(result, place->site_id, frame), SUM_CELLS(&place->sum, all_ns));
    }
    table_sort(table, "total_ns", "calls");
    if (result->rank_count > 2)
        messages_add(table->notes, "--view mpi-sites sums these over the ranks.");
    return true;
}

const View view_mpi_calls = {
    .name = "mpi-calls",
    .purpose = "each rank's MPI calls by call site, with their bytes (-a mpi)",
    .columns = (const Column[]){{"rank", COLUMN_ID, "Rank", false}, CALL_COLUMNS, SUM_COLUMNS, {0}},
    .basis = BASIS_MPI,
    .fill = fill_calls,
};

static bool fill_sites(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(Traffic) traffic = gather(query->selection, table, error);
    if (!traffic)
        return false;
    g_autoptr(Groups) places = traffic_by_place(result, traffic);
    int64_t all_ns = sum_up(result, places->rows, table);
    for (unsigned i = 0; i < places->rows->len; i++) {
        const CallPlace *place = places->rows->pdata[i];
        uint32_t frame = site_frame(result, place->site_id);
        TABLE_ADD(table, CALL_CELLS(result, place->site_id, frame), SUM_CELLS(&place->sum, all_ns),
                  {.integer = place->ranks}, {.integer = place->least_ns},
                  {.integer = place->most_ns},
                  {.integer = result_rank_at(result, place->site_id)->rank},
                  stack_cell(query, table, result->mpi_sites[place->site_id].stack_id));
    }
    return true;
}

const View view_mpi_sites = {
    .name = "mpi-sites",
    .purpose = "the same, summed over the ranks (-a mpi)",
    .columns = (const Column[]){CALL_COLUMNS,
                                SUM_COLUMNS,
                                {"ranks", COLUMN_COUNT, "Ranks", true},
                                {"least_ns", COLUMN_TIME, "Least", true},
                                {"most_ns", COLUMN_TIME, "Most", true},
                                {"most_rank", COLUMN_ID, "At rank", true},
                                {"stack", COLUMN_TEXT, NULL, false},
                                {0}},
    .basis = BASIS_MPI,
    .fill = fill_sites,
};

static bool fill_sizes(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(Traffic) traffic = gather(query->selection, table, error);
    if (!traffic)
        return false;
    g_autoptr(Groups) sums = groups_new(sizeof(StoreMpiSize));
    for (unsigned i = 0; i < traffic->sizes->rows->len; i++) {
        const StoreMpiSize *size = traffic->sizes->rows->pdata[i];
        GroupKey key = site_key(result, size->site_id);
        key.words[3] = size->from_bytes;
        StoreMpiSize *sum = groups_row(sums, key);
        *sum = (StoreMpiSize){size->site_id, size->from_bytes, sum->messages + size->messages,
                              sum->bytes + size->bytes};
    }
    for (unsigned i = 0; i < sums->rows->len; i++) {
        const StoreMpiSize *sum = sums->rows->pdata[i];
        uint32_t frame = site_frame(result, sum->site_id);
        TABLE_ADD(table, CALL_CELLS(result, sum->site_id, frame), {.integer = sum->from_bytes},
                  {.integer = MAX(2 * sum->from_bytes, 1)}, {.integer = sum->messages},
                  {.integer = sum->bytes});
    }
    table_sort(table, "messages", "bytes");
    return true;
}

const View view_mpi_sizes = {
    .name = "mpi-sizes",
    .purpose = "how many messages of each size a call site moves (-a mpi)",
    .columns = (const Column[]){CALL_COLUMNS,
                                {"from_bytes", COLUMN_BYTES, "From", false},
                                {"to_bytes", COLUMN_BYTES, "Below", false},
                                {"messages", COLUMN_COUNT, "Messages", false},
                                {"bytes", COLUMN_BYTES, "Bytes", false},
                                {0}},
    .basis = BASIS_MPI,
    .fill = fill_sizes,
};
