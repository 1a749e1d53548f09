#include "cli/cli.h"
#include "cli/commands.h"
#include "output/target.h"
#include "output/terminal.h"
#include "record/checkup.h"

enum {
    SUBJECT_COLUMN = 9,
    FINDING_COLUMN = 24,
    DEFAULT_WIDTH = 80,
};

static void print_check(Terminal *terminal, const Check *check)
{
    static const struct {
        const char *word;
        Style style;
    } verdicts[] = {
        [CHECK_FINE] = {"ok", STYLE_ACCENT},
        [CHECK_LIMITED] = {"limited", STYLE_WARNING},
        [CHECK_BROKEN] = {"broken", STYLE_FAILURE},
    };
    terminal_put(terminal, verdicts[check->verdict].style, verdicts[check->verdict].word);
    terminal_move_to(terminal, SUBJECT_COLUMN);
    terminal_put(terminal, STYLE_STRONG, check->subject);
    terminal_move_to(terminal, FINDING_COLUMN);
    terminal_paragraph(terminal, STYLE_PLAIN, check->finding);
    if (!check->remedy)
        return;
    terminal_move_to(terminal, SUBJECT_COLUMN);
    terminal_put(terminal, STYLE_FAINT, "  to lift it:");
    terminal_move_to(terminal, FINDING_COLUMN);
    terminal_put(terminal, STYLE_STRONG, check->remedy);
    terminal_end_line(terminal);
}

int command_doctor(int argc, char **argv)
{
    g_auto(Syntax) syntax = {
        .summary = "Tries what Dwell needs of this machine, and says how to "
                   "lift each limit.\nFails only if no sampler can work.",
    };
    int status = EXIT_SUCCESS;
    if (!cli_parse(&syntax, &argc, &argv, &status))
        return status;
    if (argc > 1)
        return cli_wrong_call("doctor", "doctor takes no arguments.");

    g_autoptr(GArray) checks = checkup_run();
    g_autoptr(Terminal) terminal = terminal_new(stdout, DEFAULT_WIDTH);
    for (guint i = 0; i < checks->len; i++) {
        const Check *check = &g_array_index(checks, Check, i);
        print_check(terminal, check);
        if (check->verdict == CHECK_BROKEN)
            status = EXIT_FAILURE;
    }
    g_autoptr(GError) error = NULL;
    return output_finish(stdout, "to stdout", &error) ? status : cli_fail(error->message);
}
