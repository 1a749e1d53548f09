#include "ui/top/top.h"

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/request.h"
#include "cli/subject.h"
#include "store/format.h"

/* By its ending or, since -o takes any name, by what is in it. */
static bool names_a_result(const char *word)
{
    if (g_str_has_suffix(word, STORE_SUFFIX))
        return true;
    g_autoptr(Result) result = result_open(word, NULL);
    return result != NULL;
}

static int browse(const Request *request)
{
    if (request->has_options)
        return cli_wrong_call("top", "those options are for recording: add a command or -p PID, "
                                     "or leave them out to browse a result.");
    char **words = request->options.command;
    if (words && words[1])
        return cli_wrong_call(
            "top",
            "browsing a result takes no further arguments: leave out what follows %s.\n"
            "Keys choose the measure and the filters, and ? lists them.",
            words[0]);
    g_auto(Subject) subject = {.path = words ? g_strdup(words[0]) : NULL};
    if (!subject_find_result(&subject))
        return EXIT_FAILURE;
    g_autoptr(GError) error = NULL;
    return top_browse(subject.path, request->sources, &error) ? EXIT_SUCCESS
                                                              : cli_fail(error->message);
}

int command_top(int argc, char **argv)
{
    static const RequestHelp help = {
        .operands = "[[--] COMMAND... | FILE]",
        .summary = "Shows live where the time of COMMAND, or of a running process, goes. Given a\n"
                   "result, or nothing for the newest one here, browses that. ? lists the keys.\n"
                   "The exit status is the command's.",
        .examples = "  dwell top ./app\n"
                    "  dwell top -p 4121\n"
                    "  dwell top app.1.dwell",
        .output = "Keep the result (default: only if you press K)",
        .browses = true,
    };
    g_auto(Request) request = {0};
    int status = EXIT_SUCCESS;
    if (!request_parse(&request, &help, argc, argv, &status))
        return status;
    const RecordingOptions *options = &request.options;
    if (!options->pid && !recording_is_of_machine(options) &&
        (!options->command || names_a_result(options->command[0])))
        return browse(&request);

    g_autoptr(GError) error = NULL;
    status = top_watch(options, request.sources, request.quiet, &error);
    if (error)
        cli_fail(error->message);
    return status;
}
