#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "output/target.h"
#include "output/text.h"

static struct {
    SyntaxReader *read;
    void *context;
} help_reader;

int cli_fail(const char *message)
{
    g_auto(GStrv) lines = g_strsplit(message, "\n", 0);
    for (char **line = lines; *line; line++) {
        g_autofree char *safe = text_escape(*line);
        fprintf(stderr, "%-7s%s\n", line == lines ? "dwell:" : "", safe);
    }
    return EXIT_FAILURE;
}

int cli_wrong_call(const char *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *message =
        g_strdup_printf("%s\nSee `dwell help%s%s`.", cause, *command ? " " : "", command);
    cli_fail(message);
    return EXIT_WRONG_CALL;
}

int cli_print(const char *text)
{
    g_autoptr(GError) error = NULL;
    fputs(text, stdout);
    return output_finish(stdout, "to stdout", &error) ? EXIT_SUCCESS : cli_fail(error->message);
}

/* GLib's own words hold a few characters that not every locale can show. */
static char *in_ascii(const char *text)
{
    GString *plain = g_string_new(text);
    g_string_replace(plain, "…", "...", 0);
    g_string_replace(plain, "“", "'", 0);
    g_string_replace(plain, "”", "'", 0);
    return g_string_free(plain, false);
}

static void append_paragraph(GString *text, const char *paragraph)
{
    if (paragraph)
        g_string_append_printf(text, "\n\n%s", paragraph);
}

int cli_help(const Syntax *syntax, const char *command)
{
    if (help_reader.read) {
        help_reader.read(syntax, help_reader.context);
        return EXIT_SUCCESS;
    }
    g_autoptr(GOptionContext) parser = syntax_new_parser(syntax);
    g_autofree char *help = g_option_context_get_help(parser, false, NULL);
    g_autofree char *plain = in_ascii(help);
    g_autoptr(GString) text = g_string_new(g_strchomp(plain));
    g_autofree char *usage = g_strdup_printf("dwell %s [OPTION", command);
    g_string_replace(text, "dwell [OPTION", usage, 1);
    g_string_replace(text, "Application Options:", "Options:", 1);
    g_autoptr(GPtrArray) options = syntax_shown_options(syntax);
    for (guint i = 0; i < options->len; i++) {
        const Choices *choices = ((const Option *)options->pdata[i])->choices;
        g_autofree char *listed = choices && choices->title ? choices_describe(choices) : NULL;
        append_paragraph(text, listed);
    }
    append_paragraph(text, syntax->notes);
    return cli_print(g_string_append_c(text, '\n')->str);
}

void cli_read_syntax(const Command *command, SyntaxReader *reader, void *context)
{
    help_reader.read = reader;
    help_reader.context = context;
    command->function(2, (char *[]){(char *)command->name, "--help", NULL});
    help_reader.read = NULL;
}

static void drop_separator(int *argc, char **argv, bool options_end_early)
{
    for (int i = 1; i < *argc && (i == 1 || !options_end_early); i++) {
        if (g_str_equal(argv[i], "--")) {
            memmove(&argv[i], &argv[i + 1], (*argc - i) * sizeof *argv);
            --*argc;
            return;
        }
    }
}

bool cli_parse(Syntax *syntax, int *argc, char ***argv, int *status)
{
    const char *command = (*argv)[0];
    gboolean wants_help = false;
    syntax_add(syntax, (Option[]){CLI_HELP(&wants_help), {0}});
    g_autoptr(GOptionContext) context = syntax_new_parser(syntax);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, argc, argv, &error)) {
        g_autofree char *cause = in_ascii(error->message);
        cause[0] = g_ascii_tolower(cause[0]);
        *status = cli_wrong_call(command, "%s.", cause);
        return false;
    }
    if (wants_help) {
        *status = cli_help(syntax, command);
        return false;
    }
    drop_separator(argc, *argv, g_option_context_get_strict_posix(context));
    return true;
}
