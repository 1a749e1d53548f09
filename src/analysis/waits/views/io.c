/* Input and output by file, and by file and call stack. */
#include "analysis/waits/wait_cells.h"

#define FILE_COLUMNS                                                                               \
    {"file", COLUMN_NAME, "File", false}, {"kind", COLUMN_TEXT, "Kind", true},                     \
        {"read_bytes", COLUMN_BYTES, "Read", false},                                               \
        {"written_bytes", COLUMN_BYTES, "Written", false},                                         \
        {"wait_ns", COLUMN_TIME, "Waited", false}, {"calls", COLUMN_COUNT, "Calls", false},        \
        {"reads", COLUMN_COUNT, NULL, false}, {"writes", COLUMN_COUNT, NULL, false},               \
    {                                                                                              \
        "major_faults", COLUMN_COUNT, "Faults", true                                               \
    }

#define FILE_CELLS(result, table, io)                                                              \
    {.text = table_keep(table, object_display_name(result, (io)->object_id))},                     \
        {.text = (result)->objects[(io)->object_id].kind}, {.integer = (io)->read_bytes},          \
        {.integer = (io)->written_bytes}, {.integer = (io)->wait_ns},                              \
        {.integer = (io)->reads + (io)->writes + (io)->other_calls}, {.integer = (io)->reads},     \
        {.integer = (io)->writes},                                                                 \
    {                                                                                              \
        .integer = (io)->major_faults                                                              \
    }

static const Column file_columns[] = {FILE_COLUMNS, {0}};

static const Column stack_columns[] = {
    FILE_COLUMNS,
    {"function", COLUMN_FUNCTION, "Function", false},
    {"source_file", COLUMN_PATH, "Line", true},
    {"line", COLUMN_LINE, NULL, false},
    {"stack", COLUMN_TEXT, NULL, false},
    {0},
};

typedef struct {
    const Selection *selection;
    uint32_t *aliases; /* by stack, the one that it counts as; NULL to sum by file alone */
    GHashTable *stacks_by_path;
    GTree *sums; /* of StoreIo, each its own key */
} Ledger;

static int by_object_and_stack(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const StoreIo *a = left, *b = right;
    if (a->object_id != b->object_id)
        return a->object_id < b->object_id ? -1 : 1;
    return (a->stack_id > b->stack_id) - (a->stack_id < b->stack_id);
}

/* One line may reach a file along many ways through stdio, which would all look alike. */
static uint32_t alias_of(const Ledger *ledger, uint32_t stack_id)
{
    const Result *result = ledger->selection->result;
    if (!ledger->aliases)
        return 0;
    if (ledger->aliases[stack_id])
        return ledger->aliases[stack_id];
    g_autofree char *names = stack_describe_to_caller(result, stack_id);
    ResultFrame caller = result->frames[caller_frame(result, stack_id)];
    g_autofree char *path = g_strdup_printf("%u %u %s", caller.function_id, caller.line, names);
    if (!g_hash_table_contains(ledger->stacks_by_path, path))
        g_hash_table_insert(ledger->stacks_by_path, g_strdup(path), GUINT_TO_POINTER(stack_id));
    return ledger->aliases[stack_id] =
               GPOINTER_TO_UINT(g_hash_table_lookup(ledger->stacks_by_path, path));
}

static void enter(const StoreIo *row, void *context)
{
    const Ledger *ledger = context;
    if (!selection_admits(ledger->selection, row->thread_id, row->stack_id))
        return;
    StoreIo blank = {.object_id = row->object_id, .stack_id = alias_of(ledger, row->stack_id)};
    StoreIo *sum = g_tree_lookup(ledger->sums, &blank);
    if (!sum) {
        sum = g_memdup2(&blank, sizeof blank);
        g_tree_insert(ledger->sums, sum, sum);
    }
    sum->reads += row->reads;
    sum->read_bytes += row->read_bytes;
    sum->writes += row->writes;
    sum->written_bytes += row->written_bytes;
    sum->other_calls += row->other_calls;
    sum->wait_ns += row->wait_ns;
    sum->major_faults += row->major_faults;
}

static gboolean list_sum(void *sum, G_GNUC_UNUSED void *same, void *list)
{
    g_array_append_vals(list, sum, 1);
    return false;
}

static int heaviest_first(const void *left, const void *right)
{
    const StoreIo *a = left, *b = right;
    int64_t lead = a->wait_ns != b->wait_ns
                       ? a->wait_ns - b->wait_ns
                       : a->read_bytes + a->written_bytes - b->read_bytes - b->written_bytes;
    return (lead < 0) - (lead > 0);
}

/* The StoreIo sums, heaviest first; NULL if the result is damaged. */
static GArray *sum_up(const Selection *selection, bool by_stack, Table *table, GError **error)
{
    const Result *result = selection->result;
    g_autoptr(GArray) list = g_array_new(false, false, sizeof(StoreIo));
    if (!waiting_require_calls(result, "io", table->warnings))
        return g_steal_pointer(&list);
    g_autoptr(GTree) sums = g_tree_new_full(by_object_and_stack, NULL, g_free, NULL);
    g_autoptr(GHashTable) stacks_by_path =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree uint32_t *aliases = by_stack ? g_new0(uint32_t, result->stack_count) : NULL;
    Ledger ledger = {selection, aliases, stacks_by_path, sums};
    if (!selection->has_range)
        for (uint32_t i = 1; i < result->io_total_count; i++)
            enter(&result->io_totals[i], &ledger);
    else if (!result_visit_io(result, selection->from_ns, selection->to_ns, enter, &ledger, error))
        return NULL;
    g_tree_foreach(sums, list_sum, list);
    g_array_sort(list, heaviest_first);
    return g_steal_pointer(&list);
}

static bool fill_files(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(GArray) sums = sum_up(query->selection, false, table, error);
    for (unsigned i = 0; sums && i < sums->len; i++) {
        const StoreIo *sum = &g_array_index(sums, StoreIo, i);
        TABLE_ADD(table, FILE_CELLS(result, table, sum));
    }
    return sums != NULL;
}

static bool fill_stacks(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(GArray) sums = sum_up(query->selection, true, table, error);
    for (unsigned i = 0; sums && i < sums->len; i++) {
        const StoreIo *sum = &g_array_index(sums, StoreIo, i);
        uint32_t frame = caller_frame(result, sum->stack_id);
        TABLE_ADD(table, FILE_CELLS(result, table, sum), FRAME_CELLS(result, frame),
                  {.text = table_keep(table, stack_describe_to_caller(result, sum->stack_id))});
    }
    return sums != NULL;
}

const View view_io = {
    .name = "io",
    .purpose = "bytes, calls and waiting for each file, pipe and socket (-a io)",
    .columns = file_columns,
    .basis = BASIS_WAITS,
    .ignores_region = true,
    .fill = fill_files,
};

const View view_io_stacks = {
    .name = "io-stacks",
    .purpose = "the same, by file and call stack (-a io)",
    .columns = stack_columns,
    .basis = BASIS_WAITS,
    .ignores_region = true,
    .fill = fill_stacks,
};
