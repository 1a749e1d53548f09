#include "race/words.h"

#include <stdbool.h>
#include <string.h>

static bool has_shell_syntax(const char *command)
{
    char quote = 0;
    for (const char *at = command; *at; at++) {
        const char *special = quote == '\'' ? "" : quote ? "$`\\" : "$`\\|&;<>()*?[{~#!\n";
        if (strchr(special, *at))
            return true;
        if (*at == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *at))
            quote = *at;
    }
    return false;
}

GStrv words_without_shell(const char *command)
{
    g_auto(GStrv) words = NULL;
    if (has_shell_syntax(command) || !g_shell_parse_argv(command, NULL, &words, NULL) ||
        strchr(words[0], '='))
        return NULL;
    g_autofree char *program = g_find_program_in_path(words[0]);
    return program || strchr(words[0], '/') ? g_steal_pointer(&words) : NULL;
}

GStrv words_for_shell(const char *shell, const char *command)
{
    return g_strdupv((char *[]){(char *)shell, "-c", (char *)command, NULL});
}
