#include "output/diff/write.h"

#include <unistd.h>

#include "output/diff/graph.h"
#include "output/diff/screen.h"
#include "output/target.h"

const DiffView diff_views[] = {
    {"functions", BY_FUNCTION, diff_table_of_functions},
    {"stacks", BY_STACK, diff_table_of_stacks},
    {"regions", BY_FUNCTION, diff_table_of_regions},
    {"summary", BY_FUNCTION, diff_table_of_whole},
    {0},
};

static Target *open_target(const Diff *diff, const char *path, GError **error)
{
    g_autofree const char **results = g_new0(const char *, diff->runs->count + 1);
    for (unsigned i = 0; i < diff->runs->count; i++)
        results[i] = diff->runs->list[i].result->path;
    return target_open(path, results, error);
}

bool output_diff(const Diff *diff, const DiffOptions *options, GError **error)
{
    g_autoptr(Target) target = open_target(diff, options->target, error);
    if (!target)
        return false;
    const TableFormat *format = options->format;
    if (!format && isatty(fileno(target->out))) {
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL,
                            "the svg format is not for a terminal.\nName a file with -o.");
        return false;
    }
    if (!format || !format->holds_warnings)
        output_warn_aside(diff->warnings);
    if (!format) {
        output_diff_graph(diff, target->out);
    } else if (format->for_people && options->view->table == diff_table_of_regions) {
        output_diff_regions(diff, options->top, target->out);
    } else if (format->for_people) {
        output_diff_screen(diff, options->view->grouping, options->top, target->out);
    } else {
        g_autoptr(Table) table = options->view->table(diff, options->top);
        format->write(table, target->out);
    }
    return target_finish(target, error);
}
