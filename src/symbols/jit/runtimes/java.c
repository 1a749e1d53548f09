/* HotSpot's names. A JVMTI agent, Dwell's or perf's, gives "Lcom/example/Foo;bar(I)V", and the
 * JVM's own perf map gives "void com.example.Foo.bar(int)". Both become com.example.Foo.bar, with
 * the signature com.example.Foo.bar(int). */
#include <string.h>

#include "symbols/jit/spelling.h"

#define MODULE "[java]"
#define LAMBDA "$$Lambda"

/* Without the serial number and the address that a generated class has in each run. An address
 * follows a dot, or a slash and then starts with a digit, which no package's member can. */
static size_t stable_length(const char *class, size_t length, bool has_slashes)
{
    const char *lambda = g_strstr_len(class, (gssize)length, LAMBDA);
    if (lambda)
        return (size_t)(lambda - class) + strlen(LAMBDA);
    for (size_t i = 0; i < length; i++) {
        if ((class[i] == '/' || (class[i] == '.' && has_slashes)) && g_ascii_isdigit(class[i + 1]))
            return i;
    }
    return length;
}

static void append_class(GString *out, const char *class, size_t length, bool has_slashes)
{
    size_t start = out->len;
    g_string_append_len(out, class, (gssize)stable_length(class, length, has_slashes));
    g_strdelimit(out->str + start, "/", '.');
}

static const char *primitive_type(char letter)
{
    static const char letters[] = "BCDFIJSZ";
    static const char *const types[] = {"byte", "char", "double", "float",
                                        "int",  "long", "short",  "boolean"};
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? types[found - letters] : NULL;
}

/* Returns what follows the type, or NULL if there is none. */
static const char *append_type(GString *out, const char *descriptor)
{
    size_t dimensions = strspn(descriptor, "[");
    const char *last = descriptor + dimensions;
    if (primitive_type(*last)) {
        g_string_append(out, primitive_type(*last));
    } else if (*last == 'L' && strchr(last, ';')) {
        const char *class = last + 1;
        last = strchr(last, ';');
        append_class(out, class, (size_t)(last - class), true);
    } else {
        return NULL;
    }
    while (dimensions-- > 0)
        g_string_append(out, "[]");
    return last + 1;
}

/* These two write the signature, and return where its parameters start, or 0. */

static size_t spell_descriptor(const char *name, GString *out)
{
    const char *method = name[0] == 'L' ? append_type(out, name) : NULL;
    const char *at = method ? strrchr(method, '(') : NULL;
    if (!at || at == method)
        return 0;
    g_string_append_len(g_string_append_c(out, '.'), method, at - method);
    size_t parameters = out->len;
    g_string_append_c(out, *at++);
    while (at && *at != ')') {
        if (out->len > parameters + 1)
            g_string_append(out, ", ");
        at = append_type(out, at);
    }
    g_string_append_c(out, ')');
    return at ? parameters : 0;
}

static size_t spell_declaration(const char *name, GString *out)
{
    const char *space = strchr(name, ' ');
    const char *open = strrchr(name, '(');
    const char *dot = space && open > space ? memrchr(space, '.', (size_t)(open - space)) : NULL;
    if (!dot || !g_str_has_suffix(name, ")"))
        return 0;
    append_class(g_string_truncate(out, 0), space + 1, (size_t)(dot - space - 1), false);
    g_string_append(out, dot);
    return out->len - strlen(open);
}

/* An adapter's name ends in a fingerprint and an address. */
static const char *spell_stub(const char *name, GStringChunk *text)
{
    const char *end = strstr(name, "(0x") ?: name + strcspn(name, "@");
    g_autofree char *marked = g_strdup_printf(MODULE " %.*s", (int)(end - name), name);
    return g_string_chunk_insert_const(text, marked);
}

static bool spell(const char *name, bool is_present, GStringChunk *text, JitSpelling *out)
{
    g_autoptr(GString) signature = g_string_new(NULL);
    bool is_marked = g_str_has_prefix(name, MODULE " ");
    size_t parameters = spell_descriptor(name, signature);
    if (parameters == 0 && is_present && !is_marked)
        parameters = spell_declaration(name, signature);
    if (parameters == 0 && !is_present && !is_marked)
        return false;

    out->module = MODULE;
    if (parameters == 0) {
        out->function = spell_stub(is_marked ? name + sizeof MODULE : name, text);
        return true;
    }
    out->signature = g_string_chunk_insert_const(text, signature->str);
    out->function =
        g_string_chunk_insert_const(text, g_string_truncate(signature, parameters)->str);
    return true;
}

const JitSpeller java_speller = {(const char *const[]){"libjvm.so", NULL}, spell};
