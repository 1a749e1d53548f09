/* `dwell complete WORD...` tells the shells' scripts what may stand for the last word, which is the
 * one being typed. Each line of the answer is one of these, with tabs between its fields:
 *
 *     word TEXT PURPOSE    a candidate; after "--option=", for the value alone
 *     files, folders, results, pids
 *     command N            the words from the Nth on, counted from 1, are a command of their own */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/commands.h"

static void offer(const char *typed, const char *start, const char *rest, const char *purpose)
{
    g_autofree char *word = g_strconcat(start, rest, NULL);
    g_autofree char *one_line = g_strdelimit(g_strdup(purpose ?: ""), "\t\n", ' ');
    if (g_str_has_prefix(word, typed))
        printf("word\t%s\t%s\n", word, one_line);
}

static void offer_commands(const char *typed)
{
    for (const Command *command = commands; command->name; command++)
        if (command->purpose)
            offer(typed, "", command->name, command->purpose);
}

static void offer_choices(const Choices *choices, const char *typed)
{
    const char *comma = choices->are_joined ? strrchr(typed, ',') : NULL;
    g_autofree char *start = g_strndup(typed, comma ? comma + 1 - typed : 0);
    g_auto(GStrv) chosen = g_strsplit(start, ",", 0);
    g_autoptr(GArray) list = choices_list(choices);
    for (guint i = 0; i < list->len; i++) {
        const Choice *choice = &g_array_index(list, Choice, i);
        if (!g_strv_contains((const char *const *)chosen, choice->name))
            offer(typed, start, choice->name, choice->purpose);
    }
}

static void offer_value(const Option *option, const char *typed)
{
    static const struct {
        const char *value, *answer;
    } kinds[] = {{"FILE", "files"}, {"OUT", "files"}, {"DIR", "folders"}, {"PID", "pids"}};
    if (option->choices)
        offer_choices(option->choices, typed);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (g_str_equal(option->value, kinds[i].value))
            puts(kinds[i].answer);
}

static void offer_options(const Syntax *syntax, const char *typed)
{
    const Option *named = syntax_find(syntax, typed);
    const char *equals = strchr(typed, '=');
    if (named && named->value && equals && typed[1] == '-') {
        offer_value(named, equals + 1);
        return;
    }
    g_autoptr(GPtrArray) options = syntax_shown_options(syntax);
    for (guint i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        offer(typed, "--", option->name, option->purpose);
        if (option == named)
            offer(typed, "-", (char[]){option->letter, '\0'}, option->purpose);
    }
}

/* The option whose value is the next word, or NULL. Letters may stand together, as in -qo. */
static const Option *awaiting_value(const Syntax *syntax, const char *word)
{
    const char last[] = {'-', word[strlen(word) - 1], '\0'};
    bool may_bundle = word[1] != '-' && !(syntax->takes & TAKES_COMMAND_AFTER_SEPARATOR);
    const Option *option = syntax_find(syntax, may_bundle ? last : word);
    return option && option->value && !strchr(word, '=') ? option : NULL;
}

static void offer_operands(Takes takes, int position)
{
    if (takes & (TAKES_COMMAND | TAKES_PROGRAMS))
        printf("command\t%d\n", position);
    if (takes & TAKES_RESULTS)
        puts("results");
    if (takes & TAKES_FILES)
        puts("files");
}

/* `context` is the arguments: "complete", the command's name, and its words. */
static void complete_arguments(const Syntax *syntax, void *context)
{
    char **words = context;
    const int last = (int)g_strv_length(words) - 1;
    const Option *awaiting = NULL;
    Takes takes = syntax->takes;
    bool options_ended = false;
    for (int i = 2; i < last; i++) {
        if (awaiting) {
            awaiting = NULL;
        } else if (!options_ended && g_str_equal(words[i], "--")) {
            options_ended = true;
            takes = takes & TAKES_COMMAND_AFTER_SEPARATOR ? TAKES_COMMAND : takes;
        } else if (!options_ended && words[i][0] == '-') {
            awaiting = awaiting_value(syntax, words[i]);
        } else if (takes & TAKES_COMMAND) {
            offer_operands(TAKES_COMMAND, i);
            return;
        }
    }
    if (awaiting && g_strv_contains((const char *[]){"COMMAND", "PROGRAM", NULL}, awaiting->value))
        offer_operands(TAKES_PROGRAMS, last);
    else if (awaiting)
        offer_value(awaiting, words[last]);
    else if (!options_ended && (words[last][0] == '-' || !takes))
        offer_options(syntax, words[last]);
    else
        offer_operands(takes, last);
}

int command_complete(int argc, char **argv)
{
    if (argc < 2)
        return cli_wrong_call("", "`dwell complete` is for the shells' completion to run.");
    const char *typed = argv[argc - 1];
    const Command *command = commands_find(argv[1]);
    if (argc == 2 && typed[0] == '-') {
        offer(typed, "--", "help", "List the commands");
        offer(typed, "--", "version", "Print the release");
    } else if (argc == 2) {
        offer_commands(typed);
        offer(typed, "", "help", "List a command's options");
    } else if (argc == 3 && g_str_equal(argv[1], "help")) {
        offer_commands(typed);
    } else if (command && command->purpose) {
        cli_read_syntax(command, complete_arguments, argv);
    }
    return cli_print("");
}
