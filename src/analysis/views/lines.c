#include "analysis/code/atlas.h"
#include "analysis/languages.h"
#include "analysis/source.h"
#include "analysis/system/kernel_time.h"
#include "analysis/tally.h"
#include "analysis/view.h"
#include "store/timeless.h"

#define NOTABLE_SHARE 0.05

static const Column columns[] = {
    {"file", COLUMN_PATH, "Line", false},
    {"line", COLUMN_LINE, NULL, false},
    {"function", COLUMN_FUNCTION, "Function", true},
    {"module", COLUMN_TEXT, NULL, false},
    {"self_ns", COLUMN_TIME, "Self", false},
    {"self_share", COLUMN_SHARE, "Share", false},
    {"total_ns", COLUMN_TIME, "Total", true},
    {"samples", COLUMN_COUNT, NULL, false},
    {"source", COLUMN_TEXT, "Source", false},
    {0},
};

static int by_file(const void *left, const void *right)
{
    const LineTally *a = left, *b = right;
    return (a->place.file_id > b->place.file_id) - (a->place.file_id < b->place.file_id);
}

static int64_t lineless_generated(const Selection *selection)
{
    const Result *result = selection->result;
    int64_t amount = 0;
    for (uint32_t id = 1; id < result->stack_count; id++) {
        ResultFrame frame = result->frames[result_leaf_frame(result, id)];
        if (frame.line == 0 &&
            store_module_is_generated(result_module_of(result, frame.function_id)))
            amount += selection->by_stack[id].amount;
    }
    return amount;
}

static void warn_of_gaps(const Query *query, const GArray *lines, Table *table)
{
    const Selection *selection = query->selection;
    int64_t lineless_ns = selection->kept.amount;
    for (unsigned i = 0; i < lines->len; i++)
        lineless_ns -= g_array_index(lines, LineTally, i).tally.self.amount;
    int64_t kernel_ns = 0;
    for (uint32_t id = 1; id < selection->result->stack_count; id++)
        kernel_ns += stack_is_in_kernel(selection->result, id) ? selection->by_stack[id].amount : 0;
    double kernel_share = share_of(kernel_ns, selection->kept.amount);
    if (kernel_share >= NOTABLE_SHARE)
        messages_add(table->warnings,
                     "%s of the %s is in the kernel, which has no lines, and so no row.",
                     units_share(kernel_share).text, measure_facts(selection->measure)->noun);
    int64_t generated_ns = lineless_generated(selection);
    double generated_share = share_of(generated_ns, selection->kept.amount);
    if (generated_share >= NOTABLE_SHARE)
        messages_add(
            table->warnings,
            "%s of the %s is in code made at run time whose runtime told of no lines, and so "
            "has no row; --view functions has it.",
            units_share(generated_share).text, measure_facts(selection->measure)->noun);
    if (share_of(lineless_ns - kernel_ns, selection->kept.amount) >= NOTABLE_SHARE)
        languages_warn(selection->result, "lines", table->warnings);
    double share = share_of(lineless_ns - kernel_ns - generated_ns, selection->kept.amount);
    if (share >= NOTABLE_SHARE)
        messages_add(table->warnings, "%s of the %s has no source line, and so no row. %s",
                     units_share(share).text, measure_facts(selection->measure)->noun,
                     store_run_is_timeless(&selection->result->run)
                         ? "The imported file gives none."
                         : "Compile with -g; --view modules shows what lacks debug data.");
}

/* Returns the line's own weight, if it got a row. */
static int64_t add_row(const Query *query, const LineTally *line, const SourceFile *source,
                       Table *table)
{
    const Result *result = query->selection->result;
    const ResultFunction *function = &result->functions[line->place.function_id];
    Tally tally = line->tally;
    if (!selection_admits_module(query->selection, function->module_id) ||
        (query->brief && tally.self.amount == 0))
        return 0;
    char *text = g_strdup(source_file_line(source, line->place.line));
    TABLE_ADD(table, {.text = result->files[line->place.file_id].path}, line_cell(line->place.line),
              {.text = function->name}, {.text = result->modules[function->module_id].name},
              {.integer = tally.self.amount}, share_cell(query, tally.self.amount),
              {.integer = tally.total.amount}, samples_cell(query, tally.self),
              {.text = table_keep(table, text ? g_strstrip(text) : NULL)});
    return tally.self.amount;
}

/* A tree of one encoding, or one that was copied, has the same to say of every file. */
typedef struct {
    SourceFile *heaviest;
    int64_t amount;
    unsigned files;
} Doubts;

static void doubts_add(Doubts *doubts, SourceFile **source, int64_t amount)
{
    if ((*source)->warnings->len == 0 || (doubts->files++ > 0 && amount <= doubts->amount))
        return;
    g_clear_pointer(&doubts->heaviest, source_file_free);
    doubts->heaviest = g_steal_pointer(source);
    doubts->amount = amount;
}

static void doubts_tell(Doubts *doubts, Table *table)
{
    for (unsigned i = 0; doubts->heaviest && i < doubts->heaviest->warnings->len; i++)
        messages_add(table->warnings, "%s", (const char *)doubts->heaviest->warnings->pdata[i]);
    if (doubts->files > 1)
        messages_add(table->warnings,
                     "The source of %u more %s is in doubt too; --view annotate "
                     "says so for each function.",
                     doubts->files - 1, doubts->files == 2 ? "file" : "files");
    g_clear_pointer(&doubts->heaviest, source_file_free);
}

static void note_missing_source(const Query *query, const char *path, int64_t amount, Table *table)
{
    if (share_of(amount, query->selection->kept.amount) >= NOTABLE_SHARE &&
        (g_path_is_absolute(path) || query->selection->sources.maps))
        messages_add(table->notes, SOURCE_MISSING, path);
}

static bool fill(const Query *query, Table *table, GError **error)
{
    g_autoptr(GArray) lines = tally_lines(query->selection);
    g_array_sort(lines, by_file);
    warn_of_gaps(query, lines, table);

    Doubts doubts = {0};
    const LineTally *all = (const LineTally *)lines->data;
    unsigned next = 0;
    while (next < lines->len) {
        uint32_t file_id = all[next].place.file_id;
        g_autoptr(SourceFile) source = source_file_load(query->selection, file_id, error);
        if (!source)
            break;
        int64_t amount = 0;
        for (; next < lines->len && all[next].place.file_id == file_id; next++)
            amount += add_row(query, &all[next], source, table);
        if (source->lines->len == 0)
            note_missing_source(query, query->selection->result->files[file_id].path, amount,
                                table);
        doubts_add(&doubts, &source, amount);
    }
    doubts_tell(&doubts, table);
    if (table->rows->len > 0 && query->selection->result->routine_count > 1 &&
        code_measure_skids(query->selection))
        messages_add(table->notes, "A sample lands after the slow instruction, perhaps on the next "
                                   "line; --view annotate corrects for that.");
    table_sort(table, "self_ns", "total_ns");
    return next == lines->len;
}

const View view_lines = {
    .name = "lines",
    .purpose = "time on each source line",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
