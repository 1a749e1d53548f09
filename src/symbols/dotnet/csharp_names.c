#include "symbols/dotnet/csharp_names.h"

#define DIGITS "0123456789"
#define MOST_ARITY 32

const char *csharp_find_outside(const char *text, const char *stops)
{
    for (int depth = 0; *text && (depth > 0 || !strchr(stops, *text)); text++)
        depth += (strchr("<[(", *text) != NULL) - (strchr(">])", *text) != NULL);
    return text;
}

static void add_part(GString *name, const char *part, size_t length)
{
    if (length > 0)
        g_string_append_len(g_string_append(name, name->len ? "." : ""), part, (gssize)length);
}

static const char *last_number(const char *text)
{
    const char *number = text + strlen(text);
    while (number > text && g_ascii_isdigit(number[-1]))
        number--;
    return number;
}

/* What a compiler makes of a part of a method is called <METHOD>KIND. The kinds are "b__" or "m__"
 * for a lambda, "g__NAME|" for a local function, and others for state machines and closures. */
static void add_unmangled(GString *name, const char *part)
{
    const char *closing = *part == '<' ? csharp_find_outside(part + 1, ">") : "";
    const char *kind = closing + (*closing != '\0');
    if (*kind == '\0' || !strchr("bmgdc$", *kind)) {
        add_part(name, part, strlen(part));
        return;
    }
    g_autofree char *method = g_strndup(part + 1, (size_t)(closing - part - 1));
    add_unmangled(name, method);
    if (g_str_has_prefix(kind, "g__")) {
        add_part(name, kind + 3, strcspn(kind + 3, "|"));
    } else if (*kind == 'b' || *kind == 'm') {
        g_autofree char *lambda = g_strconcat("{lambda#", last_number(kind), "}", NULL);
        add_part(name, lambda, strlen(lambda));
    }
}

/* Instances of a generic type share their code in ways that change with the tier, so they are one.
 */
static void add_type(GString *name, const char *type)
{
    while (*type) {
        const char *end = csharp_find_outside(type, "+/");
        const char *arguments = csharp_find_outside(type + (*type == '<' ? 0 : 1), "`[");
        g_autofree char *part = g_strndup(type, (size_t)(MIN(arguments, end) - type));
        add_unmangled(name, part);
        if (arguments < end && *arguments == '`' && *type != '<') {
            guint64 arity = MIN(g_ascii_strtoull(arguments + 1, NULL, 10), MOST_ARITY);
            for (g_string_append_c(name, '<'); arity > 1; arity--)
                g_string_append_c(name, ',');
            g_string_append_c(name, '>');
        }
        type = end + (*end != '\0');
    }
}

static const char *respell_word(const char *word)
{
    static const char *const spellings[][2] = {
        {"int8", "sbyte"},    {"uint8", "byte"},     {"int16", "short"},  {"uint16", "ushort"},
        {"int32", "int"},     {"uint32", "uint"},    {"int64", "long"},   {"uint64", "ulong"},
        {"float32", "float"}, {"float64", "double"}, {"single", "float"}, {"intptr", "nint"},
        {"uintptr", "nuint"}, {"native", "n"},       {"class", ""},       {"valuetype", ""},
        {"method", ""},       {"unmanaged", ""},     {"cdecl", ""},       {"stdcall", ""},
        {"thiscall", ""},     {"instance", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
        if (g_str_equal(word, spellings[i][0]))
            return spellings[i][1];
    return word;
}

/* Adds a type's name without namespace, enclosing types or arity. Returns what follows it. */
static const char *add_word(GString *signature, const char *text)
{
    size_t length = strcspn(text, " ,<>[]()*&");
    const char *start = text + length;
    while (start > text && !strchr("./+", start[-1]))
        start--;
    g_autofree char *word =
        g_strndup(start, MIN(strcspn(start, "`"), (size_t)(text + length - start)));
    size_t marks = strspn(word, "!"); /* one for a parameter of the type, two for the method's */
    if (!g_ascii_isdigit(*word))      /* a bound of an array */
        g_string_append(g_string_append(signature, marks == 1 ? "T"
                                                   : marks    ? "M"
                                                              : ""),
                        respell_word(word + marks));
    return text + length;
}

static const char *skip_past(const char *text, const char *ending)
{
    const char *found = strstr(text, ending);
    return found ? found + strlen(ending) : text + strlen(text);
}

static void add_parameters(GString *signature, const char *text)
{
    g_string_append_c(signature, '(');
    while (*text) {
        if (*text == '[' && (g_ascii_isalpha(text[1]) || text[1] == '_')) /* an assembly */
            text = skip_past(text, "]");
        else if (g_str_has_prefix(text, "/*"))
            text = skip_past(text, "*/");
        else if (g_str_has_prefix(text, "modreq(") || g_str_has_prefix(text, "modopt("))
            text = skip_past(text, ")");
        else if (*text == ' ')
            text++;
        else if (!strchr(",<>[]()*&", *text))
            text = add_word(signature, text);
        else if (*text++ == ',' && !strchr(",]" DIGITS, *text))
            g_string_append(signature, ", ");
        else
            g_string_append_c(signature, text[-1]);
    }
    g_string_append_c(signature, ')');
}

void csharp_spell_method(const char *type, const char *method, const char *parameters,
                         GStringChunk *text, JitSpelling *out)
{
    g_autoptr(GString) name = g_string_new(NULL);
    add_type(name, type);
    add_unmangled(name, method);
    out->function = g_string_chunk_insert_const(text, name->str);
    add_parameters(name, parameters);
    out->signature = g_string_chunk_insert_const(text, name->str);
}
