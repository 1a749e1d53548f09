/* The command that the summary ends with. */
#include "output/summary/sections.h"
#include "output/text.h"

static void add_option(GString *command, const char *option, const char *value)
{
    g_autofree char *word = text_shell_word(value);
    g_string_append_printf(command, " --%s%c%s", option, *value == '-' ? '=' : ' ', word);
}

static void add_filter(GString *command, const Filter *filter, bool has_function)
{
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        for (char **name = filter->names[kind]; name && *name; name++)
            if (kind != FILTER_FUNCTION || !has_function)
                add_option(command, filter_noun(kind), *name);
    if (filter->frames.keeps_interpreter)
        g_string_append(command, " --interpreter-frames");
    if (filter->frames.drops_inlined)
        g_string_append(command, " --no-inline");
    if (filter->from_ns > 0)
        g_string_append_printf(command, " --from %.15g", (double)filter->from_ns / 1e9);
    if (filter->to_ns != FILTER_NO_END)
        g_string_append_printf(command, " --to %.15g", (double)filter->to_ns / 1e9);
}

static void put_command(Terminal *terminal, const char *reason, const char *command)
{
    screen_put_heading(terminal, "Next", reason);
    terminal_move_to(terminal, SCREEN_INDENT);
    terminal_put(terminal, STYLE_ACCENT, command);
    terminal_end_line(terminal);
}

static void put_next_recording(const Screen *screen)
{
    const Result *result = screen->result;
    const char *program = result->run.command ? result->run.command : "COMMAND";
    g_autofree char *command =
        result->run.attached == 1 && result->process_count > 1
            ? g_strdup_printf("dwell run -a threading -p %d", result->processes[1].pid)
            : g_strdup_printf("dwell run -a threading %s%s", *program == '-' ? "-- " : "", program);
    put_command(screen->terminal, "see what it waits for", command);
}

void screen_put_next_step(const Screen *screen, const Filter *filter)
{
    const Overview *overview = screen->overview;
    if (!overview->next_view) {
        put_next_recording(screen);
        return;
    }
    const char *path = screen->result->path;
    g_autofree char *not_an_option = g_strconcat(*path == '-' ? "./" : "", path, NULL);
    g_autofree char *file = text_shell_word(not_an_option);
    g_autoptr(GString) command = g_string_new(NULL);
    g_string_printf(command, "dwell report %s --view %s", file, overview->next_view);
    if (overview->next_function)
        add_option(command, "function", overview->next_function);
    add_filter(command, filter, overview->next_function);
    put_command(screen->terminal, overview->next_reason, command->str);
}
