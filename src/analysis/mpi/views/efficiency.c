#include "analysis/mpi/efficiency.h"
#include "analysis/mpi/caveats.h"
#include "analysis/view.h"

static const Column columns[] = {
    {"ranks", COLUMN_COUNT, "Ranks", false},
    {"nodes", COLUMN_COUNT, "Nodes", true},
    {"start_ns", COLUMN_TIME, "Start", true},
    {"elapsed_ns", COLUMN_TIME, "Elapsed", false},
    {"parallel_efficiency", COLUMN_SHARE, "Parallel", false},
    {"load_balance", COLUMN_SHARE, "Balance", false},
    {"communication_efficiency", COLUMN_SHARE, "Communication", false},
    {"mean_compute_ns", COLUMN_TIME, "Mean compute", false},
    {"most_compute_ns", COLUMN_TIME, "Most", false},
    {"most_rank", COLUMN_ID, "At rank", false},
    {"mpi_ns", COLUMN_TIME, NULL, false},
    {"library", COLUMN_TEXT, "Library", true},
    {0},
};

static bool fill(const Query *query, Table *table, GError **error)
{
    mpi_warn_of_filters(query->selection, table->warnings);
    g_autoptr(GArray) times = rank_times(query->selection, error);
    if (!times)
        return false;
    g_autoptr(GArray) worlds = efficiencies_of(query->selection->result, times);
    for (unsigned i = 0; i < worlds->len; i++) {
        const Efficiency *job = &g_array_index(worlds, Efficiency, i);
        const StoreRank *busiest = job->busiest.rank;
        TABLE_ADD(table, {.integer = job->ranks}, {.integer = job->nodes},
                  {.integer = job->start_ns}, {.integer = job->elapsed_ns}, {.real = job->parallel},
                  {.real = job->load_balance}, {.real = job->communication},
                  {.integer = job->mean_compute_ns}, {.integer = rank_compute_ns(&job->busiest)},
                  {.integer = busiest->rank}, {.integer = job->mpi_ns}, {.text = busiest->library});
        if (job->cut_ranks > 0)
            messages_add(table->warnings,
                         "The efficiencies leave out the ranks whose recording stopped early (%s).",
                         units_count(job->cut_ranks).text);
    }
    messages_add(
        table->notes,
        "Compute is the time outside MPI. Balance is its mean over its most, communication "
        "is its most over the elapsed time, and parallel efficiency is their product.");
    return true;
}

const View view_mpi_efficiency = {
    .name = "mpi-efficiency",
    .purpose = "load balance, communication efficiency and parallel efficiency (-a mpi)",
    .columns = columns,
    .basis = BASIS_MPI,
    .fill = fill,
};
