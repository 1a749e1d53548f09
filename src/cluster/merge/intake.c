#include "cluster/merge/intake.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "cluster/merge/jobs.h"
#include "files/identity.h"
#include "store/format.h"
#include "store/placement.h"

#define MOST_OPEN_FILES 512 /* each takes memory too */
#define MOST_LOSSES_TOLD 3

static int in_natural_order(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

char **merge_list_parts(const char *folder, GError **error)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    if (!entries) {
        g_set_error(error, STORE_ERROR, STORE_ERROR_CANNOT_READ, "cannot read %s: %s.", folder,
                    g_strerror(errno));
        return NULL;
    }
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    for (const char *name; (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, STORE_SUFFIX) && name[0] != '.')
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    if (paths->len == 0) {
        g_set_error(error, STORE_ERROR, STORE_ERROR_CANNOT_READ,
                    "there is no result in %s.\nIf the nodes do not share that folder, copy their "
                    "*" STORE_SUFFIX " files into it.",
                    folder);
        return NULL;
    }
    g_ptr_array_sort(paths, in_natural_order);
    g_ptr_array_add(paths, NULL);
    return (char **)g_ptr_array_steal(paths, NULL);
}

static bool is_merged(const Result *result)
{
    return result->node_count > 2 || result->run.unmatched_messages != STORE_UNKNOWN;
}

/* Why a result is no node's own, or NULL. */
static const char *objection_to(const Result *result)
{
    if (is_merged(result))
        return "it is merged already, and `dwell report` shows it";
    if (result->node_count == 2)
        return NULL;
    return result_has_analysis(result, "mpi") ? "its recorder ended before it saw any of a job"
                                              : "it was not recorded with -a mpi";
}

typedef struct {
    Intake *intake;
    const MergeOptions *options;
    GHashTable *places; /* in the results, by what tells a recorder from any other */
    GPtrArray *remarks;
    size_t open_files_left;
    bool output_is_merged;
} Screening;

/* Of two copies, one may have been made while the node was still writing. */
static void admit(Screening *screening, Result *result)
{
    GPtrArray *results = screening->intake->results;
    const StoreNode *node = &result->nodes[1];
    char *recorder = g_strdup_printf("%" PRId64 " %" PRId64 " %s", node->monotonic_ns,
                                     node->realtime_ns, node->name);
    void *place = NULL;
    if (!g_hash_table_lookup_extended(screening->places, recorder, NULL, &place)) {
        g_hash_table_insert(screening->places, recorder, GUINT_TO_POINTER(results->len));
        g_ptr_array_add(results, result);
        return;
    }
    g_free(recorder);
    Result **kept = (Result **)&results->pdata[GPOINTER_TO_UINT(place)];
    bool is_later = result->run.elapsed_ns > (*kept)->run.elapsed_ns ||
                    result->run.finished > (*kept)->run.finished;
    g_autoptr(Result) spare = is_later ? *kept : result;
    *kept = is_later ? result : *kept;
    g_ptr_array_add(screening->remarks,
                    g_strdup_printf("%s is left out: it repeats %s.", spare->path, (*kept)->path));
}

static void screen_file(Screening *screening, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Result) result = result_open(path, &error);
    if (!result) {
        g_ptr_array_add(screening->intake->unreadable, g_strdup(error->message));
        return;
    }
    const char *objection = objection_to(result);
    if (objection) {
        screening->output_is_merged |=
            is_merged(result) && is_same_file(screening->options->output, path);
        g_ptr_array_add(screening->remarks,
                        g_strdup_printf("%s is left out: %s.", path, objection));
        return;
    }
    result_shrink_cache(result);
    if (screening->open_files_left > 0)
        screening->open_files_left--;
    else
        result_close_file(result);
    admit(screening, g_steal_pointer(&result));
}

static bool fail_for_no_part(const Screening *screening, GError **error)
{
    const GPtrArray *lists[] = {screening->intake->unreadable, screening->remarks};
    g_autoptr(GString) text = g_string_new("there is no node's result to merge.");
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = 0; i < MIN(lists[list]->len, MOST_LOSSES_TOLD); i++)
            g_string_append_printf(text, "\n%.*s", (int)strcspn(lists[list]->pdata[i], "\n"),
                                   (char *)lists[list]->pdata[i]);
    g_set_error(error, STORE_ERROR, STORE_ERROR_CANNOT_READ,
                "%s\nRecord a job with: LAUNCHER dwell run -a mpi -o DIR PROGRAM", text->str);
    return false;
}

static bool is_part(const char *path)
{
    g_autoptr(Result) result = path ? result_open(path, NULL) : NULL;
    return result && !objection_to(result);
}

/* Why the output must not be replaced, or NULL. A lone part may be, once its recorder is done. */
static const char *objection_to_output(const Screening *screening, char *const *paths)
{
    const char *output = screening->options->output;
    const Result *first = screening->intake->results->pdata[0];
    if (!paths[1] && is_same_file(output, paths[0]))
        return first->run.finished == 1 ? NULL : "its recorder may still be at work";
    for (char *const *path = paths; *path; path++)
        if (is_same_file(output, *path))
            return screening->output_is_merged ? NULL : "it is one of the files to merge";
    /* As in `dwell merge -o parts/node*`. */
    return is_part(output) && !screening->options->command ? "it is a node's own result" : NULL;
}

bool intake_open(Intake *intake, char *const *paths, const MergeOptions *options, GError **error)
{
    *intake = (Intake){g_ptr_array_new_with_free_func((GDestroyNotify)result_free),
                       g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    Screening screening = {intake, options, places, remarks,
                           MIN(files.rlim_cur / 2, MOST_OPEN_FILES)};
    for (char *const *path = paths; *path; path++)
        screen_file(&screening, *path);
    if (intake->results->len == 0)
        return fail_for_no_part(&screening, error);
    const char *objection = objection_to_output(&screening, paths);
    if (objection)
        placement_set_error(error, options->output, objection);
    if (objection || !jobs_choose(intake->results, options, error))
        return false;
    for (guint i = 0; options->remark && i < remarks->len; i++)
        options->remark(remarks->pdata[i]);
    return true;
}

void intake_clear(Intake *intake)
{
    g_clear_pointer(&intake->results, g_ptr_array_unref);
    g_clear_pointer(&intake->unreadable, g_ptr_array_unref);
}

bool intake_drop_damaged(Intake *intake, const GError *cause)
{
    for (guint i = 0; intake->results->len > 1 && i < intake->results->len; i++) {
        if (result_has_failed(intake->results->pdata[i])) {
            g_ptr_array_remove_index(intake->results, i);
            g_ptr_array_add(intake->unreadable, g_strdup(cause->message));
            return true;
        }
    }
    return false;
}

char *intake_describe_losses(const Intake *intake)
{
    guint count = intake->unreadable->len;
    if (count == 0)
        return NULL;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u %s left out of the merge:", count,
                    count == 1 ? "file was" : "files were");
    for (guint i = 0; i < MIN(count, MOST_LOSSES_TOLD); i++) {
        const char *cause = intake->unreadable->pdata[i];
        g_string_append_printf(text, " %.*s", (int)strcspn(cause, "\n"), cause);
    }
    if (count > MOST_LOSSES_TOLD)
        g_string_append_printf(text, " And %u more.", count - MOST_LOSSES_TOLD);
    g_string_append(text, " With a good copy from its node, merge again.");
    return g_string_free(text, false);
}
