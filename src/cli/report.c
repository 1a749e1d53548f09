#include "output/report.h"

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/subject.h"

static void add_views(GArray *choices)
{
    for (const View *const *view = views; *view; view++)
        choices_append(choices, (Choice){(*view)->name, (*view)->purpose, (*view)->columns});
}

static const Choices view_choices = {"Views, and their columns in JSON and CSV", add_views};

static int reject_view(const char *name)
{
    g_autoptr(GString) known = g_string_new(NULL);
    for (const View *const *view = views; *view; view++)
        g_string_append_printf(known, "%s%s", view == views ? "" : ", ", (*view)->name);
    return cli_wrong_call("report", "there is no view '%s'.\nThe views are: %s.", name, known->str);
}

static int reject_measure(const char *name, Measure measure)
{
    g_autoptr(GString) takers = g_string_new(NULL);
    for (const View *const *view = views; *view; view++)
        if (view_takes_measure(*view, measure))
            g_string_append_printf(takers, "%s%s", takers->len ? ", " : "", (*view)->name);
    return cli_wrong_call("report", "--view %s takes no --measure %s.\nThese do: %s.", name,
                          measure_name(measure), takers->str);
}

static int choose(ReportOptions *options, const Filter *filter, const char *view,
                  const char *format, const char *top)
{
    options->view = view_find(view);
    if (!options->view)
        return reject_view(view);
    if (options->view->needs_function && !filter->names[FILTER_FUNCTION])
        return cli_wrong_call("report", "--view %s needs --function NAME.", view);
    if (!view_takes_measure(options->view, filter->measure))
        return reject_measure(view, filter->measure);

    options->format = table_formats;
    while (options->format->name && !g_str_equal(options->format->name, format))
        options->format++;
    if (!options->format->name)
        return cli_wrong_call("report", "there is no format '%s': use text, json or csv.", format);

    guint64 rows = 0;
    if (top && (options->all || !g_ascii_string_to_unsigned(top, 10, 1, G_MAXUINT, &rows, NULL)))
        return cli_wrong_call("report", "give either --top with a number from 1, or --all.");
    options->top = rows;
    return EXIT_SUCCESS;
}

int command_report(int argc, char **argv)
{
    g_autofree char *view = NULL;
    g_autofree char *format = NULL;
    g_autofree char *top = NULL;
    gboolean all = false;
    const Option entries[] = {
        {"view", 0, 0, G_OPTION_ARG_FILENAME, &view, "What to show (default: summary)", "NAME",
         &view_choices},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "text (default), json or csv", "NAME",
         &table_format_choices},
        {"top", 0, 0, G_OPTION_ARG_FILENAME, &top, "Show only the N heaviest rows", "N"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Show all rows in text too", NULL},
        {0},
    };
    g_auto(Syntax) syntax = {
        .operands = "[FILE]",
        .summary = "Shows a result. Without FILE, takes the newest one in this folder.",
        .examples = "  dwell report --view top-down --thread worker --from 2 --to 3.5\n"
                    "  dwell report --view annotate --function parse\n"
                    "  dwell report app.1.dwell --view functions --format json",
    };
    syntax_add(&syntax, entries);

    g_auto(Subject) subject = {0};
    int status;
    if (!subject_parse(&subject, &syntax, argc, argv, &status))
        return status;
    ReportOptions options = {.all = all};
    const char *default_view = subject.filter.measure == MEASURE_CPU ? "summary" : "top-down";
    status = choose(&options, &subject.filter, view ? view : default_view, format ? format : "text",
                    top);
    if (status != EXIT_SUCCESS)
        return status;
    if (!subject_find_result(&subject))
        return EXIT_FAILURE;
    g_autoptr(GError) error = NULL;
    return output_report(subject.path, &subject.filter, &options, &error)
               ? EXIT_SUCCESS
               : subject_fail("report", error);
}
