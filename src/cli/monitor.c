#include <stdio.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "cluster/front/job.h"
#include "output/summary/summary.h"
#include "output/text.h"
#include "record/child.h"
#include "ui/monitor/display.h"

/* Where every core has a rank, the daemon's time for each sample holds the whole job up. */
#define JOB_FREQUENCY 250

typedef struct {
    Request request;
    DisplayOptions display_options;
    char *place;
    Display *display;
    Job *job;
    char *result_path;
} Monitor;

static void monitor_clear(Monitor *monitor)
{
    if (monitor->display)
        display_stop(monitor->display, monitor->result_path);
    g_clear_pointer(&monitor->job, job_free);
    display_options_clear(&monitor->display_options);
    request_clear(&monitor->request);
    g_free(monitor->place);
    g_free(monitor->result_path);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Monitor, monitor_clear)

static char *check_call(const Monitor *monitor)
{
    const RecordingOptions *options = &monitor->request.options;
    if (!options->command || recording_is_of_machine(options))
        return g_strdup("monitor takes a launcher's command, as in `dwell monitor -- mpirun -n 4 "
                        "./app`, and none of -p, --system and --cgroup.");
    if (options->analyses.watched)
        return g_strdup("--watch is for `dwell run` and `dwell top`.");
    if (options->sampler == SAMPLER_PTRACE)
        return g_strdup("ptrace does not sample a job's ranks: leave out --sampler.");
    return display_check_options(&monitor->display_options);
}

static bool parse(Monitor *monitor, int argc, char **argv, int *status)
{
    const Option entries[] = {
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &monitor->place,
         "Let other nodes connect: all, an interface or an address", "WHERE[:PORT]"},
        {0},
    };
    DisplayOptions *display = &monitor->display_options;
    const Option live_options[] = {
        {"screen", 0, 0, G_OPTION_ARG_NONE, &display->takes_screen,
         "Take the whole terminal, with keys", NULL},
        {"no-status", 0, 0, G_OPTION_ARG_NONE, &display->hides_status,
         "No status lines at the foot of the terminal", NULL},
        {"browser", 0, 0, G_OPTION_ARG_NONE, &display->opens_browser, "Open the live page", NULL},
        {"http-port", 0, 0, G_OPTION_ARG_FILENAME, &display->port,
         "The page's port (default: a free one)", "N"},
        {"http-address", 0, 0, G_OPTION_ARG_FILENAME, &display->address,
         "Its address (default: 127.0.0.1)", "ADDRESS"},
        {"token-file", 0, 0, G_OPTION_ARG_FILENAME, &display->token_path,
         "The token for /metrics; made if missing", "FILE"},
        {"stall-after", 0, 0, G_OPTION_ARG_FILENAME, &display->patience,
         "How long is a stall (default: 5s)", "TIME"},
        {0},
    };
    const RequestHelp help = {
        .operands = "[--] LAUNCHER...",
        .summary = "Runs an MPI job by its own launcher (mpirun, mpiexec or srun), shows it live,\n"
                   "and keeps one result for all its ranks. The exit status is the launcher's.",
        .examples = "  dwell monitor -- mpirun -n 64 ./app\n"
                    "  dwell monitor --browser -a heap -- srun ./app",
        .output = "The result (default: PROGRAM.N.dwell)",
        .is_for_job = true,
        .frequency = JOB_FREQUENCY,
        .more_options = entries,
        .live_options = live_options,
    };
    if (!request_parse(&monitor->request, &help, argc, argv, status))
        return false;
    monitor->request.options.analyses.mpi = true;
    monitor->display_options.is_quiet = monitor->request.quiet;
    g_autofree char *wrong = check_call(monitor);
    if (wrong) {
        cli_wrong_call("monitor", "%s", wrong);
        *status = EXIT_OWN_FAILURE;
    }
    return !wrong;
}

static bool launch(Monitor *monitor, GError **error)
{
    const RecordingOptions *options = &monitor->request.options;
    child_reserve_standard_descriptors();
    g_autoptr(GArray) inherited = child_list_descriptors();
    return (monitor->display = display_open(&monitor->display_options, options->command, error)) &&
           (monitor->job = job_new(options, monitor->place, error)) &&
           display_start(monitor->display, job_board(monitor->job), error) &&
           job_launch(monitor->job, inherited, error);
}

static void say(void *context, AdviceKind kind, const char *text)
{
    Monitor *monitor = context;
    if (kind == ADVICE_WARNING || !monitor->request.quiet)
        display_say(monitor->display, text);
}

static void point_to_folder(Monitor *monitor, AdviceKind kind, const char *why)
{
    const char *output = monitor->result_path ?: monitor->request.output;
    g_autofree char *folder_word = text_shell_word(job_kept_folder(monitor->job));
    g_autofree char *output_word = output ? text_shell_word(output) : NULL;
    g_autofree char *message =
        g_strdup_printf("%s\n  dwell merge %s%s%s%s", why, output ? "-o " : "", output_word ?: "",
                        output ? " " : "", folder_word);
    say(monitor, kind, message);
}

static int answer(Monitor *monitor, int status)
{
    g_autofree char *emptiness = job_explain_emptiness(monitor->job);
    if (emptiness) {
        cli_fail(emptiness);
        return status;
    }
    if (job_merge_is_long(monitor->job))
        point_to_folder(monitor, ADVICE_HINT,
                        "merging the nodes' results. Ctrl-C leaves that for later, with:");
    g_autoptr(GError) error = NULL;
    const char *path = monitor->result_path = job_merge(monitor->job, &error);
    if (!path || (!monitor->request.quiet && !output_summary_of_file(path, stderr, &error)))
        cli_fail(error->message);
    g_autofree char *absence = job_explain_absence(monitor->job);
    if (absence)
        cli_fail(absence);
    if (job_kept_folder(monitor->job))
        point_to_folder(monitor, ADVICE_WARNING,
                        "the nodes' own results are kept. Once all are there and finished, run:");
    if (!path && status != 0)
        fprintf(stderr, "dwell: the launcher's own exit status was %d.\n", status);
    return path ? status : EXIT_OWN_FAILURE;
}

int command_monitor(int argc, char **argv)
{
    g_auto(Monitor) monitor = {0};
    int status = EXIT_SUCCESS;
    if (!parse(&monitor, argc, argv, &status))
        return status;
    g_autoptr(GError) error = NULL;
    if (!launch(&monitor, &error)) {
        if (monitor.display)
            display_stop(g_steal_pointer(&monitor.display), NULL);
        cli_fail(error->message);
        return recording_failure_status(error);
    }
    status = job_wait(monitor.job, say, &monitor);
    display_end_job(monitor.display, status);
    job_wait_for_nodes(monitor.job, say, &monitor);
    return answer(&monitor, status);
}
