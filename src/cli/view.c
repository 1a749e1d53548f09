#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/subject.h"
#include "ui/server/viewing.h"

int command_view(int argc, char **argv)
{
    g_autofree char *port = NULL;
    g_autofree char *address = NULL;
    gboolean no_browser = false;
    const Option entries[] = {
        {"port", 0, 0, G_OPTION_ARG_FILENAME, &port, "The port (default: a free one)", "N"},
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &address, "The address (default: 127.0.0.1)",
         "ADDRESS"},
        {"no-browser", 0, 0, G_OPTION_ARG_NONE, &no_browser, "Only print where the page is", NULL},
        {0},
    };
    g_auto(Syntax) syntax = {
        .operands = "[FILE]",
        .summary = "Shows a result in the browser. Without FILE, takes the newest one here.\n"
                   "For a page to keep or send, use: dwell export --format html -o PAGE.html",
    };
    syntax_add(&syntax, entries);

    g_auto(Subject) subject = {0};
    int status;
    if (!subject_parse(&subject, &syntax, argc, argv, &status))
        return status;
    guint64 number = 0;
    if (port && !g_ascii_string_to_unsigned(port, 10, 0, G_MAXUINT16, &number, NULL))
        return cli_wrong_call("view", "--port takes a number up to 65535, not '%s'.", port);
    if (!subject_find_result(&subject))
        return EXIT_FAILURE;
    ViewingOptions options = {address ?: "127.0.0.1", number, !no_browser};
    g_autoptr(GError) error = NULL;
    return viewing_run(subject.path, &subject.filter, &options, &error)
               ? EXIT_SUCCESS
               : subject_fail("view", error);
}
