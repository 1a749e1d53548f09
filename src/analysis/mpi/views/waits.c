#include <math.h>

#include "analysis/mpi/caveats.h"
#include "analysis/mpi/lateness.h"
#include "analysis/mpi/ranks.h"
#include "analysis/mpi/traffic.h"
#include "analysis/waits/wait_cells.h"

static const Column columns[] = {
    {"pattern", COLUMN_TEXT, "Pattern", false},
    {"wait_ns", COLUMN_TIME, "Waited", false},
    {"waits", COLUMN_COUNT, "Waits", true},
    {"longest_ns", COLUMN_TIME, "Longest", true},
    {"rank", COLUMN_ID, "Rank", false},
    {"caused_by", COLUMN_ID, "For", .marks_unknown = true},
    {"call", COLUMN_TEXT, "Call", true},
    {"function", COLUMN_FUNCTION, "Waits in", false},
    {"file", COLUMN_PATH, "Line", true},
    {"line", COLUMN_LINE, NULL, false},
    {"late_call", COLUMN_TEXT, NULL, false},
    {"late_function", COLUMN_FUNCTION, NULL, false},
    {"late_file", COLUMN_PATH, NULL, false},
    {"late_line", COLUMN_LINE, NULL, false},
    {"doing", COLUMN_FUNCTION, "Late rank was in", false},
    {"doing_file", COLUMN_PATH, "Line", false},
    {"doing_line", COLUMN_LINE, NULL, false},
    {"doing_share", COLUMN_SHARE, NULL, false},
    {0},
};

typedef struct {
    StoreMpiWaitTotal total; /* its sites are those of the heaviest part */
    int64_t heaviest_ns;
} WaitRow;

static Groups *group_by_lines(const Result *result, const GArray *waits)
{
    /* A number for each site's call and line, to make the key short. */
    g_autoptr(Groups) places = groups_new(1);
    g_autofree void **place_of = g_new0(void *, result->mpi_site_count);
    Groups *rows = groups_new(sizeof(WaitRow));
    for (unsigned i = 0; i < waits->len; i++) {
        const StoreMpiWaitTotal *part = &g_array_index(waits, StoreMpiWaitTotal, i);
        GroupKey key = {{part->pattern}};
        for (int side = 0; side < 2; side++) {
            uint32_t id = side ? part->late_site_id : part->site_id;
            place_of[id] = place_of[id] ?: groups_row(places, site_key(result, id));
            key.words[1 + side] = (uintptr_t)place_of[id];
            key.words[3 + side] = rank_number(result_rank_at(result, id));
        }
        WaitRow *row = groups_row(rows, key);
        StoreMpiWaitTotal sum = part->wait_ns >= row->heaviest_ns ? *part : row->total;
        sum.waits = row->total.waits + part->waits;
        sum.wait_ns = row->total.wait_ns + part->wait_ns;
        sum.longest_ns = MAX(row->total.longest_ns, part->longest_ns);
        *row = (WaitRow){sum, MAX(row->heaviest_ns, part->wait_ns)};
    }
    return rows;
}

/* What a rank did most before one of its late calls, and all that it did. */
typedef struct {
    const Delay *most;
    int64_t all_ns;
} Doing;

static void add_row(Table *table, const Result *result, const StoreMpiWaitTotal *total,
                    const Doing *doing)
{
    uint32_t frame = site_frame(result, total->site_id);
    uint32_t late_frame = site_frame(result, total->late_site_id);
    const ResultFrame *place = &result->frames[doing->most ? doing->most->frame : 0];
    TABLE_ADD(table, {.text = pattern_names[total->pattern]}, {.integer = total->wait_ns},
              {.integer = total->waits}, {.integer = total->longest_ns},
              {.integer = result_rank_at(result, total->site_id)->rank},
              {.integer = rank_number(result_rank_at(result, total->late_site_id))},
              {.text = result->mpi_sites[total->site_id].call}, FRAME_CELLS(result, frame),
              {.text = result->mpi_sites[total->late_site_id].call},
              FRAME_CELLS(result, late_frame),
              {.text = doing->most ? table_keep(table, delay_describe(result, doing->most)) : NULL},
              {.text = result->files[place->file_id].path}, line_cell(place->line),
              {.real = doing->most ? share_of(doing->most->wait_ns, doing->all_ns) : NAN});
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    mpi_warn_of_waits(query->selection, table->warnings);
    g_autoptr(GArray) waits = lateness_select(query->selection, FILTER_THE_WAITING, error);
    if (!waits)
        return false;
    g_autoptr(Groups) delays = lateness_delays(result, waits, DELAYS_BY_LATE_SITE);
    g_autofree Doing *doings = g_new0(Doing, result->mpi_site_count);
    for (unsigned i = 0; i < delays->rows->len; i++) {
        const Delay *delay = delays->rows->pdata[i];
        Doing *doing = &doings[delay->late_site_id];
        *doing = (Doing){doing->most ?: delay, doing->all_ns + delay->wait_ns};
    }
    g_autoptr(Groups) rows = group_by_lines(result, waits);
    int64_t folded_ns = 0;
    for (unsigned i = 0; i < rows->rows->len; i++) {
        const StoreMpiWaitTotal *total = &((WaitRow *)rows->rows->pdata[i])->total;
        add_row(table, result, total, &doings[total->late_site_id]);
        folded_ns += total->late_site_id ? 0 : total->wait_ns;
    }
    table_sort(table, "wait_ns", "waits");
    if (query->selection->has_range && rows->rows->len > 0)
        messages_add(table->notes, "What the late rank was in is that of the whole run.");
    if (folded_ns > 0)
        messages_add(table->warnings,
                     "%s of the waiting, in many small parts, is summed in rows that name no late "
                     "rank. --view mpi-delays names them all.",
                     units_time(folded_ns).text);
    else if (rows->rows->len > 0)
        messages_add(table->notes, "--view mpi-delays sums these by the late rank.");
    return true;
}

const View view_mpi_waits = {
    .name = "mpi-waits",
    .purpose = "which rank waits for which, and what that one was doing (-a mpi)",
    .columns = columns,
    .basis = BASIS_MPI,
    .fill = fill,
};
