#include "import/import.h"

#include <unistd.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "output/summary/summary.h"
#include "store/source_options.h"

#define SUMMARY                                                                                    \
    "Makes a result of a perf.data, a pprof profile or folded stacks, and sums it up.\n"           \
    "FILE may be - for stdin:\n\n"                                                                 \
    "  perf record --call-graph dwarf ./app\n"                                                     \
    "  dwell import perf.data"

static const Choices format_choices = {.more =
                                           (const Choice[]){{"perf"}, {"pprof"}, {"folded"}, {0}}};

/* Returns what is wrong with the call, or NULL. */
static char *check_call(char **operands, const ImportOptions *options, char **source_maps)
{
    if (!operands || operands[1])
        return g_strdup("import takes one file, as in: dwell import perf.data");
    if (g_str_equal(operands[0], "-") && isatty(STDIN_FILENO))
        return g_strdup("stdin is a terminal: pipe a recording in, or name its file.");
    if (options->format && !choices_have(&format_choices, options->format))
        return g_strdup_printf("--format takes perf, pprof or folded, not '%s'.", options->format);
    if (options->root && !g_file_test(options->root, G_FILE_TEST_IS_DIR))
        return g_strdup_printf("--root takes a folder, which %s is not.", options->root);
    return source_options_check(&(SourceOptions){.maps = source_maps});
}

int command_import(int argc, char **argv)
{
    g_autofree char *output = NULL, *format = NULL, *unit = NULL, *sample_type = NULL, *root = NULL;
    g_auto(GStrv) source_maps = NULL, operands = NULL;
    gboolean quiet = false;
    const Option entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The result (default: PROGRAM.N.dwell)",
         "FILE"},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &format,
         "perf, pprof or folded (default: by the content)", "NAME", &format_choices},
        {"root", 0, 0, G_OPTION_ARG_FILENAME, &root,
         "perf: look for the recorded machine's files under this folder", "DIR"},
        {"unit", 0, 0, G_OPTION_ARG_FILENAME, &unit,
         "folded: what a weight of 1 stands for, as in us, 10ms or 99hz", "UNIT"},
        {"sample-type", 0, 0, G_OPTION_ARG_FILENAME, &sample_type,
         "pprof: which of the profile's values to take", "NAME"},
        {"source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &source_maps,
         "Read source that was built in OLD from under NEW", "OLD=NEW"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Print no summary", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &operands},
        {0},
    };
    g_auto(Syntax) syntax = {
        .operands = "FILE",
        .takes = TAKES_FILES,
        .summary = SUMMARY,
    };
    syntax_add(&syntax, entries);
    int status;
    if (!cli_parse(&syntax, &argc, &argv, &status))
        return status;
    ImportOptions options = {NULL, NULL, output, format, unit, sample_type, root, source_maps};
    g_autofree char *wrong = check_call(operands, &options, source_maps);
    if (wrong)
        return cli_wrong_call("import", "%s", wrong);
    options.path = g_str_equal(operands[0], "-") ? NULL : operands[0];
    options.name = options.path ?: "stdin";

    g_autoptr(GError) error = NULL;
    g_autofree char *path = import_file(&options, &error);
    if (path && (quiet || output_summary_of_file(path, stdout, &error)))
        return EXIT_SUCCESS;
    return g_error_matches(error, IMPORT_ERROR, IMPORT_ERROR_WRONG_CALL)
               ? cli_wrong_call("import", "%s", error->message)
               : cli_fail(error->message);
}
