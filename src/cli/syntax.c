#include "cli/syntax.h"

#include <string.h>

void syntax_add_group(Syntax *syntax, const char *title, const Option *options)
{
    if (!syntax->options)
        syntax->options = g_array_new(false, false, sizeof(Option));
    for (; options->name; options++) {
        Option option = *options;
        option.group = title;
        g_array_append_val(syntax->options, option);
    }
}

void syntax_add(Syntax *syntax, const Option *options)
{
    syntax_add_group(syntax, NULL, options);
}

GPtrArray *syntax_shown_options(const Syntax *syntax)
{
    GPtrArray *shown = g_ptr_array_new();
    for (guint i = 0; i < syntax->options->len; i++) {
        Option *option = &g_array_index(syntax->options, Option, i);
        if (*option->name && !(option->flags & G_OPTION_FLAG_HIDDEN))
            g_ptr_array_add(shown, option);
    }
    return shown;
}

const Option *syntax_find(const Syntax *syntax, const char *word)
{
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    for (guint i = 0; i < syntax->options->len; i++) {
        const Option *option = &g_array_index(syntax->options, Option, i);
        if (*option->name && g_str_has_prefix(name, "--") && g_str_equal(name + 2, option->name))
            return option;
        if (option->letter && g_str_equal(name, ((char[]){'-', option->letter, '\0'})))
            return option;
    }
    return NULL;
}

static GOptionGroup *add_group(GOptionContext *parser, const char *title)
{
    g_autofree char *heading = g_strconcat(title, ":", NULL);
    GOptionGroup *group = g_option_group_new(title, heading, "", NULL, NULL);
    g_option_context_add_group(parser, group);
    return group;
}

GOptionContext *syntax_new_parser(const Syntax *syntax)
{
    GOptionContext *parser = g_option_context_new(syntax->operands);
    g_option_context_set_summary(parser, syntax->summary);
    g_option_context_set_help_enabled(parser, false);
    g_option_context_set_strict_posix(parser, (syntax->takes & TAKES_COMMAND) != 0);
    GOptionGroup *main_group = g_option_group_new("main", "", "", syntax->callback_data, NULL);
    g_option_context_set_main_group(parser, main_group);

    GOptionGroup *group = main_group;
    const char *title = NULL;
    for (guint i = 0; i < syntax->options->len; i++) {
        const Option *option = &g_array_index(syntax->options, Option, i);
        if (option->group != title)
            group = option->group ? add_group(parser, option->group) : main_group;
        title = option->group;
        const GOptionEntry entries[] = {
            {option->name, option->letter, option->flags, option->kind, option->place,
             option->purpose, option->value},
            {0},
        };
        g_option_group_add_entries(group, entries);
    }
    return parser;
}

void syntax_clear(Syntax *syntax)
{
    g_clear_pointer(&syntax->options, g_array_unref);
}
