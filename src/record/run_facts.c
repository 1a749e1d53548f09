#include "record/run_facts.h"

#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files/shell.h"
#include "record/account/cpu_quota.h"
#include "record/clock.h"
#include "record/processor.h"
#include "record/procfs.h"
#include "wire/job.h"

static char *quote_argument(const char *argument)
{
    return shell_word(argument, "%+,:=@", false);
}

char *run_facts_quote_command(char **command)
{
    return shell_line(command, quote_argument);
}

void run_facts_describe(StoreRun *run, GStringChunk *text, char **command, Analyses analyses)
{
    struct utsname system;
    uname(&system);
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *line = run_facts_quote_command(command);
    g_autofree char *started_at = g_date_time_format(now, "%FT%T%:z");
    g_autofree char *machine = g_strjoin(" ", system.sysname, system.release, system.machine, NULL);
    run->command = g_string_chunk_insert(text, line);
    run->started_at = g_string_chunk_insert(text, started_at);
    run->machine = g_string_chunk_insert(text, machine);
    run->cpus = g_get_num_processors();
    g_autofree char *processor = processor_name();
    run->processor = processor ? g_string_chunk_insert(text, processor) : NULL;
    run->vector_bits = processor_vector_bits();

    cpu_set_t affinity;
    int cpus = sched_getaffinity(0, sizeof affinity, &affinity) == 0 ? CPU_COUNT(&affinity)
                                                                     : (int)run->cpus;
    int64_t quota = analyses.threading ? cpu_quota_millicpus(getpid()) : 0;
    run->usable_millicpus = MIN((int64_t)cpus * 1000, quota ? quota : INT64_MAX);
    g_autofree char *names =
        g_strconcat("hotspots", analyses.threading ? ",threading" : "", analyses.io ? ",io" : "",
                    analyses.calls ? ",calls" : "", analyses.heap ? ",heap" : "",
                    analyses.hardware ? ",hardware" : "", analyses.regions ? ",regions" : "",
                    analyses.mpi ? ",mpi" : "", analyses.watched ? ",watch" : "", NULL);
    run->heap_sample_bytes = analyses.heap_sample_bytes;
    run->analyses = g_string_chunk_insert(text, names);
}

void run_facts_name_scope(StoreRun *run, GStringChunk *text, const char *cgroup)
{
    g_autofree char *title = g_strconcat(cgroup ? "cgroup " : "the whole system", cgroup ?: "",
                                         *run->command ? ", during " : "", run->command, NULL);
    run->command = g_string_chunk_insert(text, title);
}

void run_facts_note_exit(StoreRun *run, const Child *child)
{
    run->exit_status = child_exit_status(child);
    run->exit_signal = WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0;
}

static int64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

void run_facts_note_usage(Profile *profile, const Child *child, int64_t now_ns)
{
    StoreRun *run = &profile->run;
    run->rusage_user_ns = nanoseconds(child->usage.ru_utime);
    run->rusage_system_ns = nanoseconds(child->usage.ru_stime);
    run->major_faults = child->usage.ru_majflt;
    int64_t unmeasured_ns = run->rusage_user_ns + run->rusage_system_ns - profile->cpu_ns;
    profile_add_unsampled(profile, (StoreSample){.time_ns = now_ns, .cpu_ns = unmeasured_ns});
    /* Beyond what was stolen, a surplus is real: that of children for which nobody waited. */
    profile_take_back(profile, 0, MIN(-unmeasured_ns, run->stolen_ns));
}

static bool is_running(pid_t pid)
{
    g_autofree char *state = procfs_status_field(pid, "State");
    return state && state[0] != 'Z' && state[0] != 'X';
}

void run_facts_note_survivors(Tasks *tasks)
{
    const Process *example = NULL;
    guint count = 0;
    GHashTableIter processes;
    g_hash_table_iter_init(&processes, tasks->processes);
    for (Process *process = NULL; g_hash_table_iter_next(&processes, NULL, (void **)&process);) {
        if (process->id.namespace != 0 || !is_running(process->id.id))
            continue;
        count++;
        if (!example || process->row.id > example->row.id)
            example = process;
    }
    if (example)
        profile_warn(tasks->profile, "survivors",
                     "The command ended, and with it the recording, while %u %s still running in "
                     "the background. Keep %s in the foreground, or attach: dwell run -p %d",
                     count, count == 1 ? "process was" : "processes were", example->name,
                     example->id.id);
}

void run_facts_note_earlier_children(Profile *profile, pid_t attached)
{
    g_autoptr(GArray) children = procfs_children(attached);
    if (children->len > 0)
        profile_warn(profile, "earlier-children",
                     "The process already had %u child %s, which the recording leaves out. "
                     "To see one: dwell run -p %d",
                     children->len, children->len == 1 ? "process" : "processes",
                     g_array_index(children, pid_t, 0));
}

void run_facts_note_privilege(Profile *profile, const char *command)
{
    g_autofree char *path = g_find_program_in_path(command);
    struct stat file;
    if (path && stat(path, &file) == 0 &&
        (((file.st_mode & S_ISUID) && file.st_uid != geteuid()) ||
         ((file.st_mode & S_ISGID) && file.st_gid != getegid())))
        profile_warn(profile, "setuid",
                     "%s is setuid or setgid, and the kernel stops sampling a process that "
                     "changes its user. Run Dwell as the program's owner.",
                     path);
}

void run_facts_note_launcher(Profile *profile, const char *command)
{
    if (job_is_launcher(command))
        profile_warn(profile, "launcher",
                     "%s starts an MPI job, but only processes on this machine were recorded, and "
                     "no MPI calls. Use `dwell monitor` in place of `dwell run`.",
                     profile->run.program);
}
