#include "cluster/merge/warnings.h"

#include <inttypes.h>

#define MOST_NAMES 4
#define MOST_RANGES 8

/* "a, b and c", or "a, b, c, d and 9 more nodes". */
static char *list_nodes(const GPtrArray *nodes)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < nodes->len; i++) {
        char *name = (char *)((const MergePart *)nodes->pdata[i])->node.name;
        if (g_hash_table_add(seen, name))
            g_ptr_array_add(names, name);
    }
    guint shown = names->len <= MOST_NAMES + 1 ? names->len : MOST_NAMES;
    GString *text = g_string_new(NULL);
    for (guint i = 0; i < shown; i++)
        g_string_append_printf(text, "%s%s",
                               i == 0                ? ""
                               : i + 1 == names->len ? " and "
                                                     : ", ",
                               (char *)names->pdata[i]);
    if (shown < names->len)
        g_string_append_printf(text, " and %u more nodes", names->len - shown);
    return g_string_free(text, false);
}

void merge_warn_of_nodes(const Merge *merge, const char *topic, const GPtrArray *nodes,
                         const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *rest = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *names =
        nodes->len == merge->count ? g_strdup("every node") : list_nodes(nodes);
    g_autofree char *message = g_strdup_printf("On %s: %s", names, rest);
    store_writer_put_warning(merge->writer, topic, merge->count > 1 ? message : rest);
}

/* The first message on a topic, with the nodes that have it, and those with other words for it. */
typedef struct {
    const char *message;
    GPtrArray *same, *alike;
} Fold;

static void fold_free(void *data)
{
    Fold *fold = data;
    g_ptr_array_unref(fold->same);
    g_ptr_array_unref(fold->alike);
    g_free(fold);
}

static void fold_warnings(const Merge *merge)
{
    g_autoptr(GHashTable) folds = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, fold_free);
    FOR_EACH_PART (part, merge) {
        for (guint i = 0; i < part->result->warnings->len; i++) {
            char *topic = part->result->warning_topics->pdata[i];
            const char *message = part->result->warnings->pdata[i];
            Fold *fold = g_hash_table_lookup(folds, topic);
            if (!fold) {
                fold = g_new(Fold, 1);
                *fold = (Fold){message, g_ptr_array_new(), g_ptr_array_new()};
                g_hash_table_insert(folds, topic, fold);
            }
            g_ptr_array_add(g_str_equal(message, fold->message) ? fold->same : fold->alike, part);
        }
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, folds);
    const char *topic = NULL;
    for (Fold *fold = NULL; g_hash_table_iter_next(&each, (void **)&topic, (void **)&fold);) {
        g_autofree char *others = list_nodes(fold->alike);
        merge_warn_of_nodes(merge, topic, fold->same, "%s%s%s%s", fold->message,
                            *others ? " Much the same on " : "", others, *others ? "." : "");
    }
}

/* Alone, a part that is unfinished says so as any result does. */
static void warn_of_unfinished(const Merge *merge)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    int64_t first_ns = INT64_MAX;
    FOR_EACH_PART (part, merge) {
        if (part->result->run.finished == 1)
            continue;
        g_ptr_array_add(nodes, part);
        first_ns = MIN(first_ns, part_end(part));
    }
    if (nodes->len > 0 && merge->count > 1)
        merge_warn_of_nodes(
            merge, "nodes-cut-short", nodes,
            "The recorder was killed, ran out of disk or is still at work, so from "
            "%.2f s on, ranks there are missing from all figures. Compare ranks "
            "with --to %.2fs; if the job is still running, merge again when it ends.",
            (double)first_ns / 1e9, (double)first_ns / 1e9);
}

static int by_world_and_rank(const void *left, const void *right)
{
    const StoreRank *a = *(const StoreRank *const *)left, *b = *(const StoreRank *const *)right;
    if (a->world != b->world)
        return a->world < b->world ? -1 : 1;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

typedef struct {
    GString *text;
    unsigned ranges;
    int64_t missing, expected;
} Gaps;

static void add_gap(Gaps *gaps, int64_t first, int64_t end)
{
    if (first >= end)
        return;
    gaps->missing += end - first;
    if (++gaps->ranges > MOST_RANGES) {
        g_string_append(gaps->text, gaps->ranges == MOST_RANGES + 1 ? ",..." : "");
        return;
    }
    g_string_append_printf(gaps->text, "%s%" PRId64, gaps->text->len ? "," : "", first);
    if (end - first > 1)
        g_string_append_printf(gaps->text, "-%" PRId64, end - 1);
}

static void warn_of_missing_ranks(const Merge *merge)
{
    g_autoptr(GPtrArray) ranks = g_ptr_array_new();
    FOR_EACH_PART (part, merge)
        for (uint32_t i = 1; i < part->result->rank_count; i++)
            g_ptr_array_add(ranks, (void *)&part->result->ranks[i]);
    g_ptr_array_sort(ranks, by_world_and_rank);

    g_autoptr(GString) text = g_string_new(NULL);
    Gaps gaps = {text};
    int64_t next = 0;
    for (guint i = 0; i < ranks->len; i++) {
        const StoreRank *rank = ranks->pdata[i];
        add_gap(&gaps, next, rank->rank);
        next = (int64_t)rank->rank + 1;
        if (i + 1 < ranks->len && ((const StoreRank *)ranks->pdata[i + 1])->world == rank->world)
            continue;
        add_gap(&gaps, next, rank->size);
        gaps.expected += MAX(rank->size, next);
        next = 0;
    }
    if (gaps.missing == 0)
        return;
    g_autofree char *message = g_strdup_printf(
        "%" PRId64 " of %" PRId64
        " ranks %s missing (%s), and all figures are those of the rest. If other nodes "
        "kept results, copy them into one folder and run `dwell merge` on it.",
        gaps.missing, gaps.expected, gaps.missing == 1 ? "is" : "are", text->str);
    store_writer_put_warning(merge->writer, "nodes-absent", message);
}

typedef struct {
    const char *key;
    const char *what;
    const char *effect;
} Setting;

static const Setting settings[] = {
    {"analyses", "list of analyses", "A view has only the nodes that recorded it."},
    {"cpu_time_grade", "grade of CPU time",
     "The result counts as the lower grade; `dwell doctor` on each node says why."},
    {"sampler", "sampler", "Times add up, but the nodes' stacks differ in depth and in rate."},
    {"sees_kernel", "sampling of the kernel (1 is on)",
     "Where it is off, that time is " STORE_NOT_SAMPLED "."},
    {"wait_source", "source of waits", "Waits and I/O are missing for nodes that have none."},
    {"frequency", "sampling rate", "Times add up, but counts of samples do not compare."},
    {"heap_sample_bytes", "sampling of the heap", "All of the heap's figures count as estimates."},
    {"processor", "processor", "Ranks may differ in speed for that reason alone."},
};

static char *spell_fact(const MergePart *part, const StoreRunField *field)
{
    const StoreRun *run = &part->result->run;
    if (field->is_text)
        return g_strdup(G_STRUCT_MEMBER(const char *, run, field->offset) ?: "none");
    return g_strdup_printf("%" PRId64, MAX(G_STRUCT_MEMBER(int64_t, run, field->offset), 0));
}

static void warn_of_difference(const Merge *merge, const Setting *setting)
{
    const StoreRunField *field = store_run_fields;
    while (!g_str_equal(field->key, setting->key))
        field++;
    g_autofree char *first = spell_fact(merge->parts, field);
    g_autofree char *second = NULL;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    FOR_EACH_PART (part, merge) {
        g_autofree char *own = spell_fact(part, field);
        if (!second && !g_str_equal(own, first))
            second = g_strdup(own);
        if (g_strcmp0(own, second) == 0)
            g_ptr_array_add(nodes, part);
    }
    g_autofree char *topic = g_strconcat("nodes-unlike-", setting->key, NULL);
    if (second)
        merge_warn_of_nodes(merge, topic, nodes, "The %s is %s, but %s on %s. %s", setting->what,
                            second, first, merge->parts->node.name, setting->effect);
}

void merge_warnings(const Merge *merge)
{
    fold_warnings(merge);
    warn_of_unfinished(merge);
    warn_of_missing_ranks(merge);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        warn_of_difference(merge, &settings[i]);
    for (char **warning = merge->options->warnings; warning && *warning; warning++) {
        g_autofree char *topic =
            g_strdup_printf("front-end-%td", warning - merge->options->warnings);
        store_writer_put_warning(merge->writer, topic, *warning);
    }
}
