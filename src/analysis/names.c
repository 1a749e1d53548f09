#include "analysis/names.h"

#include <string.h>

#define LONGEST_TYPO 64

/* The length of an operator's name or an arrow at `at`, whose angle brackets enclose nothing. */
static size_t operator_length(const char *name, const char *at)
{
    static const char *const symbols[] = {"<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "<", ">"};
    if (g_str_has_prefix(at, "->"))
        return 2;
    size_t word = strlen("operator");
    if (strncmp(at, "operator", word) != 0 ||
        (at > name && (g_ascii_isalnum(at[-1]) || at[-1] == '_')))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        if (strncmp(at + word, symbols[i], strlen(symbols[i])) == 0)
            return word + strlen(symbols[i]);
    return 0;
}

char *name_elide_templates(const char *name, unsigned keep_depth, const char *mark)
{
    GString *kept = g_string_new(NULL);
    unsigned depth = 0;
    for (const char *at = name; *at;) {
        size_t length = *at == 'o' || *at == '-' ? operator_length(name, at) : 0;
        bool opens = *at == '<' && at > name && at[-1] != '<';
        opens |= *at == '<' && depth > 0;
        if (opens && ++depth == keep_depth + 1)
            g_string_append(kept, mark);
        length = MAX(length, 1);
        if (depth <= keep_depth)
            g_string_append_len(kept, at, (gssize)length);
        if (*at == '>' && depth > 0)
            depth--;
        at += length;
    }
    if (depth > 0) /* Those were no template arguments. */
        g_string_assign(kept, name);
    return g_string_free(kept, false);
}

static bool has_tail(const char *name, const char *tail)
{
    if (!g_str_has_suffix(name, tail))
        return false;
    size_t start = strlen(name) - strlen(tail);
    return start == 0 || (start >= 2 && strncmp(name + start - 2, "::", 2) == 0);
}

NameMatch name_match(const char *name, const char *typed)
{
    if (!name)
        return NAME_NO_MATCH;
    if (g_str_equal(name, typed))
        return NAME_MATCHES_EXACTLY;
    g_autofree char *plain = strchr(name, '<') ? name_elide_templates(name, 0, "") : NULL;
    if (has_tail(name, typed) || (plain && has_tail(g_strchomp(plain), typed)))
        return NAME_MATCHES_TAIL;
    /* GLib's patterns step through UTF-8, and must not be given anything else. */
    bool is_glob = strpbrk(typed, "*?") && g_utf8_validate(typed, -1, NULL);
    return is_glob && g_utf8_validate(name, -1, NULL) && g_pattern_match_simple(typed, name)
               ? NAME_MATCHES_GLOB
               : NAME_NO_MATCH;
}

static unsigned edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    if (length > LONGEST_TYPO || strlen(a) > LONGEST_TYPO)
        return G_MAXUINT;
    unsigned row[LONGEST_TYPO + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        unsigned diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            unsigned replaced = diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

unsigned name_distance(const char *name, const char *typed)
{
    g_autofree char *plain = name_elide_templates(name, 0, "");
    const char *scope_end = g_strrstr(plain, "::");
    unsigned whole = edit_distance(plain, typed);
    unsigned tail = scope_end ? edit_distance(scope_end + 2, typed) : G_MAXUINT;
    if (MIN(whole, tail) <= (strlen(typed) + 2) / 3)
        return MIN(whole, tail);
    return strcasestr(plain, typed) ? strlen(plain) : G_MAXUINT;
}
