/* Mono's names: "Shop.Basket`1/Lid<int>:Weigh<double> (int,double)", perhaps after a word such as
 * "(wrapper managed-to-native) "; and for stubs, "generic_trampoline_jit". None has its assembly.
 */
#include "symbols/dotnet/csharp_names.h"

#define WRAPPER "(wrapper "

/* Takes off what follows a name in angle brackets. A compiler's own names begin with them. */
static char *without_type_arguments(const char *name, const char *end)
{
    char *copy = g_strndup(name, (size_t)(end - name));
    int depth = 0;
    for (size_t at = g_str_has_suffix(copy, ">") ? strlen(copy) - 1 : 0; at > 0; at--) {
        depth += (copy[at] == '>') - (copy[at] == '<');
        if (depth == 0) {
            copy[at] = '\0';
            break;
        }
    }
    return copy;
}

static bool spell_method(const char *name, GStringChunk *text, JitSpelling *out)
{
    const char *colon = csharp_find_outside(name, ": ");
    const char *space = *colon == ':' ? csharp_find_outside(colon, " ") : "";
    if (!g_str_has_prefix(space, " (") || !g_str_has_suffix(space, ")") || colon[1] == ':')
        return false;
    g_autofree char *type = without_type_arguments(name, colon);
    g_autofree char *method = without_type_arguments(colon + 1, space);
    g_autofree char *parameters = g_strndup(space + 2, strlen(space) - 3);
    csharp_spell_method(type, method, parameters, text, out);
    return true;
}

static bool spell(const char *name, bool is_present, GStringChunk *text, JitSpelling *out)
{
    out->module = "[mono]";
    const char *wrapped = g_str_has_prefix(name, WRAPPER) ? strstr(name, ") ") : NULL;
    bool is_method = spell_method(wrapped ? wrapped + 2 : name, text, out);
    if (is_method && !wrapped)
        return true;
    const char *kind = name + (is_method ? strlen(WRAPPER) : 0);
    g_autofree char *stub =
        is_method ? g_strdup_printf("[%.*s] %s", (int)(wrapped - kind), kind, out->function)
        : g_str_equal(name, "(null)") ? g_strdup("[stub]")
                                      : g_strconcat("[stub] ", name, NULL);
    *out = (JitSpelling){out->module, g_string_chunk_insert_const(text, stub)};
    return is_method || is_present;
}

const JitSpeller mono_speller = {
    (const char *const[]){"mono-sgen", "mono-boehm", "libmonosgen-*", NULL}, spell};
