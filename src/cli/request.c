#include "cli/request.h"

#include "analysis/units.h"
#include "cli/analyses.h"
#include "cli/cli.h"
#include "store/rows.h"

#define MOST_BYTES (INT64_C(1) << 30)
#define LONGEST_TIME_NS (INT64_MAX / 4)

/* As typed. */
typedef struct {
    char **analyses;
    char *frequency, *sampler, *pid, *duration, *delay, *heap_sample, *trace_budget;
    gboolean system, paused, leaves_runtimes;
} Arguments;

static void arguments_clear(Arguments *arguments)
{
    g_strfreev(arguments->analyses);
    g_free(arguments->frequency);
    g_free(arguments->sampler);
    g_free(arguments->pid);
    g_free(arguments->duration);
    g_free(arguments->delay);
    g_free(arguments->heap_sample);
    g_free(arguments->trace_budget);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static int default_frequency(const RequestHelp *help)
{
    return help->frequency ?: RECORDING_DEFAULT_FREQUENCY;
}

char *request_describe_frequency(int usual)
{
    return g_strdup_printf("Samples per CPU second (default: %d)", usual);
}

static bool parse(Request *request, Arguments *typed, const RequestHelp *help, int *argc,
                  char ***argv, int *status)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const int no_job = help->is_for_job ? G_OPTION_FLAG_HIDDEN : 0;
    g_autofree char *of_frequency = request_describe_frequency(default_frequency(help));
    const Option entries[] = {
        {"analysis", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->analyses,
         "Any of the analyses below, with commas", "LIST", &analysis_choices},
        {"event", 'e', 0, G_OPTION_ARG_FILENAME_ARRAY, &request->events,
         "Sample these hardware or software events", "LIST", &event_choices},
        {"watch", 0, no_job, G_OPTION_ARG_FILENAME_ARRAY, &request->watched,
         "Count who writes this global; may be repeated", "VARIABLE"},
        {"count-in", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->counted_modules,
         "Count calls within these libraries too", "PATTERN"},
        {"trace", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->traced,
         "Time each call of these functions", "PATTERN"},
        {"heap-sample", 0, 0, text, &typed->heap_sample,
         "Estimate the heap from a sample every so many bytes", "BYTES"},
        {"trace-budget", 0, 0, text, &typed->trace_budget,
         "Keep at most so many single MPI calls for each rank", "CALLS"},
        {"output", 'o', 0, text, &request->output, help->output, "FILE"},
        {"frequency", 'F', 0, text, &typed->frequency, of_frequency, "HZ"},
        {"sampler", 0, 0, text, &typed->sampler, "One of the samplers below (default: auto)",
         "NAME", help->is_for_job ? &sampler_choices_but_ptrace : &sampler_choices},
        {"pid", 'p', no_job, text, &typed->pid, "Attach to this process; Ctrl-C lets go of it",
         "PID"},
        {"system", 0, no_job, G_OPTION_ARG_NONE, &typed->system,
         "Record all processes and the kernel", NULL},
        {"cgroup", 0, no_job, text, &request->cgroup, "Record all processes of this control group",
         "PATH"},
        {"duration", 'd', 0, text, &typed->duration, "Record for this long; the program runs on",
         "SECONDS"},
        {"delay", 0, 0, text, &typed->delay, "Skip this much at the start", "SECONDS"},
        {"paused", 0, 0, G_OPTION_ARG_NONE, &typed->paused,
         "Record nothing until the program calls dwell_resume", NULL},
        {"no-runtime-support", 0, 0, G_OPTION_ARG_NONE, &typed->leaves_runtimes,
         "Switch nothing on in Java, .NET, Node.js or Python", NULL},
        {"source-map", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &request->sources.maps,
         "Find source that was built in OLD under NEW", "OLD=NEW"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &request->quiet, "Print no summary", NULL},
        {0},
    };
    g_auto(Syntax) syntax = {
        .operands = help->operands,
        .takes = TAKES_COMMAND | (help->browses ? TAKES_RESULTS : 0),
        .summary = help->summary,
        .examples = help->examples,
    };
    syntax_add(&syntax, entries);
    if (help->browses)
        syntax_add(&syntax, (Option[]){CLI_SOURCE_ENCODING(&request->source_encoding), {0}});
    if (help->more_options)
        syntax_add(&syntax, help->more_options);
    if (help->live_options)
        syntax_add_group(&syntax, "Live Options", help->live_options);
    return cli_parse(&syntax, argc, argv, status);
}

/* These return what is wrong, or NULL. */

char *request_take_number(const char *option, const char *text, int limit, int *number)
{
    gint64 value = *number;
    if (text && !g_ascii_string_to_signed(text, 10, 1, limit, &value, NULL))
        return g_strdup_printf("%s takes a whole number from 1 to %d, not '%s'.", option, limit,
                               text);
    *number = (int)value;
    return NULL;
}

char *request_take_time(const char *option, const char *text, int64_t least_ns, int64_t *ns)
{
    if (!text || (units_parse_time(text, ns) && *ns >= least_ns && *ns <= LONGEST_TIME_NS))
        return NULL;
    return g_strdup_printf("%s takes a length of time, such as 2.5 or 500ms, not '%s'.", option,
                           text);
}

static char *take_bytes(const char *option, const char *text, int64_t *bytes)
{
    static const char *const units[] = {"", "k", "m", "g"};
    char *unit = NULL;
    gint64 number = text ? g_ascii_strtoll(text, &unit, 10) : 0;
    for (size_t i = 0; unit && i < G_N_ELEMENTS(units); i++)
        if (g_ascii_strcasecmp(unit, units[i]) == 0 && number > 0 && number <= MOST_BYTES >> 10 * i)
            *bytes = number << 10 * i;
    if (!text || *bytes > 0)
        return NULL;
    return g_strdup_printf("%s takes a size from 1 to 1G, such as 4096 or 512k, not '%s'.", option,
                           text);
}

static char *take_budget(const char *text, int64_t *calls)
{
    *calls = STORE_UNKNOWN;
    if (!text || g_ascii_string_to_signed(text, 10, 0, INT32_MAX, calls, NULL))
        return NULL;
    return g_strdup_printf("--trace-budget takes a number of calls from 0 to %d, not '%s'.",
                           INT32_MAX, text);
}

static char *check_machine(const RecordingOptions *options)
{
    const char *option = options->system ? "--system" : "--cgroup";
    if ((options->system && options->cgroup) || options->pid)
        return g_strdup("give only one of --system, --cgroup and -p.");
    if (options->sampler == SAMPLER_AGENT)
        return g_strdup_printf("the agent gets only into a program that Dwell launches: with %s, "
                               "leave out --sampler.",
                               option);
    if (options->analyses.calls || options->analyses.heap)
        return g_strdup_printf("calls and the heap are recorded only in a program that Dwell "
                               "launches: give a command, and leave out %s.",
                               option);
    if (options->analyses.threading)
        return g_strdup_printf(
            "-a threading explains one program's waits, and most of a machine's "
            "threads only wait for work: give a command or -p PID in place of %s.",
            option);
    return NULL;
}

static bool needs_more_than_ptrace(const RecordingOptions *options)
{
    const Analyses *wanted = &options->analyses;
    return recording_is_of_machine(options) || wanted->threading || wanted->io || wanted->calls ||
           wanted->heap || wanted->hardware || wanted->watched || wanted->regions || wanted->mpi;
}

static char *check_target(const RecordingOptions *options)
{
    if (options->sampler == SAMPLER_PTRACE && needs_more_than_ptrace(options))
        return g_strdup("--sampler ptrace records only the hotspots of a command or of -p PID: "
                        "leave it out, and Dwell uses ptrace where nothing else can sample.");
    if (options->analyses.watched && (options->analyses.mpi || recording_is_of_machine(options)))
        return g_strdup("--watch is for one command or -p PID, without -a mpi, --system or "
                        "--cgroup. For each rank of a job: mpirun dwell run --watch ...");
    if (options->analyses.watched &&
        g_strv_contains((const char *const *)options->analyses.watched, ""))
        return g_strdup("--watch takes the name of a variable.");
    if (options->analyses.mpi && (options->pid || recording_is_of_machine(options)))
        return g_strdup("MPI calls are recorded only in a job that Dwell sees start: give its "
                        "command, and leave out -p, --system and --cgroup.");
    if ((options->analyses.regions || options->analyses.starts_paused) &&
        (options->pid || recording_is_of_machine(options)))
        return g_strdup_printf("%s needs a program that Dwell launches: give its command, and "
                               "leave out -p, --system and --cgroup.",
                               options->analyses.regions ? "-a regions" : "--paused");
    if (recording_is_of_machine(options))
        return check_machine(options);
    if (options->command && options->pid)
        return g_strdup("give either a command or -p PID, not both.");
    if (options->pid && options->sampler == SAMPLER_AGENT)
        return g_strdup("the agent gets only into a program that Dwell launches: with -p, leave "
                        "out --sampler.");
    if (options->pid && (options->analyses.calls || options->analyses.heap))
        return g_strdup("calls and the heap are recorded only in a program that Dwell launches: "
                        "give a command in place of -p.");
    return NULL;
}

static char *take_options(const Arguments *typed, RecordingOptions *options)
{
    char *wrong = analyses_take(typed->analyses, &options->analyses);
    wrong = wrong ?: analyses_take_sampler(typed->sampler, &options->sampler);
    wrong = wrong
                ?: request_take_number("-F", typed->frequency, RECORDING_FREQUENCY_LIMIT,
                                       &options->frequency);
    wrong = wrong ?: request_take_number("-p", typed->pid, INT_MAX, &options->pid);
    wrong = wrong ?: request_take_time("-d", typed->duration, 1, &options->duration_ns);
    wrong = wrong ?: request_take_time("--delay", typed->delay, 0, &options->delay_ns);
    Analyses *analyses = &options->analyses;
    wrong = wrong ?: take_bytes("--heap-sample", typed->heap_sample, &analyses->heap_sample_bytes);
    wrong = wrong ?: take_budget(typed->trace_budget, &analyses->trace_budget);
    analyses->starts_paused = typed->paused;
    analyses->leaves_runtimes = typed->leaves_runtimes;
    /* An analysis's own option asks for it. */
    analyses->calls |= analyses->counted_modules || analyses->traced;
    analyses->heap |= typed->heap_sample != NULL;
    analyses->mpi |= typed->trace_budget != NULL;
    analyses->hardware |= analyses->events != NULL;
    return wrong ?: check_target(options);
}

bool request_parse(Request *request, const RequestHelp *help, int argc, char **argv, int *status)
{
    const char *name = argv[0];
    g_auto(Arguments) typed = {0};
    if (!parse(request, &typed, help, &argc, &argv, status)) {
        *status = *status == EXIT_SUCCESS ? EXIT_SUCCESS : EXIT_OWN_FAILURE;
        return false;
    }
    request->options = (RecordingOptions){.command = argv[1] ? argv + 1 : NULL,
                                          .output = request->output,
                                          .analyses = {.counted_modules = request->counted_modules,
                                                       .traced = request->traced,
                                                       .events = request->events,
                                                       .watched = request->watched},
                                          .system = typed.system,
                                          .cgroup = request->cgroup,
                                          .source_maps = request->sources.maps,
                                          .frequency = default_frequency(help)};
    request->has_options = request->output || typed.analyses || typed.frequency || typed.sampler ||
                           typed.pid || typed.duration || typed.delay || typed.heap_sample ||
                           request->counted_modules || request->traced || request->events ||
                           request->watched || typed.trace_budget || typed.system ||
                           request->cgroup || typed.paused || typed.leaves_runtimes;
    request->sources.encoding = request->source_encoding;
    g_autofree char *wrong =
        take_options(&typed, &request->options) ?: source_options_check(&request->sources);
    if (wrong) {
        cli_wrong_call(name, "%s", wrong);
        *status = EXIT_OWN_FAILURE;
    }
    return !wrong;
}

void request_clear(Request *request)
{
    g_free(request->output);
    g_strfreev(request->counted_modules);
    g_strfreev(request->traced);
    g_strfreev(request->events);
    g_strfreev(request->watched);
    g_strfreev(request->sources.maps);
    g_free(request->source_encoding);
    g_free(request->cgroup);
}
