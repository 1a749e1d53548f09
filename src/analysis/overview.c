#include "analysis/overview.h"

#include <string.h>

#include "analysis/call_tree.h"
#include "analysis/code/atlas.h"
#include "analysis/names.h"
#include "analysis/quality.h"
#include "analysis/tally.h"
#include "analysis/timeless.h"
#include "analysis/units.h"
#include "store/python_frames.h"

#define LEAST_HOT_SHARE 0.001
#define LEAST_PATH_SHARE 0.05
#define DOMINANT_SHARE 0.1
#define LONGEST_ARGUMENT 60

static const char *const start_up_names[] = {
    "_start",
    "__libc_start_main",
    "__libc_start_main_impl",
    "__libc_start_call_main",
    "clone",
    "clone3",
    "__clone",
    "__clone3",
    "__GI___clone",
    "__GI___clone3",
    "start_thread",
    "thread_start",
    "execute_native_thread_routine",
    "runtime.goexit",
    NULL,
};

/* What lies between a thread's start and the code that it was given. */
static const char *const glue_prefixes[] = {
    "std::thread::",         "std::__invoke",       "std::sys::",
    "std::sys_common::",     "std::rt::",           "std::panic",
    "core::ops::function::", "<alloc::boxed::Box<", "<core::panic::",
};

typedef struct {
    uint64_t file_and_line;
    int64_t amount;
} LineSum;

static int hottest_first(const void *left, const void *right)
{
    const Highlight *a = left, *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

/* Corrected for skid, so that it is the line that `annotate` shows. */
static ResultFrame find_hottest_line(const Selection *selection, CodeAtlas *atlas,
                                     uint32_t function_id)
{
    const Result *result = selection->result;
    bool skids = code_measure_skids(selection);
    g_autoptr(GHashTable) sums = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    ResultFrame hottest = {0};
    int64_t most = 0;
    for (uint32_t id = 1; id < result->stack_count; id++) {
        if (selection->by_stack[id].amount == 0)
            continue;
        ResultFrame line = result->frames[result_leaf_frame(result, id)];
        if (line.function_id != function_id || !line.file_id || !line.line)
            continue;
        line = skids ? code_atlas_blame_line(atlas, result->stacks[id].location_id) : line;
        LineSum blank = {(uint64_t)line.file_id << 32 | line.line};
        LineSum *sum = g_hash_table_lookup(sums, &blank);
        if (!sum)
            g_hash_table_add(sums, sum = g_memdup2(&blank, sizeof blank));
        sum->amount += selection->by_stack[id].amount;
        hottest = sum->amount > most ? line : hottest;
        most = MAX(most, sum->amount);
    }
    return hottest;
}

static GArray *find_hottest(const Selection *selection, CodeAtlas *atlas, unsigned most)
{
    g_autofree Tally *functions = tally_functions(selection);
    GArray *hottest = g_array_new(false, false, sizeof(Highlight));
    for (uint32_t id = 1; id < selection->result->function_count; id++) {
        Highlight function = {.function_id = id, .ns = functions[id].self.amount};
        if (share_of(function.ns, selection->kept.amount) >= LEAST_HOT_SHARE)
            g_array_append_val(hottest, function);
    }
    g_array_sort(hottest, hottest_first);
    g_array_set_size(hottest, MIN(hottest->len, most));

    for (unsigned i = 0; i < hottest->len; i++) {
        Highlight *function = &g_array_index(hottest, Highlight, i);
        function->hottest_line = find_hottest_line(selection, atlas, function->function_id);
    }
    return hottest;
}

static bool is_main(const char *name)
{
    return g_str_equal(name, "main") || g_str_equal(name, "main.main") ||
           g_str_equal(name, "MAIN__") || g_str_has_suffix(name, "::main");
}

static bool is_glue(const Result *result, uint32_t id)
{
    const char *module = result_module_of(result, id)->name;
    if (result->functions[id].unnamed)
        return g_str_has_prefix(module, "libc.so") || g_str_has_prefix(module, "libstdc++.so");
    for (size_t i = 0; i < G_N_ELEMENTS(glue_prefixes); i++)
        if (g_str_has_prefix(result->functions[id].name, glue_prefixes[i]))
            return true;
    return false;
}

/* Where the first Python function is, if only the interpreter lies between `start` and it. */
static unsigned skip_interpreter(const Result *result, const GArray *path, unsigned start)
{
    for (unsigned i = start; i < path->len; i++) {
        uint32_t id = g_array_index(path, Highlight, i).function_id;
        if (!result_is_in_interpreter(result, id))
            return result_is_python_function(result, id) ? i : start;
    }
    return start;
}

static void drop_start_up(const Result *result, GArray *path)
{
    unsigned start = 0;
    for (unsigned i = 0; i < path->len; i++) {
        uint32_t id = g_array_index(path, Highlight, i).function_id;
        const char *name = result->functions[id].name;
        if (is_main(name))
            start = i;
        else if (i + 1 < path->len &&
                 (g_strv_contains(start_up_names, name) || (i == start && is_glue(result, id))))
            start = i + 1;
    }
    g_array_remove_range(path, 0, skip_interpreter(result, path, start));
}

GArray *overview_calls_of(const Result *result, uint32_t stack_id)
{
    g_autoptr(GArray) outwards = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t id = stack_id; id; id = result->stacks[id].parent_id)
        g_array_append_val(outwards, result->stacks[id].location_id);
    GArray *calls = g_array_new(false, false, sizeof(Highlight));
    for (unsigned i = outwards->len; i-- > 0;) {
        ResultLocation location = result->locations[g_array_index(outwards, uint32_t, i)];
        for (uint32_t frame = location.first_frame; frame <= location.last_frame; frame++) {
            Highlight call = {.function_id = result->frames[frame].function_id};
            g_array_append_val(calls, call);
        }
    }
    drop_start_up(result, calls);
    return calls;
}

/* Follows the heaviest call for as long as it outweighs its caller's own work. */
static GArray *find_hot_path(const Selection *selection)
{
    g_autoptr(CallTree) tree = call_tree_new(selection, (CallTreeOptions){.fold_recursion = true});
    const CallNode *nodes = tree->nodes;
    uint32_t at = nodes[0].first_child;
    if (function_is_stand_in(selection->result, nodes[at].function_id, STORE_NOT_SAMPLED))
        at = nodes[at].next_sibling;
    double least_ns = LEAST_PATH_SHARE * (double)nodes[at].total;

    GArray *path = g_array_new(false, false, sizeof(Highlight));
    for (; at; at = nodes[at].first_child) {
        if ((double)nodes[at].total < least_ns || nodes[at].total < nodes[nodes[at].parent].self)
            break;
        Highlight step = {.function_id = nodes[at].function_id, .ns = nodes[at].total};
        g_array_append_val(path, step);
    }
    drop_start_up(selection->result, path);
    return path;
}

/* A name short enough to type that the function filter takes for this function, or NULL. */
static char *argument_for(const char *name)
{
    if (strlen(name) <= LONGEST_ARGUMENT)
        return g_strdup(name);
    g_autofree char *plain = g_strchomp(name_elide_templates(name, 0, ""));
    return strlen(plain) <= 2 * LONGEST_ARGUMENT ? g_steal_pointer(&plain) : NULL;
}

static bool has_stored_code(const Result *result, const CodeAtlas *atlas, uint32_t function_id)
{
    for (uint32_t id = 1; id < result->location_count; id++)
        if (result->frames[result->locations[id].last_frame].function_id == function_id &&
            code_atlas_find(atlas, id))
            return true;
    return false;
}

static void choose_next(const Selection *selection, const CodeAtlas *atlas, Overview *overview)
{
    const Result *result = selection->result;
    const Highlight *top = NULL;
    for (unsigned i = overview->hottest->len; i-- > 0;) {
        const Highlight *function = &g_array_index(overview->hottest, Highlight, i);
        if (!function_is_stand_in(result, function->function_id, STORE_NOT_SAMPLED))
            top = function;
    }
    if (!result_has_cpu_time(result)) {
        overview->next_view = "hardware";
        overview->next_reason = "see each function's share of every measure";
        return;
    }
    if (selection_known_samples(selection, selection->kept) == 0) {
        overview->next_view = "threads";
        overview->next_reason = "see what ran, and for how long";
        return;
    }
    if (result->run.scope && !selection_is_filtered(selection)) {
        overview->next_view = "processes";
        overview->next_reason = "see each process's share; --process narrows any view";
        return;
    }
    if (top && share_of(top->ns, selection->kept.amount) >= DOMINANT_SHARE)
        overview->next_function = argument_for(result->functions[top->function_id].name);

    const ResultFile *file = &result->files[top ? top->hottest_line.file_id : 0];
    if (!top || !overview->next_function) {
        overview->next_view = "top-down";
        overview->next_reason = "see which calls the time adds up under";
    } else if (file->has_text && !g_str_has_prefix(file->path, "/usr/")) {
        overview->next_view =
            has_stored_code(result, atlas, top->function_id) ? "annotate" : "lines";
        overview->next_reason = "see the hottest function line by line";
    } else {
        overview->next_view = "callers";
        overview->next_reason = "see who calls the hottest function";
    }
}

/* A lack of CPUs is the machine's doing, and leaves the code as the thing to look at. */
static bool follow_findings(const Selection *selection, const Findings *findings,
                            Overview *overview)
{
    if (result_has_analysis(selection->result, "watch")) {
        overview->next_view = "writes";
        overview->next_reason = "see every line that wrote";
        return true;
    }
    bool has_heap = selection->result->heap_count > 1;
    /* Whoever records calls or the heap wants to see those, whatever the instructions are like. */
    bool asks_for_more = has_heap || selection->result->call_count > 1;
    for (unsigned i = 0; findings && i < findings->list->len; i++) {
        const Finding *finding = &g_array_index(findings->list, Finding, i);
        if (g_strcmp0(finding->view, "threads") == 0 || (has_heap && !finding->view) ||
            (finding->function_id && asks_for_more))
            continue;
        overview->next_view = finding->view;
        if (finding->function_id)
            overview->next_function =
                argument_for(selection->result->functions[finding->function_id].name);
        overview->next_reason = "see the evidence";
        return true;
    }
    if (!asks_for_more && selection->result->rank_count > 1) {
        overview->next_view = "mpi-sites";
        overview->next_reason = "see which MPI calls take the time";
        return true;
    }
    if (!has_heap && selection->result->call_count > 1) {
        bool has_timings = selection->result->timing_count > 1;
        overview->next_view = has_timings ? "timings" : "call-graph";
        overview->next_reason = has_timings ? "see how long the traced calls took"
                                            : "see who calls whom, and how often";
        return true;
    }
    if (has_heap) {
        overview->next_view = "heap";
        overview->next_reason = "see what each function allocates and holds";
        return true;
    }
    if (!result_has_analysis(selection->result, "threading") || !selection->result->run.wait_source)
        return false;
    overview->next_view = "critical-path";
    overview->next_reason = "see what set the elapsed time";
    return true;
}

Overview *overview_new(const Selection *selection, const Findings *findings,
                       unsigned most_functions)
{
    Overview *overview = g_new0(Overview, 1);
    g_autoptr(CodeAtlas) atlas = code_atlas_of(selection);
    overview->hottest = find_hottest(selection, atlas, most_functions);
    overview->hot_path = find_hot_path(selection);
    /* Most views that the other analyses lead to cannot follow --region. */
    if (selection->presence || !follow_findings(selection, findings, overview))
        choose_next(selection, atlas, overview);
    return overview;
}

void overview_free(Overview *overview)
{
    g_array_unref(overview->hottest);
    g_array_unref(overview->hot_path);
    g_free(overview->next_function);
    g_free(overview);
}
