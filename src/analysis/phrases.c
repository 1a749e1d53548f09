#include "analysis/phrases.h"

#include "analysis/waits/waiting.h"
#include "store/mpi_reader.h"

static const struct {
    const char *reason, *awaited;
} reasons[] = {
    {"lock", "a lock"},           {"condition", "a condition"},
    {"semaphore", "a semaphore"}, {"barrier", "a barrier"},
    {"futex", "a futex"},         {"parked", "work"},
    {"join", "a thread's end"},   {"sleep", "the end of a sleep"},
    {"signal", "a signal"},       {"child", "a child process"},
    {"poll", "a descriptor"},     {"file", "a file"},
    {"pipe", "a pipe"},           {"socket", "a socket"},
    {"terminal", "the terminal"},
};

char *phrase_thread(const Result *result, uint32_t thread_id)
{
    const StoreThread *thread = &result->threads[thread_id];
    const StoreProcess *process = &result->processes[thread->process_id];
    const char *name = thread->name;
    const StoreRank *rank = result_rank_of(result, thread->process_id);
    if (rank)
        return thread->tid == process->pid
                   ? g_strdup_printf("rank %d", rank->rank)
                   : g_strdup_printf("thread %d of rank %d", thread->tid, rank->rank);
    if (thread->tid == process->pid && result->process_count == 2)
        name = "main";
    else if (thread->tid != process->pid && g_strcmp0(name, process->name) == 0)
        return g_strdup_printf("thread %d", thread->tid);
    return g_strdup_printf("%s (%d)", name ? name : "thread", thread->tid);
}

const char *phrase_function(const Result *result, uint32_t frame)
{
    uint32_t id = result->frames[frame].function_id;
    return id ? result->functions[id].name : STORE_NO_STACK;
}

char *phrase_line(const Result *result, uint32_t frame)
{
    return phrase_place(result, &result->frames[frame]);
}

char *phrase_place(const Result *result, const ResultFrame *place)
{
    if (!place->file_id || !place->line)
        return g_strdup("");
    g_autofree char *file = g_path_get_basename(result->files[place->file_id].path);
    return g_strdup_printf(" (%s:%u)", file, place->line);
}

char *phrase_awaited(const Result *result, const char *reason, uint32_t object_id)
{
    if (object_id)
        return object_display_name(result, object_id);
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (g_str_equal(reasons[i].reason, reason))
            return g_strdup(reasons[i].awaited);
    return g_strdup("something that Dwell did not see");
}

Figure percent_of(int64_t part, int64_t whole)
{
    Figure figure;
    g_snprintf(figure.text, sizeof figure.text, "%.0f%%", 100 * MIN(share_of(part, whole), 1));
    return figure;
}
