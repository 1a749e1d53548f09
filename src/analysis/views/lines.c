#include <string.h>

#include "analysis/tally.h"
#include "analysis/view.h"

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

/* The lines of one embedded file. */
typedef struct {
    uint32_t file_id;
    char *text;
    GPtrArray *lines;
} Listing;

static bool listing_load(Listing *listing, const Result *result, uint32_t file_id, GError **error)
{
    listing->file_id = file_id;
    g_clear_pointer(&listing->text, g_free);
    g_ptr_array_set_size(listing->lines, 0);
    if (!result->files[file_id].has_text)
        return true;
    listing->text = result_read_source(result, file_id, error);
    for (char *rest = listing->text; rest;)
        g_ptr_array_add(listing->lines, strsep(&rest, "\n"));
    return listing->text != NULL;
}

static const char *listing_line(const Listing *listing, uint32_t line, Table *table)
{
    if (line > listing->lines->len)
        return NULL;
    return g_string_chunk_insert_const(table->strings, g_strstrip(listing->lines->pdata[line - 1]));
}

static int by_file(const void *left, const void *right)
{
    const LineTally *a = left, *b = right;
    return (a->place.file_id > b->place.file_id) - (a->place.file_id < b->place.file_id);
}

static void warn_of_gaps(const Query *query, const GArray *lines, Table *table)
{
    const Selection *selection = query->selection;
    int64_t lineless_ns = selection->kept.amount;
    const char *changed = NULL;
    for (unsigned i = 0; i < lines->len; i++) {
        const LineTally *line = &g_array_index(lines, LineTally, i);
        const ResultFile *file = &selection->result->files[line->place.file_id];
        lineless_ns -= line->tally.self.amount;
        changed = file->newer_than_code ? file->path : changed;
    }
    double share = share_of(lineless_ns, selection->kept.amount);
    if (share >= NOTABLE_SHARE)
        messages_add(table->warnings,
                     "%s of the %s has no source line, and so no row. Compile with -g; "
                     "--view modules shows what lacks debug data.",
                     units_share(share).text, measure_facts(selection->measure)->noun);
    if (changed)
        messages_add(table->warnings,
                     "%s is newer than the code built from it, so the source shown may not match "
                     "the line numbers. Rebuild, and record again.",
                     changed);
}

static bool fill(const Query *query, Table *table, GError **error)
{
    const Result *result = query->selection->result;
    g_autoptr(GArray) lines = tally_lines(query->selection);
    g_array_sort(lines, by_file);
    warn_of_gaps(query, lines, table);

    g_autoptr(GPtrArray) source_lines = g_ptr_array_new();
    Listing listing = {.lines = source_lines};
    for (unsigned i = 0; i < lines->len; i++) {
        ResultFrame place = g_array_index(lines, LineTally, i).place;
        Tally tally = g_array_index(lines, LineTally, i).tally;
        const ResultFunction *function = &result->functions[place.function_id];
        if (!selection_admits_module(query->selection, function->module_id) ||
            (query->brief && tally.self.amount == 0))
            continue;
        if (place.file_id != listing.file_id &&
            !listing_load(&listing, result, place.file_id, error))
            return false;
        TABLE_ADD(table, {.text = result->files[place.file_id].path}, line_cell(place.line),
                  {.text = function->name}, {.text = result->modules[function->module_id].name},
                  {.integer = tally.self.amount}, share_cell(query, tally.self.amount),
                  {.integer = tally.total.amount}, samples_cell(query, tally.self),
                  {.text = listing_line(&listing, place.line, table)});
    }
    g_free(listing.text);
    table_sort(table, "self_ns", "total_ns");
    return true;
}

const View view_lines = {
    .name = "lines",
    .purpose = "time on each source line",
    .columns = columns,
    .basis = BASIS_MEASURE,
    .fill = fill,
};
