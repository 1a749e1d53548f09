#include "output/report.h"

#include <errno.h>
#include <sys/stat.h>

#include "output/summary.h"
#include "output/text.h"

const TableFormat table_formats[] = {
    {.name = "text", .write = output_table_text, .for_people = true, .holds_warnings = true},
    {.name = "json", .write = output_table_json, .holds_warnings = true},
    {.name = "csv", .write = output_table_csv},
    {0},
};

const ExportFormat export_formats[] = {
    {"folded", "a line for each stack, as flamegraph.pl, inferno and speedscope read",
     output_folded},
    {0},
};

static void warn_aside(const GPtrArray *warnings)
{
    for (unsigned i = 0; i < warnings->len; i++) {
        g_autofree char *warning = text_escape(warnings->pdata[i]);
        fprintf(stderr, "dwell: warning: %s\n", warning);
    }
}

static bool fail_to_write(GError **error, const char *name, const char *cause)
{
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_IO, "cannot write %s: %s.", name, cause);
    return false;
}

bool output_finish(FILE *out, const char *name, GError **error)
{
    return (fflush(out) == 0 && !ferror(out)) || errno == EPIPE ||
           fail_to_write(error, name, g_strerror(errno));
}

bool output_report(const char *path, const Filter *filter, const ReportOptions *options,
                   GError **error)
{
    g_autoptr(Result) result = result_open(path, error);
    g_autoptr(Selection) selection = result ? selection_new(result, filter, error) : NULL;
    if (!selection)
        return false;
    const TableFormat *format = options->format;
    if (format->for_people && options->view == view_find("summary")) {
        output_summary(selection, filter, options->all ? G_MAXUINT : options->top, stdout);
        return output_finish(stdout, "the report", error);
    }
    Query query = {selection, options->top, format->for_people && !options->top && !options->all};
    g_autoptr(Table) table = view_run(options->view, &query, error);
    if (!table)
        return false;
    if (!format->holds_warnings)
        warn_aside(table->warnings);
    format->write(table, stdout);
    return output_finish(stdout, "the report", error);
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

static bool export_to_file(const Selection *selection, const ExportFormat *format,
                           const char *target, GError **error)
{
    if (is_same_file(selection->result->path, target)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
                    "cannot write %s: it is the result itself.\nName another file with -o.",
                    target);
        return false;
    }
    FILE *out = fopen(target, "we");
    if (!out)
        return fail_to_write(error, target, g_strerror(errno));
    format->write(selection, out);
    bool written = output_finish(out, target, error);
    return fclose(out) == 0 || !written ? written : fail_to_write(error, target, g_strerror(errno));
}

bool output_export(const char *path, const Filter *filter, const ExportFormat *format,
                   const char *target, GError **error)
{
    g_autoptr(Result) result = result_open(path, error);
    g_autoptr(Selection) selection = result ? selection_new(result, filter, error) : NULL;
    if (!selection)
        return false;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    if (!view_warn_of_measure(selection, warnings, error))
        return false;
    warn_aside(warnings);
    if (target && !g_str_equal(target, "-"))
        return export_to_file(selection, format, target, error);
    format->write(selection, stdout);
    return output_finish(stdout, "the export", error);
}
