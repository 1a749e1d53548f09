#include "analysis/mpi/spread.h"
#include "analysis/view.h"

#define FEW_SAMPLES_A_RANK 30

static const Column columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"module", COLUMN_TEXT, NULL, false},
    {"excess_ns", COLUMN_TIME, "Excess", false},
    {"mean_ns", COLUMN_TIME, "Mean", false},
    {"most_ns", COLUMN_TIME, "Most", false},
    {"most_rank", COLUMN_ID, "At rank", false},
    {"least_ns", COLUMN_TIME, "Least", false},
    {"least_rank", COLUMN_ID, "At rank", true},
    {"balance", COLUMN_SHARE, "Balance", true},
    {"ranks", COLUMN_COUNT, "Ranks", true},
    {"self_ns", COLUMN_TIME, NULL, false},
    {"samples", COLUMN_COUNT, NULL, false},
    {"is_mpi", COLUMN_FLAG, NULL, false},
    {0},
};

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(Groups) spreads = spreads_new(query->selection, error);
    if (!spreads)
        return false;
    const Spread *first_sampled = NULL;
    for (unsigned i = 0; i < spreads->rows->len; i++) {
        const Spread *spread = spreads->rows->pdata[i];
        TABLE_ADD(table, {.text = result->functions[spread->function_id].name},
                  {.text = result_module_of(result, spread->function_id)->name},
                  {.integer = spread->most_ns - spread->mean_ns}, {.integer = spread->mean_ns},
                  {.integer = spread->most_ns}, {.integer = spread->most_rank},
                  {.integer = spread->least_ns}, {.integer = spread->least_rank},
                  {.real = share_of(spread->mean_ns, spread->most_ns)}, {.integer = spread->ranks},
                  {.integer = spread->total_ns}, {.integer = spread->samples},
                  {.integer = spread->is_mpi});
        if (!first_sampled && spread->samples > 0)
            first_sampled = spread;
    }
    if (first_sampled && first_sampled->samples < FEW_SAMPLES_A_RANK * first_sampled->ranks)
        messages_add(table->warnings,
                     "Even the first function has under %d samples a rank, so much of this "
                     "spread is chance. Raise -F, or record for longer.",
                     FEW_SAMPLES_A_RANK);
    messages_add(table->notes, "Times are own CPU time in a rank; an MPI function has all that it "
                               "calls. Excess is the most, less the mean.");
    return true;
}

const View view_mpi_balance = {
    .name = "mpi-balance",
    .purpose = "each function's spread over the ranks (-a mpi)",
    .columns = columns,
    .basis = BASIS_MPI,
    .fill = fill,
};
