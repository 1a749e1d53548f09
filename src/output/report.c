#include "output/report.h"

#include "output/summary/summary.h"
#include "output/target.h"
#include "store/frame_choice.h"

const TableFormat table_formats[] = {
    {.name = "text", .write = output_table_text, .for_people = true, .holds_warnings = true},
    {.name = "json", .write = output_table_json, .holds_warnings = true},
    {.name = "csv", .write = output_table_csv},
    {0},
};

bool output_report(const char *path, const Filter *filter, const ReportOptions *options,
                   GError **error)
{
    g_autoptr(Result) result = result_open_for_people(path, filter->frames, error);
    g_autoptr(Selection) selection = result ? selection_new(result, filter, error) : NULL;
    if (!selection)
        return false;
    const TableFormat *format = options->format;
    if (format->for_people && options->view == view_find("summary")) {
        output_summary(selection, filter, options->all ? G_MAXUINT : options->top, stdout);
        return output_finish(stdout, "the report", error);
    }
    Query query = {selection, options->top, format->for_people && !options->top && !options->all};
    bool is_drawn = format->for_people && code_text_draws(options->view->name);
    g_autoptr(Table) table =
        view_run(options->view, is_drawn ? &(Query){selection} : &query, error);
    if (!table)
        return false;
    if (!format->holds_warnings)
        output_warn_aside(table->warnings);
    if (is_drawn)
        output_code_text(table, (CodeTextLimits){options->top, options->all}, stdout);
    else
        format->write(table, stdout);
    return output_finish(stdout, "the report", error);
}
