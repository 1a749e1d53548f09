#include "analysis/filter.h"

#include <string.h>

#include "analysis/mpi/ranks.h"
#include "analysis/names.h"
#include "analysis/regions/tree.h"

#define SUGGESTIONS 5

G_DEFINE_QUARK(dwell_analysis_error, analysis_error)

/* What a row answers to. */
typedef struct {
    const char *name; /* NULL if to nothing */
    const char *long_name;
    int32_t number; /* 0 if it has none */
} Identity;

static const struct {
    const char *noun;
    const char *view;
} kinds[FILTER_KINDS] = {
    [FILTER_THREAD] = {"thread", "threads"}, [FILTER_PROCESS] = {"process", "threads"},
    [FILTER_MODULE] = {"module", "modules"}, [FILTER_FUNCTION] = {"function", "functions"},
    [FILTER_RANK] = {"rank", "mpi-ranks"},   [FILTER_REGION] = {"region", "regions"},
};

const char *filter_noun(FilterKind kind)
{
    return kinds[kind].noun;
}

uint32_t filter_row_count(const Result *result, FilterKind kind)
{
    const uint32_t counts[FILTER_KINDS] = {
        [FILTER_THREAD] = result->thread_count,
        [FILTER_PROCESS] = result->process_count,
        [FILTER_MODULE] = result->module_count,
        [FILTER_FUNCTION] = result->function_count,
        [FILTER_RANK] = result->process_count,
        [FILTER_REGION] = result_regions(result).region_count,
    };
    return counts[kind];
}

static Identity identify(const Result *result, FilterKind kind, uint32_t id)
{
    switch (kind) {
    case FILTER_THREAD:
        return (Identity){result->threads[id].name, NULL, result->threads[id].tid};
    case FILTER_PROCESS:
        return (Identity){result->processes[id].name, NULL, result->processes[id].pid};
    case FILTER_MODULE:
        return (Identity){result->modules[id].name, result->modules[id].path, 0};
    case FILTER_REGION: {
        const StoreRegion *region = &result_regions(result).regions[id];
        return (Identity){region_has_length(region->kind) ? region->name : NULL, NULL, 0};
    }
    default:
        return (Identity){result->functions[id].name, result->functions[id].signature, 0};
    }
}

static NameMatch grade(FilterKind kind, Identity row, const char *typed)
{
    gint64 number;
    if (!row.name)
        return NAME_NO_MATCH;
    if (g_strcmp0(row.long_name, typed) == 0 ||
        (g_ascii_string_to_signed(typed, 10, 1, G_MAXINT32, &number, NULL) && number == row.number))
        return NAME_MATCHES_EXACTLY;
    if (kind == FILTER_MODULE && g_str_has_prefix(row.name, typed) &&
        row.name[strlen(typed)] == '.')
        return NAME_MATCHES_TAIL; /* libc, for libc.so.6 */
    return name_match(row.name, typed);
}

static bool mark_matches(const Result *result, FilterKind kind, const char *typed, bool *matched)
{
    uint32_t count = filter_row_count(result, kind);
    g_autofree NameMatch *grades = g_new(NameMatch, count);
    NameMatch best = NAME_NO_MATCH;
    for (uint32_t id = 1; id < count; id++) {
        grades[id] = grade(kind, identify(result, kind, id), typed);
        best = MAX(best, grades[id]);
    }
    for (uint32_t id = 1; id < count && best != NAME_NO_MATCH; id++)
        matched[id] |= grades[id] == best;
    return best != NAME_NO_MATCH;
}

typedef struct {
    unsigned distance;
    const char *name;
} Suggestion;

static int nearest_first(const void *left, const void *right)
{
    const Suggestion *a = left, *b = right;
    return a->distance != b->distance ? (a->distance < b->distance ? -1 : 1)
                                      : strcmp(a->name, b->name);
}

/* A list of the nearest names, in a form that the filter accepts; empty if none is near. */
static char *suggest(const Result *result, FilterKind kind, const char *typed)
{
    g_autoptr(GArray) near = g_array_new(false, false, sizeof(Suggestion));
    for (uint32_t id = 1; id < filter_row_count(result, kind); id++) {
        const char *name = identify(result, kind, id).name;
        Suggestion suggestion = {name ? name_distance(name, typed) : G_MAXUINT, name};
        if (suggestion.distance != G_MAXUINT)
            g_array_append_val(near, suggestion);
    }
    g_array_sort(near, nearest_first);

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < near->len && names->len < SUGGESTIONS; i++) {
        g_autofree char *name =
            name_elide_templates(g_array_index(near, Suggestion, i).name, 0, "");
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_strchomp(g_steal_pointer(&name)));
    }
    g_ptr_array_add(names, NULL);
    return g_strjoinv(", ", (char **)names->pdata);
}

bool *filter_match(const Result *result, FilterKind kind, char *const *names, GError **error)
{
    if (kind == FILTER_RANK)
        return ranks_match(result, names, error);
    g_autofree bool *matched = g_new0(bool, filter_row_count(result, kind));
    for (; *names; names++) {
        if (mark_matches(result, kind, *names, matched))
            continue;
        g_autofree char *near = suggest(result, kind, *names);
        g_autofree char *way_out =
            *near ? g_strdup_printf("Did you mean: %s?", near)
                  : g_strdup_printf("To see what there is, use --view %s.", kinds[kind].view);
        g_set_error(error, ANALYSIS_ERROR, ANALYSIS_ERROR_NO_MATCH, "%s: no %s matches '%s'.\n%s",
                    result->path, kinds[kind].noun, *names, way_out);
        return NULL;
    }
    return g_steal_pointer(&matched);
}
