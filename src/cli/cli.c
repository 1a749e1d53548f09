#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "output/target.h"
#include "output/text.h"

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

static int print_help(GOptionContext *context, const char *command)
{
    g_autofree char *help = g_option_context_get_help(context, false, NULL);
    g_autofree char *plain = in_ascii(help);
    g_autoptr(GString) text = g_string_new(g_strchomp(plain));
    g_autofree char *usage = g_strdup_printf("dwell %s [OPTION", command);
    g_string_replace(text, "dwell [OPTION", usage, 1);
    g_string_replace(text, "Application Options:", "Options:", 1);
    return cli_print(g_string_append_c(text, '\n')->str);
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

bool cli_parse(GOptionContext *context, int *argc, char ***argv, int *status)
{
    static gboolean wants_help;
    static const GOptionEntry entries[] = {
        {"help", 'h', 0, G_OPTION_ARG_NONE, &wants_help, "Show this help", NULL},
        {0},
    };
    const char *command = (*argv)[0];
    g_option_context_set_help_enabled(context, false);
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, argc, argv, &error)) {
        g_autofree char *cause = in_ascii(error->message);
        cause[0] = g_ascii_tolower(cause[0]);
        *status = cli_wrong_call(command, "%s.", cause);
        return false;
    }
    if (wants_help) {
        *status = print_help(context, command);
        return false;
    }
    drop_separator(argc, *argv, g_option_context_get_strict_posix(context));
    return true;
}
