/* What commands share: options, help and errors. */
#pragma once

#include "cli/commands.h"
#include "cli/syntax.h"

#define EXIT_WRONG_CALL 2

/* Prints "dwell: message" on stderr, escaped, with later lines indented. Returns EXIT_FAILURE. */
int cli_fail(const char *message);

/* Prints the same, with a pointer to the help of `command`. Returns EXIT_WRONG_CALL. */
int cli_wrong_call(const char *command, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Prints on stdout, and returns the exit status. */
int cli_print(const char *text);

/* Takes the options, and a "--" after them, out of the arguments; adds -h and --help.
 * Returns false if the command should end with `*status`: after its help, or a wrong call. */
bool cli_parse(Syntax *syntax, int *argc, char ***argv, int *status);

/* For a command that parses its own words: prints its help, and returns the exit status. */
int cli_help(const Syntax *syntax, const char *command);

/* Asks the command for its help, and has `reader` see the syntax where that would be printed. */
typedef void SyntaxReader(const Syntax *syntax, void *context);
void cli_read_syntax(const Command *command, SyntaxReader *reader, void *context);

#define CLI_HELP(place)                                                                            \
    {                                                                                              \
        "help", 'h', 0, G_OPTION_ARG_NONE, place, "Show this help"                                 \
    }

/* An option of every command that shows source. */
#define CLI_SOURCE_ENCODING(place)                                                                 \
    {                                                                                              \
        "source-encoding", 0, 0, G_OPTION_ARG_FILENAME, place,                                     \
            "That of source which is not UTF-8, as in GBK or latin1", "NAME"                       \
    }
