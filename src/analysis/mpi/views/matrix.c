#include <math.h>

#include "analysis/mpi/caveats.h"
#include "analysis/mpi/traffic.h"
#include "analysis/view.h"

#define MOST_CELLS 32

static const Column columns[] = {
    {"from", COLUMN_ID, "From", .marks_unknown = true},
    {"to", COLUMN_ID, "To", .marks_unknown = true},
    {"messages", COLUMN_COUNT, "Messages", false},
    {"bytes", COLUMN_BYTES, "Bytes", false},
    {"mean_bytes", COLUMN_BYTES, "Size", false},
    {"one_sided_messages", COLUMN_COUNT, NULL, false},
    {"one_sided_bytes", COLUMN_BYTES, NULL, false},
    {0},
};

static void draw(const GPtrArray *flows, Table *table)
{
    int64_t last = 0, most_bytes = 0, bytes[MOST_CELLS][MOST_CELLS] = {0};
    for (unsigned i = 0; i < flows->len; i++)
        last = MAX(last, MAX(((Flow *)flows->pdata[i])->from, ((Flow *)flows->pdata[i])->to));
    int64_t step = last / MOST_CELLS + 1;
    for (unsigned i = 0; i < flows->len; i++) {
        const Flow *flow = flows->pdata[i];
        if (flow->from < 0 || flow->to < 0)
            continue;
        bytes[flow->from / step][flow->to / step] += flow->bytes;
        most_bytes = MAX(most_bytes, bytes[flow->from / step][flow->to / step]);
    }
    if (last < 2 || most_bytes == 0)
        return;
    messages_add(table->details, "%s", "");
    g_autofree char *ranks = step > 1 ? g_strdup_printf("%d ranks", (int)step) : g_strdup("rank");
    messages_add(table->details, "Bytes from each row's %s to each column's; 9 is %s", ranks,
                 units_bytes(most_bytes).text);
    for (int64_t row = 0; row <= last / step; row++) {
        GString *line = g_string_new(NULL);
        g_string_printf(line, " %6" G_GINT64_FORMAT " ", row * step);
        for (int64_t column = 0; column <= last / step; column++)
            g_string_append_printf(
                line, " %c", ".123456789"[(int)ceil(9 * share_of(bytes[row][column], most_bytes))]);
        g_ptr_array_add(table->details, g_string_free(line, false));
    }
}

static bool fill(const Query *query, Table *table, GError **error)
{
    if (traffic_needs_steps(query->selection, true))
        mpi_warn_of_trace(query->selection, table->warnings);
    g_autoptr(Traffic) traffic = traffic_new(query->selection, true, error);
    if (!traffic)
        return false;
    const GPtrArray *flows = traffic->flows->rows;
    int64_t one_sided = 0;
    for (unsigned i = 0; i < flows->len; i++) {
        const Flow *flow = flows->pdata[i];
        one_sided += flow->one_sided_messages;
        TABLE_ADD(table, {.integer = flow->from}, {.integer = flow->to},
                  {.integer = flow->messages}, {.integer = flow->bytes},
                  {.integer = flow->bytes / MAX(flow->messages, 1)},
                  {.integer = flow->one_sided_messages}, {.integer = flow->one_sided_bytes});
    }
    table_sort(table, "bytes", "messages");
    if (query->brief)
        draw(flows, table);
    if (one_sided > 0)
        messages_add(table->notes, "%s of the messages are one-sided.",
                     units_count(one_sided).text);
    messages_add(table->notes, "Collectives are left out; --view mpi-sites has their bytes.");
    return true;
}

const View view_mpi_matrix = {
    .name = "mpi-matrix",
    .purpose = "messages and bytes from each rank to each other (-a mpi)",
    .columns = columns,
    .basis = BASIS_MPI,
    .fill = fill,
};
