#include "cli/cli.h"
#include "cli/commands.h"
#include "clocks/survey.h"
#include "output/stat.h"
#include "output/target.h"

int command_clocks(int argc, char **argv)
{
    g_autofree char *name = NULL;
    const Option entries[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &name, "text (the default), json or csv", "NAME",
         &table_format_choices},
        {0},
    };
    g_auto(Syntax) syntax = {
        .summary =
            "Measures each clock of libdwell on this machine: its resolution, the cost of a\n"
            "reading, its drift, and the shortest interval that it times to 1%. Recommends one.",
    };
    syntax_add(&syntax, entries);
    int status = EXIT_SUCCESS;
    if (!cli_parse(&syntax, &argc, &argv, &status))
        return status;
    if (argc > 1)
        return cli_wrong_call("clocks", "clocks takes no arguments.");
    const TableFormat *format = table_formats;
    while (name && format->name && !g_str_equal(format->name, name))
        format++;
    if (!format->name)
        return cli_wrong_call("clocks", "there is no format '%s': use text, json or csv.", name);

    ClockSurvey survey = clock_survey_take();
    g_autoptr(Table) table = clock_survey_table(&survey);
    output_table(table, format, stdout);
    g_autoptr(GError) error = NULL;
    return output_finish(stdout, "to stdout", &error) ? status : cli_fail(error->message);
}
