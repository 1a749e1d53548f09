#include "analysis/diff/cautions.h"

#include <string.h>

#include "analysis/imported.h"
#include "analysis/view.h"

#define NOTABLE_POOL_SHARE 0.01
#define MOST_NAMES 5

static char *arguments_of(const Result *result)
{
    /* The program itself may well have another name or folder. */
    g_auto(GStrv) words = NULL;
    if (!result->run.command || !g_shell_parse_argv(result->run.command, NULL, &words, NULL))
        return NULL;
    return words[1] ? g_strjoinv(" ", words + 1) : g_strdup("none");
}

static char *machine_of(const Result *result)
{
    if (!result->run.machine)
        return NULL;
    return g_strdup_printf("%s with %" G_GINT64_FORMAT " CPUs", result->run.machine,
                           result->run.cpus);
}

static char *sampler_of(const Result *result)
{
    return result->run.imported_format ? NULL : g_strdup(result->run.sampler);
}

static char *callers_of(const Result *result)
{
    return g_strdup(imported_stack_method(&result->run));
}

static char *kernel_time_of(const Result *result)
{
    if (result->run.sees_kernel == STORE_UNKNOWN)
        return NULL;
    return g_strdup(result->run.sees_kernel == 1 ? "sampled" : STORE_NOT_SAMPLED);
}

static char *analyses_of(const Result *result)
{
    return g_strdup(result->run.analyses);
}

static char *span_of(const Result *result)
{
    return g_strdup(result->run.attached == 1 || result->run.delay_ns > 0 ? "a part" : "all of it");
}

static char *ranks_of(const Result *result)
{
    return result->rank_count > 1 ? g_strdup(units_count(result->rank_count - 1).text) : NULL;
}

static const struct {
    char *(*describe)(const Result *result);
    const char *subject;
    const char *advice;
    bool bears_on_heap;
} facts[] = {
    {arguments_of, "their arguments", "Figures compare only if the work is the same.", true},
    {ranks_of, "their numbers of ranks", "Figures are sums over all ranks.", true},
    {machine_of, "their machines", "Record both sides on one."},
    {sampler_of, "their samplers", "Record both sides with the same --sampler."},
    {callers_of, "their callers",
     "Totals and stacks do not compare, so functions are judged by their self time alone."},
    {kernel_time_of, "how time in the kernel shows",
     "Functions that call the kernel seem slower where it is sampled. Record both sides as the "
     "same user, with the same --sampler."},
    {analyses_of, "their analyses", "Hooks cost time, so record both sides with the same -a."},
    {span_of, "how much of the program's life they cover", "Record both sides in the same way.",
     true},
};

static void warn_of_facts(const Runs *runs, GPtrArray *warnings)
{
    const Result *first = runs->list[0].result;
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        if (measure_is_heap(runs->measure) && !facts[i].bears_on_heap)
            continue;
        g_autofree char *expected = facts[i].describe(first);
        for (unsigned run = 1; run < runs->count && expected; run++) {
            const Result *other = runs->list[run].result;
            g_autofree char *found = facts[i].describe(other);
            if (!found || g_str_equal(found, expected))
                continue;
            messages_add(warnings, "The runs differ in %s: %.120s in %s, but %.120s in %s. %s",
                         facts[i].subject, expected, first->path, found, other->path,
                         facts[i].advice);
            break;
        }
    }
}

static void warn_of_endings(const Runs *runs, GPtrArray *warnings)
{
    for (unsigned i = 0; i < runs->count; i++) {
        const Result *result = runs->list[i].result;
        if (result->run.exit_status > 0)
            messages_add(warnings,
                         "%s: the program ended with status %" G_GINT64_FORMAT
                         ", so it may not have done all its work.",
                         result->path, result->run.exit_status);
    }
}

static void warn_of_pools(const Diff *diff)
{
    double whole_amount = diff->whole.value[BEFORE] + diff->whole.value[AFTER];
    for (unsigned i = 0; i < diff->functions->len; i++) {
        const Change *change = change_at(diff->functions, i);
        const CommonFunction *function = matching_function(diff->matching, change->function);
        const double *value = change->estimates[SELF].value;
        if (function->pool == POOL_NONE ||
            value[BEFORE] + value[AFTER] < NOTABLE_POOL_SHARE * whole_amount)
            continue;
        if (function->pool == POOL_KERNEL) {
            messages_add(diff->warnings,
                         "The kernel is compared as one function, since only some runs have its "
                         "names. A run gets them as root, unless it is hardly in the kernel.");
            continue;
        }
        messages_add(diff->warnings,
                     function->pool == POOL_UNNAMED
                         ? "The unnamed code of %s is compared as one function, since no common "
                           "build id says that its addresses agree. Names would tell it apart."
                         : "All of %s is compared as one function, since only some runs have its "
                           "names. Record both sides with a build that is not stripped.",
                     function->module);
    }
}

static void warn_of_inlining(const Diff *diff)
{
    const GArray *inlined = diff->tree->inlined;
    if (inlined->len == 0)
        return;
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(inlined->len, MOST_NAMES); i++)
        g_string_append_printf(
            names, "%s%s", i ? ", " : "",
            matching_function(diff->matching, g_array_index(inlined, uint32_t, i))->name);
    if (inlined->len > MOST_NAMES)
        g_string_append_printf(names, " and %u more", inlined->len - MOST_NAMES);
    messages_add(diff->warnings,
                 "Calls to %s seem inlined on one side only, and count as their callers' own "
                 "on both. Builds with -g keep inlined functions apart.",
                 names->str);
}

/* A warning without its figures, which differ from run to run. */
static char *gist_of(const char *warning)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("\\d[\\d.,]*( [mun]?s\\b)?", warning, G_REGEX_RAW, 0);
    GString *gist = g_string_new(NULL);
    for (char **part = parts; *part; part++)
        if (strlen(*part) > strlen(" ms"))
            g_string_append(gist, *part);
    return g_string_free(gist, false);
}

typedef struct {
    char *text;
    char *gist;
    const char *path;
    unsigned runs;
} Echo;

static void echo_clear(void *echo)
{
    g_free(((Echo *)echo)->text);
    g_free(((Echo *)echo)->gist);
}

static void add_echo(GArray *echoes, const char *text, const char *path)
{
    g_autofree char *gist = gist_of(text);
    for (unsigned i = 0; i < echoes->len; i++) {
        Echo *echo = &g_array_index(echoes, Echo, i);
        if (echo->path != path && g_str_equal(echo->gist, gist)) {
            echo->runs++;
            return;
        }
    }
    Echo echo = {g_strdup(text), g_steal_pointer(&gist), path, 1};
    g_array_append_val(echoes, echo);
}

static bool repeat_own_warnings(const Runs *runs, GPtrArray *warnings, GError **error)
{
    g_autoptr(GArray) echoes = g_array_new(false, false, sizeof(Echo));
    g_array_set_clear_func(echoes, echo_clear);
    for (const Run *run = runs->list; run < runs->list + runs->count; run++) {
        g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(g_free);
        if (!view_warn_of_measure(run->selection, own, error))
            return false;
        for (unsigned i = 0; i < own->len; i++)
            add_echo(echoes, own->pdata[i], run->result->path);
    }
    for (unsigned i = 0; i < echoes->len; i++) {
        const Echo *echo = &g_array_index(echoes, Echo, i);
        if (echo->runs == 1)
            messages_add(warnings, "%s: %s", echo->path, echo->text);
        else
            messages_add(warnings, "%s, and likewise %u more: %s", echo->path, echo->runs - 1,
                         echo->text);
    }
    return true;
}

bool cautions_collect(Diff *diff, GError **error)
{
    warn_of_endings(diff->runs, diff->warnings);
    warn_of_facts(diff->runs, diff->warnings);
    warn_of_pools(diff);
    warn_of_inlining(diff);
    return repeat_own_warnings(diff->runs, diff->warnings, error);
}
