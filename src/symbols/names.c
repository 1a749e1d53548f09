#include "symbols/names.h"

#include <libiberty/demangle.h>
#include <string.h>

/* The demangler takes some 100 bytes of stack for each byte of a name. */
enum {
    MAX_MANGLED_LENGTH = 8192,
};

/* Balanced parentheses, as group 1. */
#define PARENTHESES "(\\((?:[^()]++|(?1))*+\\))"

/* Likewise angle brackets, which an arrow does not close. */
#define ANGLES "(<(?:->|[^<>]|(?1))*+>)"

typedef struct {
    const char *hint; /* in every text that matches: most names need no regular expression */
    const char *pattern;
    const char *replacement;
    GRegex *regex;
} Rewrite;

static Rewrite symbol_version = {"@", "(?<=.)@.*", "", NULL};
static Rewrite clone_suffix = {
    ".",
    "(?<=.)\\.(?:(?:cold|localalias|specialized)(?:\\.\\d+)?|"
    "(?:isra|part|constprop|llvm|lto_priv|clone|simdclone|__uniq|__part)\\.\\d+)(?=\\.|$)",
    "", NULL};
/* GCC numbers nested functions, and LLVM renumbers statics that clash. */
static Rewrite serial_number = {".", "^([^.]+)\\.\\d+$", "\\1", NULL};
static Rewrite fortran_module = {"_MOD_", "^__([a-z][\\w.]*?)_MOD_(\\w+(?:\\._omp_\\w+\\.\\d+)?)$",
                                 "\\1::\\2", NULL};
static Rewrite fortran_external = {"_", "^([a-z](?:\\w*[a-z\\d])?)_(?=$|\\._omp_)", "\\1", NULL};
/* Rust's newer mangling has a function's type arguments, and brackets every method's type. */
static Rewrite rust_arguments = {"::<", "::" ANGLES, "", NULL};
static Rewrite rust_method = {">::", "(?(DEFINE)" ANGLES ")^<([\\w:]+(?1)?)>(?=::)", "\\2", NULL};
static Rewrite abi_tag = {"[abi:", "\\[abi:[^]]*]", "", NULL};

static Rewrite cxx_rewrites[] = {
    {"{lambda(", "\\{lambda" PARENTHESES "#", "{lambda#", NULL},
    {"<lambda(", "<lambda" PARENTHESES ">", "{lambda}", NULL},
    {"$_", "(?<!\\w)\\$_(\\d+)", "{lambda#\\1}", NULL},
    {")",
     "(?<!operator)(?!\\(anonymous namespace\\))" PARENTHESES "(?: const| volatile| &&?)*(?=::|$)",
     "", NULL},
    {"}::operator()", "(\\{lambda[^}]*})::operator\\(\\)", "\\1", NULL},
};

/* Takes `text`, and returns it or its replacement. */
static char *rewrite(Rewrite *rule, char *text)
{
    if (!strstr(text, rule->hint))
        return text;
    if (g_once_init_enter(&rule->regex))
        g_once_init_leave(&rule->regex, g_regex_new(rule->pattern, G_REGEX_RAW, 0, NULL));
    char *replaced = g_regex_replace(rule->regex, text, -1, 0, rule->replacement, 0, NULL);
    if (!replaced)
        return text;
    g_free(text);
    return replaced;
}

char *name_without_suffixes(const char *symbol)
{
    char *name = rewrite(&symbol_version, g_strdup(symbol));
    return rewrite(&serial_number, rewrite(&clone_suffix, name));
}

char *name_tidy_fortran(const char *name)
{
    return rewrite(&fortran_external, rewrite(&fortran_module, g_strdup(name)));
}

char *name_tidy_cxx(const char *name)
{
    char *tidy = rewrite(&abi_tag, g_strdup(name));
    for (size_t i = 0; i < G_N_ELEMENTS(cxx_rewrites); i++)
        tidy = rewrite(&cxx_rewrites[i], tidy);
    return tidy;
}

static bool demangle_cxx(const char *symbol, GStringChunk *strings, SymbolFrame *frame)
{
    g_autofree char *mangled = g_strndup(symbol, strcspn(symbol, "."));
    g_autofree char *name = cplus_demangle_v3(mangled, DMGL_NO_RECURSE_LIMIT);
    g_autofree char *signature =
        cplus_demangle_v3(mangled, DMGL_NO_RECURSE_LIMIT | DMGL_PARAMS | DMGL_RET_DROP);
    if (!name || !signature)
        return false;
    /* An OpenMP region is no copy of the function that it was cut out of. */
    const char *region = strstr(symbol, "._omp_fn.");
    g_autofree char *tidy = name_tidy_cxx(name);
    g_autofree char *function = g_strconcat(tidy, region, NULL);
    signature = rewrite(&abi_tag, signature);
    frame->function = g_string_chunk_insert_const(strings, function);
    frame->signature = g_string_chunk_insert_const(strings, signature);
    return true;
}

static char *demangle_without_overloads(const char *symbol)
{
    if (g_str_has_prefix(symbol, "_ZN") || g_str_has_prefix(symbol, "_R"))
        return rust_demangle(symbol, DMGL_NO_OPTS);
    if (g_str_has_prefix(symbol, "_D")) {
        char *name = dlang_demangle(symbol, DMGL_NO_OPTS);
        if (name)
            name[strcspn(name, "(")] = '\0';
        return name;
    }
    g_autofree char *name = rewrite(&fortran_module, g_strdup(symbol));
    return g_str_equal(name, symbol) ? NULL : g_steal_pointer(&name);
}

bool name_demangle(const char *symbol, GStringChunk *strings, SymbolFrame *frame)
{
    if (symbol[0] != '_' || strlen(symbol) > MAX_MANGLED_LENGTH)
        return false;
    /* Rust comes first: its older names are valid C++ names too. */
    g_autofree char *name = demangle_without_overloads(symbol);
    if (!name)
        return symbol[1] == 'Z' && demangle_cxx(symbol, strings, frame);
    if (symbol[1] == 'R') {
        if (strstr(name, "::<"))
            frame->signature = g_string_chunk_insert_const(strings, name);
        name = rewrite(&rust_method, rewrite(&rust_arguments, name));
    }
    frame->function = g_string_chunk_insert_const(strings, name);
    return true;
}
