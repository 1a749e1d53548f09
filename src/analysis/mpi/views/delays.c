#include "analysis/mpi/caveats.h"
#include "analysis/mpi/lateness.h"
#include "analysis/mpi/library.h"
#include "analysis/waits/wait_cells.h"
#include "store/mpi_reader.h"

static const Column columns[] = {
    {"wait_ns", COLUMN_TIME, "Others waited", false},
    {"wait_share", COLUMN_SHARE, "Share", false},
    {"rank", COLUMN_ID, "For rank", false},
    {"node", COLUMN_TEXT, "Node", true},
    {"function", COLUMN_FUNCTION, "While it was in", false},
    {"file", COLUMN_PATH, "Line", false},
    {"line", COLUMN_LINE, NULL, false},
    {"call", COLUMN_TEXT, "Itself in MPI", false},
    {0},
};

static bool fill(const Query *query, Table *table, GError **error)
{
    const Selection *selection = query->selection;
    const Result *result = selection->result;
    mpi_warn_of_waits(selection, table->warnings);
    g_autoptr(GArray) waits = lateness_select(selection, FILTER_THE_LATE, error);
    if (!waits)
        return false;
    int64_t all_ns = 0;
    for (unsigned i = 0; i < waits->len; i++)
        all_ns += g_array_index(waits, StoreMpiWaitTotal, i).wait_ns;
    g_autoptr(Groups) delays = lateness_delays(result, waits, DELAYS_BY_RANK);
    for (unsigned i = 0; i < delays->rows->len; i++) {
        const Delay *delay = delays->rows->pdata[i];
        const StoreRank *rank = result_rank_at(result, delay->late_site_id);
        char *call = delay->entry_id ? mpi_entry_name(result, delay->entry_id) : NULL;
        TABLE_ADD(table, {.integer = delay->wait_ns}, {.real = share_of(delay->wait_ns, all_ns)},
                  {.integer = rank->rank}, {.text = result->nodes[rank->node_id].name},
                  FRAME_CELLS(result, delay->frame), {.text = table_keep(table, call)});
    }
    if (selection->has_range)
        messages_add(table->warnings, "The waits are those of the range, but they are shared out "
                                      "among functions as in the whole run.");
    if (selection->matched[FILTER_FUNCTION] || selection->matched[FILTER_MODULE])
        messages_add(table->notes, "--function and --module choose the MPI calls that came late, "
                                   "not what their ranks did before.");
    return true;
}

const View view_mpi_delays = {
    .name = "mpi-delays",
    .purpose = "the ranks and lines that hold the others up (-a mpi)",
    .columns = columns,
    .basis = BASIS_MPI,
    .fill = fill,
};
