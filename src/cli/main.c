/* Picks the command. Signals, descriptors and the environment stay as they came, because `run`
 * hands them on to the user's program. */
#include <locale.h>
#include <stdio.h>

#include "cli/cli.h"
#include "cli/commands.h"

static char *usage(void)
{
    GString *text = g_string_new("Dwell shows where a program's time goes.\n\n"
                                 "Usage:\n  dwell COMMAND [OPTION...]\n\nCommands:\n");
    for (const Command *command = commands; command->name; command++)
        if (command->purpose)
            g_string_append_printf(text, "  %-9s%s\n", command->name, command->purpose);
    g_string_append(text,
                    "\nStart with `dwell run ./your-program`.\n"
                    "`dwell help COMMAND` lists its options; `dwell --version` the release.\n");
    return g_string_free(text, false);
}

static bool asks_for_help(const char *word)
{
    return g_str_equal(word, "help") || g_str_equal(word, "--help") || g_str_equal(word, "-h");
}

static int dispatch(int argc, char **argv)
{
    const Command *command = commands_find(argv[0]);
    if (command)
        return command->function(argc, argv);
    if (argv[0][0] == '-')
        return cli_wrong_call("", "unknown option %s: options come after the command.", argv[0]);
    g_autofree char *program = g_find_program_in_path(argv[0]);
    if (program)
        return cli_wrong_call("", "there is no command '%s'. To profile it: dwell run %s", argv[0],
                              argv[0]);
    return cli_wrong_call("", "there is no command '%s'.", argv[0]);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, ""); /* The character set only: numbers are the same everywhere. */
    g_set_prgname("dwell");
    g_autofree char *help = usage();
    if (argc < 2) {
        fputs(help, stderr);
        return EXIT_WRONG_CALL;
    }
    if (g_str_equal(argv[1], "--version"))
        return cli_print("dwell " DWELL_VERSION "\n");
    if (!asks_for_help(argv[1]))
        return dispatch(argc - 1, argv + 1);
    if (argc == 2 || asks_for_help(argv[2]))
        return cli_print(help);
    return dispatch(2, (char *[]){argv[2], "--help", NULL});
}
