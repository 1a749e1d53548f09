#include "output/exports/labels.h"

#include "analysis/calls/caveats.h"
#include "analysis/units.h"
#include "analysis/view.h"
#include "output/text.h"
#include "store/mpi_reader.h"

typedef enum {
    BY_NAME,
    BY_SIGNATURE,
    BY_MODULE,
    BY_PLACE,
    BY_ID,
} Detail;

static char *spell_raw(const Result *result, uint32_t id, Detail detail)
{
    const ResultFunction *function = &result->functions[id];
    const char *module = result_module_of(result, id)->name;
    const char *name =
        detail > BY_NAME && function->signature ? function->signature : function->name;
    if (detail < BY_MODULE)
        return g_strdup(name);
    if (detail == BY_ID)
        return g_strdup_printf("%s [%s #%u]", name, module, id);
    g_autofree char *place =
        detail == BY_PLACE && function->file_id
            ? text_source_line(result->files[function->file_id].path, function->line)
            : NULL;
    return g_strdup_printf("%s [%s]", name, place ? place : module);
}

/* Labels those of `pending` that this much detail tells from all others, and leaves the rest. */
static void label_distinct(const Result *result, Detail detail, GArray *pending, GPtrArray *labels,
                           GHashTable *uses)
{
    g_autoptr(GPtrArray) spelled = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < pending->len; i++) {
        g_autofree char *raw = spell_raw(result, g_array_index(pending, uint32_t, i), detail);
        char *label = g_strstrip(text_escape(raw));
        g_ptr_array_add(spelled, label);
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, label));
        g_hash_table_insert(counts, label, GUINT_TO_POINTER(count + 1));
    }
    unsigned left = 0;
    for (unsigned i = 0; i < pending->len; i++) {
        uint32_t id = g_array_index(pending, uint32_t, i);
        const char *label = spelled->pdata[i];
        bool is_distinct = *label && GPOINTER_TO_UINT(g_hash_table_lookup(counts, label)) == 1 &&
                           !g_hash_table_contains(uses, label);
        if (is_distinct || detail == BY_ID)
            g_hash_table_add(uses, labels->pdata[id] = g_strdup(label));
        else
            g_array_index(pending, uint32_t, left++) = id;
    }
    g_array_set_size(pending, left);
}

static void note_function(uint32_t id, bool *found, GArray *ids)
{
    if (id && !found[id])
        g_array_append_val(ids, id);
    found[id] = true;
}

static bool has_weight_under(const GPtrArray *selections, uint32_t stack)
{
    for (unsigned i = 0; i < selections->len; i++)
        if (!weight_is_zero(((const Selection *)selections->pdata[i])->under_stack[stack]))
            return true;
    return false;
}

static GArray *find_functions(const Result *result, const GPtrArray *selections)
{
    g_autofree bool *found = g_new0(bool, result->function_count);
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t stack = 1; stack < result->stack_count; stack++) {
        if (!has_weight_under(selections, stack))
            continue;
        ResultLocation location = result->locations[result->stacks[stack].location_id];
        for (uint32_t frame = location.first_frame; frame <= location.last_frame; frame++)
            note_function(result->frames[frame].function_id, found, ids);
    }
    for (uint32_t i = 1; i < result->call_count; i++) {
        uint32_t site = result->locations[result->calls[i].caller_id].last_frame;
        note_function(result->frames[site].function_id, found, ids);
        note_function(result_callee(result, result->calls[i].callee_id), found, ids);
    }
    return ids;
}

GPtrArray *labels_of_functions(const Selection *selection)
{
    g_autoptr(GPtrArray) selections = g_ptr_array_new();
    g_ptr_array_add(selections, (void *)selection);
    return labels_of_functions_in(selections);
}

GPtrArray *labels_of_functions_in(const GPtrArray *selections)
{
    const Result *result = ((const Selection *)selections->pdata[0])->result;
    GPtrArray *labels = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_set_size(labels, (int)result->function_count);
    g_autoptr(GArray) pending = find_functions(result, selections);
    g_autoptr(GHashTable) uses = g_hash_table_new(g_str_hash, g_str_equal);
    for (int detail = BY_NAME; detail <= BY_ID; detail++)
        label_distinct(result, detail, pending, labels, uses);
    return labels;
}

char *label_of_thread(const Result *result, uint32_t thread_id)
{
    if (!thread_id)
        return g_strdup("[no thread]");
    const StoreThread *thread = &result->threads[thread_id];
    if (thread->tid < 0)
        return text_escape(thread->name);
    const StoreProcess *process = &result->processes[thread->process_id];
    const StoreRank *rank = result_rank_of(result, thread->process_id);
    g_autofree char *raw =
        rank ? g_strdup_printf("%s (tid %d of rank %d)", thread->name, thread->tid, rank->rank)
        : result->process_count > 2 && thread->tid != process->pid
            ? g_strdup_printf("%s (tid %d of %s %d)", thread->name, thread->tid, process->name,
                              process->pid)
            : g_strdup_printf("%s (tid %d)", thread->name, thread->tid);
    return text_escape(raw);
}

char *label_of_command(const Result *result)
{
    return text_escape(result->run.command ? result->run.command : "[unknown command]");
}

GPtrArray *labels_of_caveats(const Selection *selection, GError **error)
{
    g_autoptr(GPtrArray) raw = g_ptr_array_new_with_free_func(g_free);
    if (!view_warn_of_measure(selection, raw, error))
        return NULL;
    if (selection_is_filtered(selection))
        messages_add(raw, "Filters kept %s, of %s in all.",
                     measure_figure(selection->measure, selection->kept.amount).text,
                     measure_figure(selection->measure, selection->whole_run.amount).text);
    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; i < raw->len; i++)
        g_ptr_array_add(caveats, text_escape(g_strdelimit(raw->pdata[i], "\n", ' ')));
    return caveats;
}

GPtrArray *labels_of_counted_caveats(const Selection *selection, GError **error)
{
    GPtrArray *caveats = labels_of_caveats(selection, error);
    g_autoptr(GPtrArray) raw = g_ptr_array_new_with_free_func(g_free);
    calls_warn(selection, raw);
    for (unsigned i = 0; caveats && i < raw->len; i++)
        g_ptr_array_add(caveats, text_escape(raw->pdata[i]));
    return caveats;
}
