#include "cli/request.h"

#include "analysis/units.h"
#include "cli/cli.h"

#define LONGEST_TIME_NS (INT64_MAX / 4)

/* As typed. */
typedef struct {
    char **analyses;
    char *frequency, *sampler, *pid, *duration, *delay;
} Arguments;

static void arguments_clear(Arguments *arguments)
{
    g_strfreev(arguments->analyses);
    g_free(arguments->frequency);
    g_free(arguments->sampler);
    g_free(arguments->pid);
    g_free(arguments->duration);
    g_free(arguments->delay);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool parse(Request *request, Arguments *typed, const RequestHelp *help, int *argc,
                  char ***argv, int *status)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"analysis", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->analyses,
         "Besides hotspots: threading, io, or both", "LIST"},
        {"output", 'o', 0, text, &request->output, help->output, "FILE"},
        {"frequency", 'F', 0, text, &typed->frequency, "Samples per CPU second (default: 1000)",
         "HZ"},
        {"sampler", 0, 0, text, &typed->sampler, "auto (the default), kernel or agent", "NAME"},
        {"pid", 'p', 0, text, &typed->pid, "Attach to this process; Ctrl-C lets go of it", "PID"},
        {"duration", 'd', 0, text, &typed->duration, "Record for this long; the program runs on",
         "SECONDS"},
        {"delay", 0, 0, text, &typed->delay, "Skip this much at the start", "SECONDS"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &request->quiet, "Print no summary", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(help->operands);
    g_option_context_set_summary(context, help->summary);
    g_option_context_set_strict_posix(context, true);
    g_option_context_add_main_entries(context, entries, NULL);
    return cli_parse(context, argc, argv, status);
}

/* These return what is wrong, or NULL. */

static char *take_number(const char *option, const char *text, int limit, int *number)
{
    gint64 value = *number;
    if (text && !g_ascii_string_to_signed(text, 10, 1, limit, &value, NULL))
        return g_strdup_printf("%s takes a whole number from 1 to %d, not '%s'.", option, limit,
                               text);
    *number = (int)value;
    return NULL;
}

static char *take_time(const char *option, const char *text, int64_t least_ns, int64_t *ns)
{
    if (!text || (units_parse_time(text, ns) && *ns >= least_ns && *ns <= LONGEST_TIME_NS))
        return NULL;
    return g_strdup_printf("%s takes a length of time, such as 2.5 or 500ms, not '%s'.", option,
                           text);
}

static char *take_sampler(const char *text, SamplerChoice *choice)
{
    static const char *const names[] = {
        [SAMPLER_AUTO] = "auto", [SAMPLER_KERNEL] = "kernel", [SAMPLER_AGENT] = "agent"};
    for (*choice = 0; *choice < G_N_ELEMENTS(names); ++*choice) {
        if (g_str_equal(text ?: "auto", names[*choice]))
            return NULL;
    }
    return g_strdup_printf("there is no sampler '%s': choose auto, kernel or agent.", text);
}

static char *take_analyses(char **lists, Analyses *analyses)
{
    /* The last two are VTune's names. */
    static const char *const threading[] = {"threading", "concurrency", "locksandwaits", NULL};
    g_autofree char *list = lists ? g_strjoinv(",", lists) : NULL;
    g_auto(GStrv) names = g_strsplit(list ?: "", ",", 0);
    for (char **name = names; *name; name++) {
        if (g_strv_contains(threading, *name))
            analyses->threading = true;
        else if (g_str_equal(*name, "io"))
            analyses->io = true;
        else if (!g_str_equal(*name, "hotspots"))
            return g_strdup_printf(
                "there is no analysis '%s': choose from hotspots, threading and io.", *name);
    }
    return NULL;
}

static char *check_target(const RecordingOptions *options)
{
    if (options->command && options->pid)
        return g_strdup("give either a command or -p PID, not both.");
    if (options->pid && options->sampler == SAMPLER_AGENT)
        return g_strdup("the agent gets only into a program that Dwell launches: with -p, leave "
                        "out --sampler.");
    return NULL;
}

static char *take_options(const Arguments *typed, RecordingOptions *options)
{
    char *wrong = take_analyses(typed->analyses, &options->analyses);
    wrong = wrong ?: take_sampler(typed->sampler, &options->sampler);
    wrong =
        wrong
            ?: take_number("-F", typed->frequency, RECORDING_FREQUENCY_LIMIT, &options->frequency);
    wrong = wrong ?: take_number("-p", typed->pid, INT_MAX, &options->pid);
    wrong = wrong ?: take_time("-d", typed->duration, 1, &options->duration_ns);
    wrong = wrong ?: take_time("--delay", typed->delay, 0, &options->delay_ns);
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
                                          .frequency = RECORDING_DEFAULT_FREQUENCY};
    request->has_options = request->output || typed.analyses || typed.frequency || typed.sampler ||
                           typed.pid || typed.duration || typed.delay;
    g_autofree char *wrong = take_options(&typed, &request->options);
    if (wrong) {
        cli_wrong_call(name, "%s", wrong);
        *status = EXIT_OWN_FAILURE;
    }
    return !wrong;
}

void request_clear(Request *request)
{
    g_free(request->output);
}
