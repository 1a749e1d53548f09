#include "files/shell.h"

#include <glib.h>

char *shell_word(const char *raw, const char *plain_marks, bool is_utf8_plain)
{
    bool is_plain = *raw;
    for (const char *at = raw; *at; at++)
        is_plain &= g_ascii_isalnum(*at) || strchr("-./_", *at) || strchr(plain_marks, *at) ||
                    (is_utf8_plain && (*at & 0x80));
    return is_plain ? g_strdup(raw) : g_shell_quote(raw);
}

char *shell_line(char *const *words, char *(*quote)(const char *word))
{
    GString *line = g_string_new(NULL);
    for (char *const *word = words; *word; word++) {
        g_autofree char *quoted = quote(*word);
        g_string_append_printf(line, "%s%s", word == words ? "" : " ", quoted);
    }
    return g_string_free(line, false);
}
