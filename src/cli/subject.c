#include "cli/subject.h"

#include <stdio.h>

#include "analysis/units.h"
#include "cli/cli.h"
#include "output/text.h"
#include "store/placement.h"

static void add_filters(Subject *subject, Syntax *syntax)
{
    char ***names = subject->filter.names;
    const Option entries[] = {
        {"thread", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &names[FILTER_THREAD],
         "Keep the time of this thread", "TID|NAME"},
        {"process", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &names[FILTER_PROCESS],
         "Keep the time of this process", "PID|NAME"},
        {"rank", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &names[FILTER_RANK],
         "Keep the time of these MPI ranks, as in 0-3,8", "LIST"},
        {"module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &names[FILTER_MODULE],
         "Keep the time spent in this module's own code", "NAME"},
        {"function", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &names[FILTER_FUNCTION],
         "Keep the stacks that pass through this function", "NAME"},
        {"region", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &names[FILTER_REGION],
         "Keep the time within this region or frame of the program's own", "NAME"},
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &subject->from,
         "Start here: seconds, or with a unit, as in 250ms", "TIME"},
        {"to", 0, 0, G_OPTION_ARG_FILENAME, &subject->to, "Stop here", "TIME"},
        {0},
    };
    syntax_add_group(syntax, "Filters (repeat one to keep several; names may hold * and ?)",
                     entries);
}

static void add_measure(Subject *subject, Syntax *syntax)
{
    const Option entries[] = {
        {"measure", 0, 0, G_OPTION_ARG_FILENAME, &subject->measure,
         "Weigh stacks by cpu (default), wait, idle or wall time; by the heap's allocations, "
         "allocated, peak, leaked or short-lived; or by a recorded event, such as cycles",
         "NAME", &measure_choices},
        {"interpreter-frames", 0, 0, G_OPTION_ARG_NONE, &subject->keeps_interpreter,
         "Show the interpreter's own functions between Python's", NULL},
        {"no-inline", 0, 0, G_OPTION_ARG_NONE, &subject->drops_inlined,
         "Count an inlined function for the one that holds its code, as perf does", NULL},
        {0},
    };
    syntax_add(syntax, entries);
}

static void add_sources(Subject *subject, Syntax *syntax)
{
    const Option entries[] = {
        {"source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &subject->filter.sources.maps,
         "Read source that was built in OLD from under NEW", "OLD=NEW"},
        CLI_SOURCE_ENCODING(&subject->encoding),
        {0},
    };
    syntax_add(syntax, entries);
}

static int take_arguments(Subject *subject, int argc, char **argv)
{
    Filter *filter = &subject->filter;
    if (argc > 2)
        return cli_wrong_call(argv[0], "%s takes one result, but got %s and %s.", argv[0], argv[1],
                              argv[2]);
    subject->path = g_strdup(argv[1]);
    const char *bad = subject->from && !units_parse_time(subject->from, &filter->from_ns)
                          ? subject->from
                      : subject->to && !units_parse_time(subject->to, &filter->to_ns) ? subject->to
                                                                                      : NULL;
    if (bad)
        return cli_wrong_call(
            argv[0], "'%s' is not a time: give seconds, or add ns, us, ms, s, m or h.", bad);
    if (filter->from_ns >= filter->to_ns)
        return cli_wrong_call(argv[0], "the time range is empty: --to must be later than --from.");
    filter->frames = (FrameChoice){subject->keeps_interpreter, subject->drops_inlined};
    filter->sources.encoding = subject->encoding;
    g_autofree char *wrong = source_options_check(&filter->sources);
    if (wrong)
        return cli_wrong_call(argv[0], "%s", wrong);
    filter->measure = subject->measure ? measure_find(subject->measure) : MEASURE_CPU;
    return EXIT_SUCCESS;
}

bool subject_parse(Subject *subject, Syntax *syntax, int argc, char **argv, int *status)
{
    subject->filter = FILTER_NONE;
    syntax->takes = TAKES_RESULTS;
    add_measure(subject, syntax);
    add_sources(subject, syntax);
    add_filters(subject, syntax);
    if (!cli_parse(syntax, &argc, &argv, status))
        return false;
    *status = take_arguments(subject, argc, argv);
    return *status == EXIT_SUCCESS;
}

bool subject_find_result(Subject *subject)
{
    if (subject->path)
        return true;
    subject->path = placement_newest_result();
    if (!subject->path) {
        cli_fail(g_file_test("perf.data", G_FILE_TEST_EXISTS)
                     ? "there is no result (*.dwell) in this folder, but a perf.data.\n"
                       "Import it first: dwell import perf.data"
                     : "there is no result (*.dwell) in this folder.\n"
                       "Name one, or record one with: dwell run COMMAND");
        return false;
    }
    g_autofree char *name = text_escape(subject->path);
    fprintf(stderr, "dwell: reading %s, the newest result here.\n", name);
    return true;
}

int subject_fail(const char *command, const GError *error)
{
    return g_error_matches(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MEASURE)
               ? cli_wrong_call(command, "%s", error->message)
               : cli_fail(error->message);
}

void subject_clear(Subject *subject)
{
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        g_strfreev(subject->filter.names[kind]);
    g_free(subject->path);
    g_free(subject->from);
    g_free(subject->to);
    g_free(subject->measure);
    g_free(subject->encoding);
    g_strfreev(subject->filter.sources.maps);
}
