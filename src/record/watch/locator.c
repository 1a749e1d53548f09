#include "record/watch/locator.h"

#include "record/error.h"
#include "symbols/variables.h"

enum {
    MOST_CHOICES_SHOWN = 8,
};

/* What one module has of that name. A script may start the same programs a thousand times. */
typedef struct {
    Symbols *symbols;
    GArray *variables;
} Reading;

typedef struct {
    const Loaded *holder;
    Variable variable;
} Candidate;

struct Locator {
    VariableName name;
    GHashTable *readings; /* by Module and effort */
};

static void reading_free(void *data)
{
    Reading *reading = data;
    g_array_unref(reading->variables);
    symbols_free(reading->symbols);
    g_free(reading);
}

Locator *locator_new(const char *text)
{
    Locator *locator = g_new(Locator, 1);
    *locator =
        (Locator){variable_name_split(text), g_hash_table_new_full(NULL, NULL, NULL, reading_free)};
    return locator;
}

void locator_free(Locator *locator)
{
    variable_name_clear(&locator->name);
    g_hash_table_unref(locator->readings);
    g_free(locator);
}

static const Reading *read_module(Locator *locator, const Module *module, SymbolsEffort effort)
{
    void *key = GUINT_TO_POINTER(2 * module->id + effort);
    Reading *reading = g_hash_table_lookup(locator->readings, key);
    if (reading)
        return reading;
    reading = g_new(Reading, 1);
    reading->symbols =
        symbols_open(module->file.image, module->file.path, module->file.root, effort);
    reading->variables = symbols_find_variables(reading->symbols, locator->name.name);
    g_hash_table_insert(locator->readings, key, reading);
    return reading;
}

/* "libc" and "libc.so" both name libc.so.6. */
static bool names_module(const char *scope, const Module *module)
{
    return scope && g_str_has_prefix(module->name, scope) &&
           strchr(".", module->name[strlen(scope)]);
}

static bool names_any_module(const char *scope, const GArray *loaded)
{
    for (guint i = 0; i < loaded->len; i++)
        if (names_module(scope, loaded_at(loaded, i)->module))
            return true;
    return false;
}

/* A library's debug data is read only on request: the C library's alone takes a noticeable time. */
static void gather(Locator *locator, const Loaded *holder, bool is_program, GArray *candidates)
{
    const char *scope = locator->name.scope;
    bool is_named = names_module(scope, holder->module);
    const GArray *variables = read_module(locator, holder->module, SYMBOLS_QUICK)->variables;
    if ((is_named || is_program) && variables->len != 1)
        variables = read_module(locator, holder->module, SYMBOLS_FULL)->variables;
    for (guint i = 0; i < variables->len; i++) {
        Candidate candidate = {holder, g_array_index(variables, Variable, i)};
        if (!scope || is_named || g_strcmp0(scope, candidate.variable.file) == 0)
            g_array_append_val(candidates, candidate);
    }
}

static Candidate *candidate_at(const GArray *candidates, guint index)
{
    return &g_array_index(candidates, Candidate, index);
}

typedef bool CandidateTest(const Variable *variable, const VariableName *name);

static bool is_data(const Variable *variable, const VariableName *name)
{
    (void)name;
    return !variable->is_function;
}

static bool is_spelt_so(const Variable *variable, const VariableName *name)
{
    return g_str_equal(variable->name, name->name) || g_str_equal(variable->symbol, name->name);
}

/* That is how one tells a global from the static variables of its name. */
static bool is_global_of_scope(const Variable *variable, const VariableName *name)
{
    return name->scope && variable->is_global;
}

static bool is_symbol_of_scope(const Variable *variable, const VariableName *name)
{
    return name->scope && g_str_equal(variable->symbol, name->name);
}

/* Drops those that fail, unless all do. */
static void prefer(GArray *candidates, CandidateTest *test, const VariableName *name)
{
    guint kept = 0;
    for (guint i = 0; i < candidates->len; i++)
        if (test(&candidate_at(candidates, i)->variable, name))
            *candidate_at(candidates, kept++) = *candidate_at(candidates, i);
    if (kept > 0)
        g_array_set_size(candidates, kept);
}

/* The program's own hide those of its libraries. */
static GArray *find_candidates(Locator *locator, const GArray *loaded)
{
    GArray *candidates = g_array_new(false, false, sizeof(Candidate));
    for (guint i = 0; i < loaded->len; i++) {
        gather(locator, loaded_at(loaded, i), i == 0, candidates);
        prefer(candidates, is_data, &locator->name);
        if (i == 0 && candidates->len > 0 && !candidate_at(candidates, 0)->variable.is_function)
            break;
    }
    prefer(candidates, is_spelt_so, &locator->name);
    prefer(candidates, is_global_of_scope, &locator->name);
    prefer(candidates, is_symbol_of_scope, &locator->name);
    return candidates;
}

static bool looks_like_source(const char *scope)
{
    return scope &&
           g_regex_match_simple("\\.(c|cc|cpp|cxx|f|f\\d\\d)$", scope, G_REGEX_CASELESS, 0);
}

static void explain_absence(const Locator *locator, const Loaded *program, GError **error)
{
    const VariableName *name = &locator->name;
    const char *advice =
        loaded_is_stripped(program)
            ? "It is stripped: use a build with symbols, or install its debug file."
            : "If the source has it, the compiler has removed it; `volatile` keeps it.";
    if (g_regex_match_simple("^[\\d&*]|^[^<]*,", name->name, 0, 0))
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "that is no variable's name.\n"
                    "Give each --watch one name, and no address or expression.");
    else if (looks_like_source(name->scope))
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "there is no static variable %s in %s.\nFor a global, leave out the file.\n%s",
                    name->name, name->scope, advice);
    else
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "there is no global or static variable %s in %s%s.\n%s\n"
                    "For one that is loaded later, say PROGRAM:%s or LIBRARY.so:%s.",
                    name->name, name->scope ?: program->module->name,
                    name->scope ? "" : " or its libraries", advice, name->name, name->name);
}

static void explain_ambiguity(const Locator *locator, const GArray *candidates, GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (guint i = 0; i < MIN(candidates->len, MOST_CHOICES_SHOWN); i++) {
        const Candidate *candidate = candidate_at(candidates, i);
        const Variable *variable = &candidate->variable;
        bool has_twin = false;
        for (guint j = 0; j < candidates->len; j++) {
            const Variable *other = &candidate_at(candidates, j)->variable;
            has_twin |= j != i && g_str_equal(other->name, variable->name) &&
                        g_strcmp0(other->file, variable->file) == 0;
        }
        g_string_append_printf(choices, "%s%s:%s%s", i > 0 ? ", " : "",
                               variable->file ?: candidate->holder->module->name,
                               has_twin ? variable->symbol : variable->name, locator->name.parts);
    }
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "%u variables have that name.\nSay which: %s%s", candidates->len, choices->str,
                candidates->len > MOST_CHOICES_SHOWN ? ", ..." : ".");
}

static bool check_kind(const Variable *variable, GError **error)
{
    if (variable->is_function)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "it is a function.\nTo count its calls, use -a calls.");
    else if (variable->is_thread_local)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "it is thread-local, and so has another address in each thread.\n"
                    "Only a global or static variable can be watched.");
    return !variable->is_function && !variable->is_thread_local;
}

/* The module's own definition of an exported variable, if it has one. */
static bool find_twin(Locator *locator, const Loaded *holder, const Variable *variable,
                      Candidate *twin)
{
    const GArray *variables = read_module(locator, holder->module, SYMBOLS_QUICK)->variables;
    for (guint i = 0; variable->is_exported && i < variables->len; i++) {
        const Variable *other = &g_array_index(variables, Variable, i);
        if (other->is_exported && g_str_equal(other->symbol, variable->symbol)) {
            *twin = (Candidate){holder, *other};
            return true;
        }
    }
    return false;
}

/* A program's copy of a library's variable may be described in either. */
static bool narrow(Locator *locator, const GArray *loaded, Candidate *chosen, GError **error)
{
    g_autoptr(GError) failure = NULL;
    for (guint i = 0; i <= loaded->len; i++) {
        Candidate twin = *chosen;
        if (i > 0 && !find_twin(locator, loaded_at(loaded, i - 1), &chosen->variable, &twin))
            continue;
        uint64_t start = twin.variable.address;
        Symbols *symbols = read_module(locator, twin.holder->module, SYMBOLS_FULL)->symbols;
        g_clear_error(&failure);
        if (symbols_narrow_variable(symbols, &twin.variable, locator->name.parts, &failure)) {
            chosen->variable.address += twin.variable.address - start;
            chosen->variable.size = twin.variable.size;
            return true;
        }
        if (failure->code != VARIABLE_ERROR_UNDESCRIBED)
            break;
    }
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

Located locator_find(Locator *locator, const GArray *loaded, Whereabouts *out, GError **error)
{
    const char *scope = locator->name.scope;
    g_autoptr(GArray) candidates = find_candidates(locator, loaded);
    if (candidates->len == 0 && scope && !looks_like_source(scope) &&
        !names_any_module(scope, loaded)) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "no program or library called %s was loaded.", scope);
        return LOCATOR_ELSEWHERE;
    }
    if (candidates->len == 0) {
        explain_absence(locator, loaded_at(loaded, 0), error);
        return LOCATOR_ABSENT;
    }
    Candidate chosen = *candidate_at(candidates, 0);
    if (candidates->len > 1 && !chosen.variable.is_function) {
        explain_ambiguity(locator, candidates, error);
        return LOCATOR_UNFIT;
    }
    if (!check_kind(&chosen.variable, error))
        return chosen.variable.is_function ? LOCATOR_ABSENT : LOCATOR_UNFIT;
    /* Where the program has a copy, the library uses that too. */
    Variable named = chosen.variable;
    find_twin(locator, loaded_at(loaded, 0), &named, &chosen);
    if (*locator->name.parts && !narrow(locator, loaded, &chosen, error))
        return LOCATOR_UNFIT;
    *out = (Whereabouts){chosen.holder->module, chosen.holder->bias + chosen.variable.address,
                         chosen.variable.size};
    return LOCATED;
}
