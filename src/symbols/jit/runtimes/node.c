/* V8's names: "JS:*parse /app/lib.js:12:3", where the mark gives the tier; "RegExp:a+";
 * "Builtin:ArrayPush"; and for WebAssembly, "JS:add-7-liftoff". */
#include <string.h>

#include "symbols/jit/spelling.h"

#define TIER_MARKS "~^+*"

static const char *after(const char *name, const char *prefix)
{
    return g_str_has_prefix(name, prefix) ? name + strlen(prefix) : NULL;
}

G_GNUC_PRINTF(2, 3) static const char *keep(GStringChunk *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *made = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_string_chunk_insert_const(text, made);
}

static const char *after_function_tag(const char *name)
{
    static const char *const tags[] = {
        "JS:", "Script:", "Eval:", "LazyCompile:", "Function:", "InterpretedFunction:", NULL};
    for (const char *const *tag = tags; *tag; tag++)
        if (after(name, *tag))
            return after(name, *tag);
    return NULL;
}

/* Cuts the separator and a number off the end, if they are there. */
static bool cut_number(char *text, char separator, unsigned *number)
{
    char *last = strrchr(text, separator);
    guint64 value = 0;
    if (!last || !g_ascii_string_to_unsigned(last + 1, 10, 0, INT32_MAX, &value, NULL))
        return false;
    *last = '\0';
    *number = (unsigned)value;
    return true;
}

/* The space before the file. Both a function's name and a path may have others. */
static char *find_divide(char *text)
{
    for (char *space = text; (space = strchr(space, ' ')); space++)
        if (space[1] == '/' || after(space + 1, "file://"))
            return space;
    return strrchr(text, ' ');
}

static bool spell_script(char *words, GStringChunk *text, JitSpelling *out)
{
    unsigned column = 0, line = 0;
    if (!cut_number(words, ':', &column))
        return false;
    /* Older versions give no column. */
    if (!cut_number(words, ':', &line)) {
        line = column;
        column = 1;
    }
    char *divide = find_divide(words);
    if (!divide)
        return false;
    *divide++ = '\0';
    divide[after(divide, "file://") ? strcspn(divide, "?#") : strlen(divide)] = '\0';
    g_autofree char *path = g_filename_from_uri(divide, NULL, NULL);
    const char *file = path ?: *divide != '\0' ? divide : "[eval]";
    const char *brief = *file == '/' ? basename(file) : file;
    out->file = keep(text, "%s", file);
    out->line = line;
    out->function = *words != '\0'             ? keep(text, "%s", words)
                    : line == 1 && column == 1 ? keep(text, "(top level %s)", brief)
                                               : keep(text, "(anonymous %s:%u)", brief, line);
    return true;
}

static bool spell_webassembly(char *words, GStringChunk *text, JitSpelling *out)
{
    unsigned index = 0;
    if (!g_str_has_suffix(words, "-liftoff") && !g_str_has_suffix(words, "-turbofan"))
        return false;
    *strrchr(words, '-') = '\0';
    cut_number(words, '-', &index);
    out->module = "[wasm]";
    out->function = keep(text, "%s", words + (*words == '$'));
    return true;
}

static bool spell_function(const char *rest, bool is_present, GStringChunk *text, JitSpelling *out)
{
    g_autofree char *whole = g_strdup(rest);
    if (spell_webassembly(whole, text, out))
        return true;
    /* An "o" is for entry in the middle of a loop, and a "'" for code made for one closure. */
    char *words = whole + (whole[0] == 'o' && strspn(whole + 1, TIER_MARKS) > 0);
    char tier = strspn(words, TIER_MARKS) > 0 ? *words++ : '\0';
    words += tier != '\0' && *words == '\'';
    /* Below the optimising tiers, V8 gives offsets in the bytecode as if they were addresses. */
    out->ignores_lines = tier != '*' && tier != '+';
    if (spell_script(words, text, out))
        return true;
    out->function = keep(text, "%s", rest);
    return is_present && *rest != '\0';
}

static bool spell(const char *name, bool is_present, GStringChunk *text, JitSpelling *out)
{
    out->module = "[node]";
    const char *rest = after_function_tag(name);
    if (rest)
        return spell_function(rest, is_present, text, out);
    /* As the symbols of Node.js have them, where it is not stripped. */
    if ((rest = after(name, "Builtin:")))
        out->function = keep(text, "Builtins_%s", rest);
    else if ((rest = after(name, "BytecodeHandler:")))
        out->function = keep(text, "Builtins_%sHandler", rest);
    else if ((rest = after(name, "RegExp:")))
        out->function = keep(text, "/%s/", rest);
    return rest || (is_present && (after(name, "Stub:") || after(name, "RegExp")));
}

extern const JitSpeller node_speller;
const JitSpeller node_speller = {(const char *const[]){"node", "nodejs", "libnode.so*", NULL},
                                 spell};
