/* `dwell man-pages DIR` writes dwell.1 and a page for each command. The build runs it. */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/manual/overview.h"

/* What roff would take for markup, or set as a hyphen or a quotation mark, which no shell takes. */
static void put_text(GString *page, const char *text)
{
    static const char special[] = "\\-'`\"~^";
    static const char *const spelled[] = {"\\e",   "\\-",   "\\(aq", "\\(ga",
                                          "\\(dq", "\\(ti", "\\(ha"};
    if (*text == '.')
        g_string_append(page, "\\&");
    for (; *text; text++) {
        const char *found = strchr(special, *text);
        if (found)
            g_string_append(page, spelled[found - special]);
        else
            g_string_append_c(page, *text);
    }
}

static void put_in_font(GString *page, char font, const char *text)
{
    g_string_append_printf(page, "\\f%c", font);
    put_text(page, text);
    g_string_append(page, "\\fR");
}

/* What stands between backquotes is bold. */
static void put_line(GString *page, const char *line)
{
    g_auto(GStrv) parts = g_strsplit(line, "`", 0);
    for (int i = 0; parts[i]; i++) {
        if (i % 2)
            put_in_font(page, 'B', parts[i]);
        else
            put_text(page, parts[i]);
    }
    g_string_append_c(page, '\n');
}

static void put_paragraphs(GString *page, const char *text)
{
    g_auto(GStrv) paragraphs = g_strsplit(text, "\n\n", 0);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        bool is_example = **paragraph == ' ';
        g_string_append(page, paragraph > paragraphs ? ".PP\n" : "");
        g_string_append(page, is_example ? ".nf\n" : "");
        g_auto(GStrv) lines = g_strsplit(*paragraph, "\n", 0);
        for (char **line = lines; *line; line++)
            put_line(page, *line);
        g_string_append(page, is_example ? ".fi\n" : "");
    }
}

/* A title such as "Views, and their columns" is too long for a heading, and goes below it. */
static void put_heading(GString *page, const char *title)
{
    size_t length = strcspn(title, ",(");
    g_autofree char *heading = g_strchomp(g_ascii_strup(title, (gssize)length));
    g_string_append_printf(page, ".SH %s\n", heading);
    g_autofree char *sentence = g_strconcat(title, ":", NULL);
    if (title[length])
        put_line(page, sentence);
}

static void put_section(GString *page, const char *title, const char *text)
{
    if (!text)
        return;
    put_heading(page, title);
    put_paragraphs(page, text);
}

static void put_item(GString *page, const char *name, const char *purpose)
{
    g_string_append(page, ".TP\n");
    put_in_font(page, 'B', name);
    g_string_append_c(page, '\n');
    put_line(page, purpose);
}

static void put_choices(GString *page, const Choices *choices)
{
    put_heading(page, choices->title);
    g_autoptr(GArray) list = choices_list(choices);
    for (guint i = 0; i < list->len; i++) {
        const Choice *choice = &g_array_index(list, Choice, i);
        put_item(page, choice->name, choice->purpose);
        g_string_append(page, choice->columns ? ".br\n" : "");
        for (const Column *column = choice->columns; column && column->name; column++) {
            put_in_font(page, 'I', column->name);
            g_string_append_c(page, '\n');
        }
    }
}

static void put_option(GString *page, const Option *option)
{
    g_string_append(page, ".TP\n");
    if (option->letter)
        g_string_append_printf(page, "\\fB\\-%c\\fR, ", option->letter);
    g_autofree char *name = g_strconcat("--", option->name, NULL);
    put_in_font(page, 'B', name);
    if (option->value) {
        g_string_append_c(page, ' ');
        put_in_font(page, 'I', option->value);
    }
    g_string_append_c(page, '\n');
    put_line(page, option->purpose);
}

static void put_options(GString *page, const Syntax *syntax)
{
    g_autoptr(GPtrArray) options = syntax_shown_options(syntax);
    put_heading(page, "Options");
    for (guint i = 0; i < options->len; i++)
        if (!((const Option *)options->pdata[i])->group)
            put_option(page, options->pdata[i]);
    const char *group = NULL;
    for (guint i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        if (option->group && option->group != group)
            put_heading(page, option->group);
        if ((group = option->group))
            put_option(page, option);
    }
    for (guint i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        if (option->choices && option->choices->title)
            put_choices(page, option->choices);
    }
}

/* It has no date, so that every build gives the same pages. Names are never hyphenated. */
static GString *page_new(const char *name, const char *purpose)
{
    GString *page = g_string_new(NULL);
    g_autofree char *title = g_ascii_strup(name, -1);
    g_autofree char *line =
        g_strdup_printf("%s - %c%s", name, g_ascii_tolower(*purpose), purpose + 1);
    g_string_printf(page, ".nr HY 0\n.TH %s 1 \"\" \"Dwell %s\" \"Dwell Manual\"\n.nh\n.ad l\n",
                    title, DWELL_VERSION);
    put_section(page, "Name", line);
    return page;
}

typedef struct {
    const Command *command;
    GString *page;
} Draft;

static void describe_command(const Syntax *syntax, void *context)
{
    Draft *draft = context;
    g_autofree char *usage =
        g_strdup_printf("`dwell %s` [OPTION...] %s", draft->command->name, syntax->operands ?: "");
    put_section(draft->page, "Synopsis", g_strchomp(usage));
    put_section(draft->page, "Description", syntax->summary);
    put_options(draft->page, syntax);
    put_section(draft->page, "Notes", syntax->notes);
    put_section(draft->page, "Examples", syntax->examples);
    put_section(draft->page, "See also", "`dwell`(1)");
}

static GString *overview_new(void)
{
    GString *page = page_new("dwell", overview.purpose);
    put_section(page, "Synopsis", overview.synopsis);
    put_section(page, "Description", overview.description);
    put_heading(page, "Commands");
    for (const Command *command = commands; command->name; command++) {
        if (!command->purpose)
            continue;
        g_string_append_printf(page, ".TP\n.BR dwell\\-%s (1)\n", command->name);
        put_line(page, command->purpose);
    }
    put_section(page, "Examples", overview.examples);
    put_choices(page, &overview.statuses);
    put_choices(page, &overview.variables);
    put_section(page, "See also", overview.see_also);
    return page;
}

static bool save(const char *folder, const char *name, const GString *page, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/%s.1", folder, name);
    return g_file_set_contents_full(path, page->str, (gssize)page->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0644, error);
}

int command_man_pages(int argc, char **argv)
{
    if (argc != 2 || argv[1][0] == '-')
        return cli_wrong_call("", "`dwell man-pages` takes the folder to write the pages in.");
    g_mkdir_with_parents(argv[1], 0755); /* If that fails, so does the first page, and says why. */
    g_autoptr(GError) error = NULL;
    g_autoptr(GString) first = overview_new();
    if (!save(argv[1], "dwell", first, &error))
        return cli_fail(error->message);
    for (const Command *command = commands; command->name; command++) {
        if (!command->purpose)
            continue;
        g_autofree char *name = g_strconcat("dwell-", command->name, NULL);
        g_autoptr(GString) page = page_new(name, command->purpose);
        cli_read_syntax(command, describe_command, &(Draft){command, page});
        if (!save(argv[1], name, page, &error))
            return cli_fail(error->message);
    }
    return EXIT_SUCCESS;
}
