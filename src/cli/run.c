#include <stdio.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "cluster/node/local_job.h"
#include "cluster/node/unwatched.h"
#include "output/summary/summary.h"
#include "output/text.h"
#include "record/recording.h"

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

static int record_and_answer(Recording *recording, const RecordingOptions *options, bool quiet)
{
    bool interactive = !quiet && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    if (interactive && options->pid && options->duration_ns == 0)
        fprintf(stderr, "dwell: recording process %d; Ctrl-C ends that and leaves it running.\n",
                options->pid);
    if (interactive && recording_is_of_machine(options) && !options->command &&
        options->duration_ns == 0)
        fputs("dwell: recording; Ctrl-C ends that and gives the summary.\n", stderr);

    g_autoptr(GError) error = NULL;
    bool recorded = recording_run(recording, interactive ? show_progress : NULL, &error);
    clear_progress();
    if (!recorded) {
        g_autofree char *message = recording_explain_failure(recording, error);
        cli_fail(message);
        int status = recording_wait(recording);
        if (status != 0)
            fprintf(stderr, "dwell: the program's own exit status was %d.\n", status);
        return EXIT_OWN_FAILURE;
    }

    if (!quiet && options->analyses.mpi && recording_has_child(recording))
        fputs("dwell: the recording is complete. The summary follows when the job ends.\n", stderr);
    if (!local_job_finish(recording, options, &error))
        cli_fail(error->message);
    g_clear_error(&error);
    /* The program may have moved or deleted the result; that is no reason to hide its status. */
    if (!quiet && !output_summary_of_file(recording_path(recording), stderr, &error))
        cli_fail(error->message);
    if (!quiet && recording_has_child(recording))
        fputs("dwell: the recording is complete. The program runs on, and Dwell waits for it.\n",
              stderr);
    return recording_wait(recording);
}

/* Returns only if the program cannot be run. */
static int run_as_rank(const Request *request)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *folder = unwatched_folder(&request->options);
    g_autofree char *word = text_shell_word(folder);
    if (unwatched_prepare(folder) && !request->quiet)
        fprintf(stderr, "dwell: recording; when the job has ended: dwell merge %s\n", word);
    unwatched_enter(&request->options, folder, &error);
    cli_fail(error->message);
    return recording_failure_status(error);
}

int command_run(int argc, char **argv)
{
    static const RequestHelp help = {
        .operands = "[--] COMMAND...",
        .summary =
            "Runs COMMAND with all its threads and child processes, and then says on stderr\n"
            "where the time went. The exit status is the command's.\n\n"
            "Started by an MPI launcher, as in `srun dwell run -a mpi -o DIR ./app`, it keeps\n"
            "each node's result in DIR, for `dwell merge DIR`.",
        .examples = "  dwell run ./app --its-own-option\n"
                    "  dwell run -a threading,io -o slow.dwell ./app\n"
                    "  dwell run --trace 'parse*' ./app\n"
                    "  dwell run -p 4121 -d 10",
        .output = "The result (default: PROGRAM.N.dwell)",
    };
    g_auto(Request) request = {0};
    int status = EXIT_SUCCESS;
    if (!request_parse(&request, &help, argc, argv, &status))
        return status;
    if (!request.options.command && !request.options.pid &&
        !recording_is_of_machine(&request.options)) {
        cli_wrong_call("run", "run takes either a command or -p PID, or --system or --cgroup.");
        return EXIT_OWN_FAILURE;
    }

    if (unwatched_is_meant(&request.options))
        return run_as_rank(&request);

    g_autoptr(GError) error = NULL;
    g_autoptr(Recording) recording = recording_start(&request.options, &error);
    if (recording)
        return record_and_answer(recording, &request.options, request.quiet);
    cli_fail(error->message);
    return recording_failure_status(error);
}
