#include "record/tasks.h"

#include <unistd.h>

static guint hash_id(gconstpointer key)
{
    const TaskId *id = key;
    return id->namespace ^ (guint)id->id;
}

static gboolean equal_ids(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(TaskId)) == 0;
}

static void process_free(void *data)
{
    Process *process = data;
    g_clear_pointer(&process->space, address_space_free);
    g_free(process);
}

void thread_close_pacer(Thread *thread)
{
    if (thread->pacer >= 0)
        close(thread->pacer);
    thread->pacer = -1;
}

static void thread_free(void *data)
{
    Thread *thread = data;
    thread_close_pacer(thread);
    g_array_unref(thread->trail);
    g_free(thread);
}

void tasks_init(Tasks *tasks, Profile *profile)
{
    *tasks = (Tasks){
        .profile = profile,
        .processes = g_hash_table_new_full(hash_id, equal_ids, NULL, process_free),
        .threads = g_hash_table_new_full(hash_id, equal_ids, NULL, thread_free),
    };
}

void tasks_deinit(Tasks *tasks)
{
    g_clear_pointer(&tasks->threads, g_hash_table_unref);
    g_clear_pointer(&tasks->processes, g_hash_table_unref);
}

Process *tasks_process(const Tasks *tasks, TaskId id)
{
    return g_hash_table_lookup(tasks->processes, &id);
}

Thread *tasks_thread(const Tasks *tasks, TaskId id)
{
    return g_hash_table_lookup(tasks->threads, &id);
}

static void put_process(Tasks *tasks, const Process *process)
{
    Batch *batch = tasks->profile->batch;
    StoreProcess row = process->row;
    row.name = g_string_chunk_insert_const(batch->text, process->name);
    g_array_append_val(batch->processes, row);
}

static void put_thread(Tasks *tasks, const Thread *thread)
{
    Batch *batch = tasks->profile->batch;
    StoreThread row = thread->row;
    row.name = g_string_chunk_insert_const(batch->text, thread->name);
    g_array_append_val(batch->threads, row);
}

static void copy_name(char to[TASK_NAME_SIZE], const char *name)
{
    size_t length = strnlen(name, TASK_NAME_SIZE - 1);
    memcpy(to, name, length);
    to[length] = '\0';
}

Process *tasks_start_process(Tasks *tasks, TaskId id, const Process *parent, const char *name,
                             int64_t time_ns)
{
    Process *process = g_new(Process, 1);
    *process = (Process){
        .id = id,
        .row = {.id = ++tasks->processes_started,
                .parent_id = parent ? parent->row.id : 0,
                .pid = id.id,
                .start_ns = profile_time(tasks->profile, time_ns),
                .end_ns = STORE_UNKNOWN},
    };
    copy_name(process->name, name);
    Process *previous = tasks_process(tasks, id);
    if (previous)
        tasks_end_process(tasks, previous, time_ns);
    g_hash_table_insert(tasks->processes, &process->id, process);
    put_process(tasks, process);
    return process;
}

Thread *tasks_start_thread(Tasks *tasks, Process *process, pid_t tid, const char *name,
                           int64_t time_ns)
{
    Thread *thread = g_new(Thread, 1);
    *thread = (Thread){
        .id = {process->id.namespace, tid},
        .row = {.id = ++tasks->threads_started,
                .process_id = process->row.id,
                .tid = tid,
                .start_ns = profile_time(tasks->profile, time_ns),
                .end_ns = STORE_UNKNOWN},
        .process = process,
        .sibling_link = {.data = thread},
        .trail = stack_trail_new(),
        .pacer = -1,
    };
    copy_name(thread->name, name);
    g_queue_push_tail_link(&process->threads, &thread->sibling_link);
    Thread *previous = tasks_thread(tasks, thread->id);
    if (previous)
        tasks_end_thread(tasks, previous, time_ns);
    g_hash_table_insert(tasks->threads, &thread->id, thread);
    put_thread(tasks, thread);
    return thread;
}

void tasks_rename(Tasks *tasks, Thread *thread, const char *name)
{
    if (strncmp(thread->name, name, TASK_NAME_SIZE - 1) == 0)
        return;
    copy_name(thread->name, name);
    put_thread(tasks, thread);
    if (thread->id.id == thread->process->id.id) {
        copy_name(thread->process->name, name);
        put_process(tasks, thread->process);
    }
}

void tasks_end_thread(Tasks *tasks, Thread *thread, int64_t time_ns)
{
    Process *process = thread->process;
    int64_t end_ns = profile_time(tasks->profile, time_ns);
    profile_add_unsampled(tasks->profile, thread->row.id, time_ns, meter_take_rest(&thread->meter));
    thread->row.end_ns = MAX(end_ns, thread->row.start_ns);
    put_thread(tasks, thread);
    g_queue_unlink(&process->threads, &thread->sibling_link);
    g_hash_table_remove(tasks->threads, &thread->id);
    if (process->threads.length > 0)
        return;
    process->row.end_ns = MAX(end_ns, process->row.start_ns);
    put_process(tasks, process);
    g_hash_table_remove(tasks->processes, &process->id);
}

void tasks_end_process(Tasks *tasks, Process *process, int64_t time_ns)
{
    for (guint left = process->threads.length; left > 0; left--)
        tasks_end_thread(tasks, g_queue_peek_head(&process->threads), time_ns);
}
