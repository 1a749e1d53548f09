#include "store/format.h"

#include <errno.h>

G_DEFINE_QUARK(dwell_store_error, store_error)

#define FIELD(name, is_text) #name, offsetof(StoreRun, name), is_text

const StoreRunField store_run_fields[] = {
    {FIELD(command, true)},
    {FIELD(program, true)},
    {FIELD(started_at, true)},
    {FIELD(machine, true)},
    {FIELD(sampler, true)},
    {FIELD(cpu_time_grade, true)},
    {FIELD(perf_denial, true)},
    {FIELD(perf_remedy, true)},
    {FIELD(cpus, false)},
    {FIELD(frequency, false)},
    {FIELD(stack_bytes, false)},
    {FIELD(frame_limit, false)},
    {FIELD(sees_kernel, false)},
    {FIELD(attached, false)},
    {FIELD(finished, false)},
    {FIELD(delay_ns, false)},
    {FIELD(elapsed_ns, false)},
    {FIELD(lost_samples, false)},
    {FIELD(out_of_stack_samples, false)},
    {FIELD(unsampled_programs, false)},
    {FIELD(exit_status, false)},
    {FIELD(exit_signal, false)},
    {FIELD(rusage_user_ns, false)},
    {FIELD(rusage_system_ns, false)},
    {FIELD(analyses, true)},
    {FIELD(wait_source, true)},
    {FIELD(usable_millicpus, false)},
    {FIELD(stolen_ns, false)},
    {FIELD(machine_busy_ns, false)},
    {FIELD(major_faults, false)},
    {FIELD(thread_states, false)},
    {FIELD(heap_sample_bytes, false)},
    {FIELD(dropped_call_spans, false)},
    {FIELD(processor, true)},
    {FIELD(vector_bits, false)},
    {FIELD(pipeline_models, true)},
    {FIELD(scope, true)},
    {FIELD(cgroup, true)},
    {FIELD(recorder_pid, false)},
    {FIELD(trace_budget, false)},
    {FIELD(unmatched_messages, false)},
    {FIELD(early_messages, false)},
    {FIELD(runtime_support, true)},
    {FIELD(imported_format, true)},
    {FIELD(imported_from, true)},
    {FIELD(call_graph, true)},
    {0},
};

char *store_absolute_path(const char *path)
{
    if (g_path_is_absolute(path))
        return g_strdup(path);
    g_autofree char *folder = g_get_current_dir();
    return g_build_filename(folder, path, NULL);
}

const char *store_failure_cause(sqlite3 *db)
{
    int code = sqlite3_extended_errcode(db);
    int kind = code & 0xff;
    if (code == SQLITE_READONLY_DBMOVED)
        return "it was removed or replaced while in use";
    if (kind == SQLITE_FULL)
        return g_strerror(ENOSPC);
    if (kind != SQLITE_IOERR && kind != SQLITE_CANTOPEN)
        return sqlite3_errmsg(db);
    int system_errno = sqlite3_system_errno(db);
    if (!system_errno && kind == SQLITE_IOERR) /* A failed commit leaves it with the file. */
        sqlite3_file_control(db, "main", SQLITE_FCNTL_LAST_ERRNO, &system_errno);
    return system_errno ? g_strerror(system_errno) : sqlite3_errmsg(db);
}
