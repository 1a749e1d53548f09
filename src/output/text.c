#include "output/text.h"

#include <stdbool.h>
#include <string.h>

#include "analysis/names.h"
#include "files/shell.h"

#define LEAST_STUB 4

static bool is_harmless(gunichar c)
{
    bool moves_text = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return g_unichar_validate(c) && !g_unichar_iscntrl(c) && !moves_text;
}

char *text_escape(const char *raw)
{
    GString *safe = g_string_sized_new(strlen(raw));
    while (*raw) {
        if (g_ascii_isprint(*raw)) {
            g_string_append_c(safe, *raw++);
        } else if (is_harmless(g_utf8_get_char_validated(raw, -1))) {
            const char *next = g_utf8_next_char(raw);
            g_string_append_len(safe, raw, next - raw);
            raw = next;
        } else {
            g_string_append_printf(safe, "\\x%02x", (unsigned char)*raw++);
        }
    }
    return g_string_free(safe, false);
}

static int cells_at(const char *at)
{
    if (g_ascii_isprint(*at))
        return 1;
    gunichar c = g_utf8_get_char(at);
    return g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

int text_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += cells_at(text);
    return width;
}

char *text_cut_end(const char *text, int width, const char *ellipsis)
{
    if (text_width(text) <= width)
        return g_strdup(text);
    ellipsis = text_width(ellipsis) <= width ? ellipsis : "";
    const char *end = text;
    for (int room = width - text_width(ellipsis); *end && cells_at(end) <= room;) {
        room -= cells_at(end);
        end = g_utf8_next_char(end);
    }
    return g_strdup_printf("%.*s%s", (int)(end - text), text, ellipsis);
}

char *text_cut_start(const char *text, int width, const char *ellipsis)
{
    int excess = text_width(text) - width;
    if (excess <= 0)
        return g_strdup(text);
    ellipsis = text_width(ellipsis) <= width ? ellipsis : "";
    for (excess += text_width(ellipsis); *text && excess > 0; text = g_utf8_next_char(text))
        excess -= cells_at(text);
    return g_strconcat(ellipsis, text, NULL);
}

/* The next "::" that no bracket encloses, or NULL. */
static const char *next_scope(const char *at)
{
    for (int depth = 0; *at; at++) {
        if (depth == 0 && at[0] == ':' && at[1] == ':')
            return at;
        if (strchr("<({[", *at))
            depth++;
        else if (strchr(">)}]", *at) && depth > 0)
            depth--;
    }
    return NULL;
}

static char *cut_before(const char *text, const char *ending, int width, const char *ellipsis)
{
    int room = width - text_width(ending);
    if (room < LEAST_STUB + text_width(ellipsis))
        return NULL;
    g_autofree char *start = g_strndup(text, ending - text);
    g_autofree char *stub = text_cut_end(start, room, ellipsis);
    return g_strconcat(stub, ending, NULL);
}

/* What is left needs no mark: the function filter takes it as it stands. */
static char *drop_scopes(const char *name, int width, const char *ellipsis)
{
    int excess = text_width(name) - width;
    for (const char *scope; excess > 0 && (scope = next_scope(name));) {
        /* A method's name says little without some of its class. */
        char *with_class = next_scope(scope + 2) ? NULL : cut_before(name, scope, width, ellipsis);
        if (with_class)
            return with_class;
        for (; name < scope + 2; name = g_utf8_next_char(name))
            excess -= cells_at(name);
    }
    return text_cut_end(name, width, ellipsis);
}

char *text_shorten_source_line(const char *place, int width, const char *ellipsis)
{
    const char *line = strrchr(place, ':');
    char *shorter = line ? cut_before(place, line, width, ellipsis) : NULL;
    return shorter ? shorter : text_cut_end(place, width, ellipsis);
}

char *text_shorten_function(const char *name, int width, const char *ellipsis)
{
    if (text_width(name) <= width)
        return g_strdup(name);
    if (strstr(name, "+0x")) /* Only the address tells unnamed functions apart. */
        return text_cut_start(name, width, ellipsis);
    g_autofree char *mark = g_strconcat("<", ellipsis, ">", NULL);
    g_autofree char *shorter = NULL;
    for (int depth = 2; depth >= 0; depth--) {
        g_free(shorter);
        shorter = name_elide_templates(name, depth, mark);
        if (text_width(shorter) <= width)
            return g_steal_pointer(&shorter);
    }
    g_autofree char *plain = name_elide_templates(name, 0, "");
    return drop_scopes(plain, width, ellipsis);
}

char *text_source_line(const char *raw_path, unsigned line)
{
    g_autofree char *raw_name = g_path_get_basename(raw_path);
    g_autofree char *name = text_escape(raw_name);
    return line ? g_strdup_printf("%s:%u", name, line) : g_steal_pointer(&name);
}

char *text_shell_word(const char *raw)
{
    g_autofree char *shown = text_escape(raw);
    if (!g_str_equal(shown, raw)) {
        g_autoptr(GString) word = g_string_new(raw);
        g_string_replace(word, "\\", "\\\\", 0);
        g_string_replace(word, "'", "\\'", 0);
        g_autofree char *escaped = text_escape(word->str);
        return g_strconcat("$'", escaped, "'", NULL);
    }
    return shell_word(raw, "+:@,", true);
}
