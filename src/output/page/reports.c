/* The views of `dwell report`, for the whole run. So a view that the viewer has no panel for still
 * shows there, as a plain table. */
#include "analysis/view.h"
#include "output/page/bundle.h"
#include "output/page/parts.h"

#define MOST_ROWS 5000

static const char *type_name(ColumnType type)
{
    switch (type) {
    case COLUMN_ID:
    case COLUMN_LINE:
        return "id";
    case COLUMN_COUNT:
    case COLUMN_EVENTS:
        return "count";
    case COLUMN_TIME:
        return "time";
    case COLUMN_BYTES:
        return "bytes";
    case COLUMN_FLAG:
        return "flag";
    case COLUMN_DEPTH:
        return "depth";
    case COLUMN_SHARE:
    case COLUMN_BAR:
    case COLUMN_MARGIN:
        return "share";
    case COLUMN_RATIO:
        return "ratio";
    case COLUMN_NUMBER:
        return "number";
    default:
        return "text";
    }
}

/* A column without a heading shows only for the chosen row. */
static json_t *columns_of(const Table *table)
{
    json_t *columns = json_array();
    for (const Column *column = table->columns; column->name; column++)
        json_array_append_new(columns, json_pack("{ss ss ss?}", "name", column->name, "type",
                                                 type_name(column->type), "heading",
                                                 column->optional ? NULL : column->heading));
    return columns;
}

static json_t *rows_of(const Table *table)
{
    json_t *rows = json_array();
    for (unsigned row = 0; row < table->rows->len; row++) {
        json_t *cells = json_object();
        for (unsigned i = 0; i < table->column_count; i++) {
            const Column *column = &table->columns[i];
            Cell cell = table_row(table, row)[i];
            json_object_set_new(cells, column->name,
                                column_holds_text(column) ? page_text(cell.text)
                                                          : json_of_cell(column, cell));
        }
        json_array_append_new(rows, cells);
    }
    return rows;
}

static json_t *report_of(const Page *page, const View *view, GError **error)
{
    Query query = {page->whole_run, MOST_ROWS};
    g_autoptr(Table) table = view_run(view, &query, error);
    if (!table)
        return NULL;
    return json_pack("{ss so so so so}", "purpose", view->purpose, "columns", columns_of(table),
                     "rows", rows_of(table), "warnings", page_messages(table->warnings), "notes",
                     page_messages(table->notes));
}

bool page_add_reports(Page *page, GError **error)
{
    json_t *reports = json_object();
    page_put(page, "reports", reports);
    for (const View *const *view = views; *view; view++) {
        if ((*view)->needs_function || g_strv_contains(page_redone_views, (*view)->name))
            continue;
        json_t *report = report_of(page, *view, error);
        if (!report)
            return false;
        json_object_set_new(reports, (*view)->name, report);
    }
    return true;
}
