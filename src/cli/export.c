#include "output/export.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/subject.h"

static void add_formats(GArray *choices)
{
    for (const ExportFormat *const *format = export_formats; *format; format++)
        choices_append(choices, (Choice){(*format)->name, (*format)->purpose});
}

static const Choices format_choices = {"Formats", add_formats};

/* NULL if the file's name implies none. */
static const char *format_named_by(const char *target)
{
    static const struct {
        const char *pattern, *format;
    } names[] = {
        {"*.html", "html"},
        {"*.svg", "svg"},
        {"*.dot", "dot"},
        {"*.folded", "folded"},
        {"*.pprof", "pprof"},
        {"*.pb.gz", "pprof"},
        {"*.speedscope.json", "speedscope"},
        {"*.otf2", "otf2"},
        {"callgrind.out*", "callgrind"},
    };
    g_autofree char *base = g_path_get_basename(target);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_pattern_match_simple(names[i].pattern, base))
            return names[i].format;
    return NULL;
}

int command_export(int argc, char **argv)
{
    g_autofree char *name = NULL;
    g_autofree char *target = NULL;
    const Option entries[] = {
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &name,
         "One of the formats below (default: by OUT's name)", "NAME", &format_choices},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &target, "Where to write (default: stdout)",
         "OUT"},
        {0},
    };
    g_auto(Syntax) syntax = {
        .operands = "[FILE]",
        .summary = "Converts a result for other tools. Without FILE, takes the newest one here.",
        .examples = "  dwell export -o profile.html\n"
                    "  dwell export --measure wait -o waits.svg\n"
                    "  dwell export app.1.dwell --format trace -o trace.json",
    };
    syntax_add(&syntax, entries);

    g_auto(Subject) subject = {0};
    int status;
    if (!subject_parse(&subject, &syntax, argc, argv, &status))
        return status;
    if (!name && target)
        name = g_strdup(format_named_by(target));
    g_autofree char *formats = choices_describe(&format_choices);
    if (!name)
        return cli_wrong_call("export",
                              "export needs --format NAME, or an -o whose name implies one, such "
                              "as profile.html.\n%s",
                              formats);
    const ExportFormat *format = export_format_find(name);
    if (!format)
        return cli_wrong_call("export", "there is no format '%s'.\n%s", name, formats);
    if (format->needs_times && !measure_is_time(subject.filter.measure))
        return cli_wrong_call("export",
                              "the %s format shows times, and cannot be weighed by --measure %s.\n"
                              "Leave that out, or use svg, folded, pprof, speedscope or callgrind.",
                              name, subject.measure);
    if (format->write_files && (!target || !*target || g_str_equal(target, "-")))
        return cli_wrong_call("export",
                              "the %s format is several files, and cannot go to stdout.\n"
                              "Name them with -o NAME.%s, or a folder for them with -o DIR.",
                              name, name);
    if (!subject_find_result(&subject))
        return EXIT_FAILURE;
    g_autoptr(GError) error = NULL;
    return output_export(subject.path, &subject.filter, format, target, &error)
               ? EXIT_SUCCESS
               : subject_fail("export", error);
}
