/* How a command is called. Its parser, help, man page and completion are all made from this. */
#pragma once

#include "cli/choices.h"

/* A GOptionEntry, and what its value may be. Declare values as G_OPTION_ARG_FILENAME, which alone
 * keeps their bytes in every locale. */
typedef struct {
    const char *name;
    char letter;
    int flags;
    GOptionArg kind;
    void *place;
    const char *purpose;
    const char *value;      /* FILE, OUT, DIR, PID, COMMAND and PROGRAM are completed as such */
    const Choices *choices; /* or NULL */
    const char *group;      /* its title, which syntax_add_group sets; NULL for the main one */
} Option;

typedef enum {
    TAKES_FILES = 1 << 0,
    TAKES_RESULTS = 1 << 1,
    TAKES_PROGRAMS = 1 << 2,
    TAKES_COMMAND = 1 << 3, /* whose first word ends the options */
    TAKES_COMMAND_AFTER_SEPARATOR = 1 << 4,
} Takes;

/* In its texts, an empty line parts paragraphs, and an indented line is an example. */
typedef struct {
    const char *operands; /* as the usage shows them, or NULL */
    Takes takes;
    const char *summary;
    const char *notes;    /* after the options, or NULL */
    const char *examples; /* for the man page, or NULL */
    void *callback_data;
    GArray *options; /* Option */
} Syntax;

/* `options` ends with a NULL name, and is copied. Its strings are not. */
void syntax_add(Syntax *syntax, const Option *options);
void syntax_add_group(Syntax *syntax, const char *title, const Option *options);

/* The options that help shows, as const Option *. */
GPtrArray *syntax_shown_options(const Syntax *syntax);

/* The one that `word` names, as in "-o", "--output" or "--output=x"; or NULL. */
const Option *syntax_find(const Syntax *syntax, const char *word);

/* It does not take -h or --help by itself. */
GOptionContext *syntax_new_parser(const Syntax *syntax);

void syntax_clear(Syntax *syntax);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Syntax, syntax_clear)
