#include <stdio.h>
#include <unistd.h>

#include "analysis/units.h"
#include "cli/cli.h"
#include "cli/commands.h"
#include "output/summary.h"
#include "output/text.h"
#include "record/recording.h"

/* As `env` has them, since every other status is the program's. */
enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

#define LONGEST_TIME_NS (INT64_MAX / 4)

/* As typed. */
typedef struct {
    char **analyses;
    char *output, *frequency, *sampler, *pid, *duration, *delay;
    gboolean quiet;
} Arguments;

static void arguments_clear(Arguments *arguments)
{
    g_strfreev(arguments->analyses);
    g_free(arguments->output);
    g_free(arguments->frequency);
    g_free(arguments->sampler);
    g_free(arguments->pid);
    g_free(arguments->duration);
    g_free(arguments->delay);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

static bool parse(Arguments *typed, int *argc, char ***argv, int *status)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"analysis", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->analyses,
         "Besides hotspots: threading, io, or both", "LIST"},
        {"output", 'o', 0, text, &typed->output, "The result (default: PROGRAM.N.dwell)", "FILE"},
        {"frequency", 'F', 0, text, &typed->frequency, "Samples per CPU second (default: 1000)",
         "HZ"},
        {"sampler", 0, 0, text, &typed->sampler, "auto (the default), kernel or agent", "NAME"},
        {"pid", 'p', 0, text, &typed->pid, "Attach to this process; Ctrl-C lets go of it", "PID"},
        {"duration", 'd', 0, text, &typed->duration, "Record for this long; the program runs on",
         "SECONDS"},
        {"delay", 0, 0, text, &typed->delay, "Skip this much at the start", "SECONDS"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &typed->quiet, "Print no summary", NULL},
        {0},
    };
    g_autoptr(GOptionContext) context = g_option_context_new("[--] COMMAND...");
    g_option_context_set_summary(
        context, "Runs COMMAND with all its threads and child processes, and then says on stderr\n"
                 "where the time went. The exit status is the command's.");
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
    if (!options->command == !options->pid)
        return g_strdup("run takes either a command or -p PID.");
    if (options->pid && options->sampler == SAMPLER_AGENT)
        return g_strdup("the agent gets only into a program that Dwell launches: with -p, leave "
                        "out --sampler.");
    return NULL;
}

static char *take_options(const Arguments *typed, char **command, RecordingOptions *options)
{
    *options = (RecordingOptions){.command = *command ? command : NULL,
                                  .output = typed->output,
                                  .frequency = RECORDING_DEFAULT_FREQUENCY};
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

static bool progress_is_shown;

static void clear_progress(void)
{
    if (progress_is_shown)
        fputs("\r\033[K", stderr);
    progress_is_shown = false;
}

static void show_progress(const char *module)
{
    g_autofree char *safe = text_escape(module ?: "");
    g_autofree char *name = text_cut_end(safe, 30, "...");
    clear_progress();
    if (module)
        fprintf(stderr, "dwell: finding names in %s%s", name,
                g_getenv("DEBUGINFOD_URLS") ? " (Ctrl-C skips downloads)" : "...");
    else
        fputs("dwell: writing the result...", stderr);
    progress_is_shown = true;
}

static int report_failure(const Recording *recording, const GError *error)
{
    const char *path = recording_path(recording);
    g_autoptr(GString) message = g_string_new(error->message);
    if (path && !g_file_test(path, G_FILE_TEST_EXISTS))
        g_string_append(
            message, "\nThe result was removed or moved meanwhile. Use -o to keep it elsewhere.");
    else if (path)
        g_string_append_printf(message, "\nThe recording has stopped; %s keeps what came before.",
                               path);
    if (recording_has_child(recording))
        g_string_append(message, "\nThe program runs on, undisturbed.");
    cli_fail(message->str);
    return EXIT_OWN_FAILURE;
}

static int record_and_answer(Recording *recording, const RecordingOptions *options, bool quiet)
{
    bool interactive = !quiet && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    if (interactive && options->pid && options->duration_ns == 0)
        fprintf(stderr, "dwell: recording process %d; Ctrl-C ends that and leaves it running.\n",
                options->pid);

    g_autoptr(GError) error = NULL;
    bool recorded = recording_run(recording, interactive ? show_progress : NULL, &error);
    clear_progress();
    if (!recorded) {
        int failure = report_failure(recording, error);
        int status = recording_wait(recording);
        if (status != 0)
            fprintf(stderr, "dwell: the program's own exit status was %d.\n", status);
        return failure;
    }

    /* The program may have moved or deleted the result; that is no reason to hide its status. */
    if (!quiet && !output_summary_of_file(recording_path(recording), stderr, &error))
        cli_fail(error->message);
    if (!quiet && recording_has_child(recording))
        fputs("dwell: the recording is complete. The program runs on, and Dwell waits for it.\n",
              stderr);
    return recording_wait(recording);
}

int command_run(int argc, char **argv)
{
    g_auto(Arguments) typed = {0};
    int status = EXIT_SUCCESS;
    if (!parse(&typed, &argc, &argv, &status))
        return status == EXIT_SUCCESS ? status : EXIT_OWN_FAILURE;
    RecordingOptions options;
    g_autofree char *wrong = take_options(&typed, argv + 1, &options);
    if (wrong) {
        cli_wrong_call("run", "%s", wrong);
        return EXIT_OWN_FAILURE;
    }

    g_autoptr(GError) error = NULL;
    g_autoptr(Recording) recording = recording_start(&options, &error);
    if (recording)
        return record_and_answer(recording, &options, typed.quiet);
    cli_fail(error->message);
    if (g_error_matches(error, RECORD_ERROR, RECORD_ERROR_NOT_FOUND))
        return EXIT_NOT_FOUND;
    return g_error_matches(error, RECORD_ERROR, RECORD_ERROR_CANNOT_RUN) ? EXIT_CANNOT_RUN
                                                                         : EXIT_OWN_FAILURE;
}
