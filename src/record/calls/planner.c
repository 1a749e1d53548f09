#include "record/calls/planner.h"

#include "isa/linkage.h"
#include "isa/stubs.h"
#include "record/timing/traced.h"
#include "symbols/symbols.h"

enum {
    /* Functions in a file. A stub that counts by itself is three times as large, and among many
     * the cache misses take back what it saves. */
    IN_PLACE_LIMIT = 8192,
    ROOM_PER_IN_PLACE = 2048, /* so such stubs take about an eighth of the room for all plans */
    THREADS = 2,
};

struct Planner {
    Profile *profile;
    char **traced;
    Collector *timing;
    bool *has_matched;   /* by pattern */
    GHashTable *plans;   /* by module */
    GPtrArray *by_probe; /* those that have probes, in order */
    uint32_t probes;
    int64_t in_place_left; /* functions */
    GThreadPool *workers;
    GAsyncQueue *surveyed; /* Job */
    unsigned unfinished;
    _Atomic bool is_closing;
    GString *untraceable;
};

/* A function that is to be traced. */
typedef struct {
    guint function;
    guint pattern;
    char *name;
} Match;

typedef struct {
    FilePlan *plan;
    const char *problem;
    Survey *survey;
    Layout layout;
    Imports imports;
    GArray *matches;
} Job;

static void match_clear(void *match)
{
    g_free(((Match *)match)->name);
}

static void job_free(void *data)
{
    Job *job = data;
    g_clear_pointer(&job->survey, survey_free);
    layout_clear(&job->layout);
    imports_clear(&job->imports);
    g_array_unref(job->matches);
    g_free(job);
}

static void plan_free(void *data)
{
    FilePlan *plan = data;
    g_clear_pointer(&plan->bytes, g_bytes_unref);
    g_clear_pointer(&plan->imports, g_array_unref);
    g_clear_pointer(&plan->adopted, g_hash_table_unref);
    g_array_unref(plan->starts);
    g_array_unref(plan->refusals);
    g_array_unref(plan->askers);
    g_free(plan);
}

static void match_names(Job *job, char **patterns)
{
    const OpenedFile *file = &job->plan->module->file;
    g_autoptr(Symbols) symbols = symbols_open(file->image, file->path, file->root, SYMBOLS_QUICK);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(SymbolFrame));
    for (guint i = 0; i < job->survey->functions->len; i++) {
        const Function *function = &g_array_index(job->survey->functions, Function, i);
        g_array_set_size(frames, 0);
        if (function->is_entry)
            symbols_resolve(symbols, function->start, frames);
        /* Code without a name is matched as the reports show it. */
        g_autofree char *name =
            frames->len > 0 ? g_strdup(g_array_index(frames, SymbolFrame, 0).function)
                            : g_strdup_printf("%s+0x%x", job->plan->module->name, function->start);
        for (guint pattern = 0; function->is_entry && patterns[pattern]; pattern++)
            if (g_pattern_match_simple(patterns[pattern], name))
                g_array_append_val(job->matches, ((Match){i, pattern, g_strdup(name)}));
    }
}

static void survey_file(Job *job, char **traced)
{
    const ElfImage *image = job->plan->module->file.image;
    if (!image || !elf_image_is_native(image)) {
        job->problem = "Dwell could not read the file";
        return;
    }
    job->survey = survey_new(image, &job->problem);
    if (!job->survey)
        return;
    if (job->plan->role == ROLE_LOADER) {
        g_autoptr(GHashTable) exports = linkage_exports(image);
        uint64_t notice = GPOINTER_TO_SIZE(g_hash_table_lookup(exports, "_dl_debug_state"));
        job->layout = windows_choose(job->survey, notice ?: UINT64_MAX);
        return;
    }
    job->layout = windows_choose(job->survey, 0);
    job->imports = imports_find(job->survey);
    if (traced)
        match_names(job, traced);
}

static void work(void *job, void *context)
{
    Planner *planner = context;
    if (!planner->is_closing)
        survey_file(job, planner->traced);
    g_async_queue_push(planner->surveyed, job);
}

Planner *planner_new(Profile *profile, char **traced, Collector *timing, uint32_t room)
{
    Planner *planner = g_new(Planner, 1);
    *planner = (Planner){
        .profile = profile,
        .traced = traced,
        .timing = timing,
        .in_place_left = room / ROOM_PER_IN_PLACE,
        .has_matched = g_new0(bool, traced ? g_strv_length(traced) : 0),
        .plans = g_hash_table_new_full(NULL, NULL, NULL, plan_free),
        .by_probe = g_ptr_array_new(),
        .surveyed = g_async_queue_new_full(job_free),
        .untraceable = g_string_new(NULL),
    };
    return planner;
}

void planner_free(Planner *planner)
{
    planner->is_closing = true;
    if (planner->workers)
        g_thread_pool_free(planner->workers, false, true);
    g_async_queue_unref(planner->surveyed);
    g_ptr_array_unref(planner->by_probe);
    g_hash_table_unref(planner->plans);
    g_string_free(planner->untraceable, true);
    g_free(planner->has_matched);
    g_free(planner);
}

FilePlan *planner_ask(Planner *planner, const Module *module, WireRole role)
{
    FilePlan *plan = g_hash_table_lookup(planner->plans, module);
    if (plan)
        return plan;
    plan = g_new(FilePlan, 1);
    *plan = (FilePlan){.module = module,
                       .role = role,
                       .starts = g_array_new(false, false, sizeof(uint32_t)),
                       .refusals = g_array_new(false, false, sizeof(Refusal)),
                       .askers = g_array_new(false, false, sizeof(uint32_t))};
    g_hash_table_insert(planner->plans, (void *)module, plan);

    Job *job = g_new(Job, 1);
    *job = (Job){.plan = plan, .matches = g_array_new(false, false, sizeof(Match))};
    g_array_set_clear_func(job->matches, match_clear);
    /* Not sooner: the program is forked, and signals are blocked, while there is one thread. */
    if (!planner->workers)
        planner->workers = g_thread_pool_new(work, planner, THREADS, true, NULL);
    g_thread_pool_push(planner->workers, job, NULL);
    planner->unfinished++;
    return plan;
}

static void warn_of_untraceable(Planner *planner, const char *name, const char *reason)
{
    enum {
        LONGEST_LIST = 400,
    };
    GString *list = planner->untraceable;
    if (list->len <= LONGEST_LIST)
        g_string_append_printf(list, "%s%s (%s)", list->len ? ", " : "", name, reason);
    profile_warn(planner->profile, "trace-unpatched",
                 "Not traced, for want of a patch: %s%s. See --view uncounted.", list->str,
                 list->len > LONGEST_LIST ? ", and perhaps more" : "");
}

static GHashTable *admit_matches(Planner *planner, const Job *job)
{
    GHashTable *timed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < job->matches->len; i++) {
        const Match *match = &g_array_index(job->matches, Match, i);
        planner->has_matched[match->pattern] = true;
        if (i > 0 && match[-1].function == match->function)
            continue;
        const Function *function =
            &g_array_index(job->survey->functions, Function, match->function);
        const char *refusal = job->layout.windows[match->function].refusal;
        int number = refusal ? -1
                             : timing_admit(planner->timing, job->plan->module, function->start,
                                            function->end - function->start, match->name);
        if (refusal)
            warn_of_untraceable(planner, match->name, refusal);
        if (number >= 0)
            g_hash_table_insert(timed, GUINT_TO_POINTER(match->function), GINT_TO_POINTER(number));
    }
    return timed;
}

static void finish(Planner *planner, Job *job)
{
    FilePlan *plan = job->plan;
    for (guint i = 0; i < job->survey->functions->len; i++) {
        uint32_t start = g_array_index(job->survey->functions, Function, i).start;
        const Window *window = &job->layout.windows[i];
        g_array_append_val(plan->starts, start);
        plan->patched += window->is_chosen;
        if (window->refusal)
            g_array_append_val(plan->refusals, ((Refusal){start, window->refusal}));
    }
    bool counts = job->plan->role != ROLE_LOADER;
    g_autoptr(GHashTable) timed = admit_matches(planner, job);
    /* Only the routine tells traced functions what counting has cost them. */
    bool in_place =
        counts && !planner->timing && plan->patched <= MIN(IN_PLACE_LIMIT, planner->in_place_left);
    planner->in_place_left -= in_place ? plan->patched : 0;
    plan->first_probe = planner->probes;
    plan->bytes = stubs_write(&(StubOrder){job->survey, &job->layout, counts ? &job->imports : NULL,
                                           counts ? WIRE_ROUTINE_COUNT : WIRE_ROUTINE_LOADER,
                                           plan->first_probe, timed, in_place});
    if (!counts) {
        plan->problem = plan->patched ? NULL : "its function for debuggers cannot be patched";
        return;
    }
    plan->imports = g_steal_pointer(&job->imports.imports);
    plan->adopted = linkage_adopted(job->survey->image);
    planner->probes += plan->starts->len + plan->imports->len;
    g_ptr_array_add(planner->by_probe, plan);
}

FilePlan *planner_take_ready(Planner *planner)
{
    Job *job = planner->unfinished ? g_async_queue_try_pop(planner->surveyed) : NULL;
    if (!job)
        return NULL;
    FilePlan *plan = job->plan;
    planner->unfinished--;
    plan->problem = job->problem;
    if (job->survey)
        finish(planner, job);
    plan->is_ready = true;
    job_free(job);
    return plan;
}

bool planner_is_busy(const Planner *planner)
{
    return planner->unfinished > 0;
}

static int compare_with_probes(const void *key, const void *element)
{
    uint64_t probe = *(const uint64_t *)key;
    const FilePlan *plan = *(const FilePlan *const *)element;
    return (probe >= plan->first_probe + plan->starts->len + plan->imports->len) -
           (probe < plan->first_probe);
}

const FilePlan *planner_find_probe(const Planner *planner, uint64_t probe)
{
    if (planner->by_probe->len == 0)
        return NULL;
    const FilePlan *const *found = bsearch(&probe, planner->by_probe->pdata, planner->by_probe->len,
                                           sizeof(void *), compare_with_probes);
    return found ? *found : NULL;
}

void planner_warn_of_patterns(Planner *planner)
{
    g_autoptr(GString) unmatched = g_string_new(NULL);
    for (size_t i = 0; planner->traced && planner->traced[i]; i++)
        if (!planner->has_matched[i])
            g_string_append_printf(unmatched, "%s'%s'", unmatched->len ? ", " : "",
                                   planner->traced[i]);
    if (unmatched->len > 0)
        profile_warn(
            planner->profile, "trace-pattern",
            "No function matches --trace %s. A pattern must match a whole name, as reports "
            "show it. The function may have been inlined, or be in a library that "
            "--count-in does not name.",
            unmatched->str);
}
