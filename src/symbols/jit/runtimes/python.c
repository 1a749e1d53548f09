/* CPython says "py::NAME:FILE". Dwell's trampolines put the line between the first two colons. */
#include "symbols/jit/spelling.h"

static bool spell(const char *name, G_GNUC_UNUSED bool is_present, GStringChunk *text,
                  JitSpelling *out)
{
    if (!g_str_has_prefix(name, "py:"))
        return false;
    const char *digits = name + strlen("py:");
    const char *colon = digits + strspn(digits, "0123456789");
    const char *function = colon + 1;
    const char *end = *colon == ':' ? strchr(function, ':') : NULL;
    /* A C++ or Rust namespace may be called py too. */
    if (!end || end == function || end[1] == ':')
        return false;
    *out = (JitSpelling){
        .module = "[python]",
        .function = g_string_chunk_insert_len(text, function, end - function),
        .file = end[1] ? end + 1 : NULL,
        .line = (unsigned)MIN(g_ascii_strtoull(digits, NULL, 10), G_MAXINT),
        .ignores_lines = true,
    };
    return true;
}

const JitSpeller python_speller = {.spell = spell};
