#include "record/runtimes/runtimes.h"

#include <fcntl.h>
#include <unistd.h>

#include "record/agent/agent_file.h"
#include "record/agent/agent_link.h"
#include "record/clock.h"
#include "record/procfs.h"
#include "record/runtimes/folder.h"
#include "record/runtimes/jvm_attach.h"
#include "record/runtimes/kinds.h"
#include "wire/launcher.h"

/* A runtime that is gone sooner may only have printed its version. */
#define TIME_TO_START_NS (50 * NS_PER_MS)

enum {
    MOST_PHRASES = 16,
};

/* A process that has loaded a runtime. */
typedef struct {
    Runtime runtime;
    pid_t pid;
    int64_t since_ns;
    int64_t patience_ns; /* from then until the next look at it */
} Sighting;

typedef struct {
    bool is_loaded;         /* from a file with one of its usual names */
    bool has_run;           /* it is in a stack */
    char *obstacle;         /* as the envoy told it, or NULL */
    GHashTable *reached;    /* the ids of the processes that it reported from */
    GHashTable *unnamed;    /* those of processes that ran for a while, and have no perf map */
    unsigned foreign_count; /* reports from other PID namespaces, whose ids match none here */
} Presence;

struct Runtimes {
    Tasks *tasks;
    const char *command;
    bool is_off;
    GError *failure;
    RuntimeFolder *folder;
    Jvm *attached_jvm;
    WireTicket ticket;
    int envoy_fd;
    char **environment;
    uint32_t own_namespace;
    GArray *sightings;
    GPtrArray *phrases; /* for the summary */
    Presence presences[RUNTIME_COUNT];
};

static void sight(void *context, const Module *module, pid_t pid)
{
    Runtimes *runtimes = context;
    if (module->runtime == RUNTIME_COUNT)
        return;
    runtimes->presences[module->runtime].is_loaded = true;
    Sighting sighting = {module->runtime, pid, clock_now_ns(), TIME_TO_START_NS};
    g_array_append_val(runtimes->sightings, sighting);
}

Runtimes *runtimes_new(Tasks *tasks, const char *command, bool is_off)
{
    Runtimes *runtimes = g_new(Runtimes, 1);
    *runtimes = (Runtimes){.tasks = tasks,
                           .command = command,
                           .is_off = is_off,
                           .envoy_fd = -1,
                           .own_namespace = procfs_pid_namespace(),
                           .sightings = g_array_new(false, false, sizeof(Sighting)),
                           .phrases = g_ptr_array_new_with_free_func(g_free)};
    for (Runtime runtime = 0; runtime < RUNTIME_COUNT; runtime++)
        runtimes->presences[runtime] = (Presence){.reached = g_hash_table_new(NULL, NULL),
                                                  .unnamed = g_hash_table_new(NULL, NULL)};
    modules_watch(tasks->profile->modules, sight, runtimes);
    if (command && !is_off && runtime_may_run_under(command))
        runtimes->folder = runtime_folder_new(&runtimes->failure);
    if (runtimes->folder)
        tasks->profile->runtime_folder = g_intern_string(runtime_folder_path(runtimes->folder));
    return runtimes;
}

void runtimes_free(Runtimes *runtimes)
{
    modules_watch(runtimes->tasks->profile->modules, NULL, runtimes);
    g_clear_pointer(&runtimes->attached_jvm, jvm_free);
    g_clear_pointer(&runtimes->folder, runtime_folder_free);
    for (Presence *each = runtimes->presences; each < runtimes->presences + RUNTIME_COUNT; each++) {
        g_free(each->obstacle);
        g_hash_table_unref(each->reached);
        g_hash_table_unref(each->unnamed);
    }
    if (runtimes->envoy_fd >= 0)
        close(runtimes->envoy_fd);
    g_clear_error(&runtimes->failure);
    g_array_unref(runtimes->sightings);
    g_ptr_array_unref(runtimes->phrases);
    g_free(runtimes->environment);
    g_free(runtimes);
}

const WireTicket *runtimes_ticket(Runtimes *runtimes)
{
    WireTicket *ticket = &runtimes->ticket;
    if (ticket->segment == WIRE_NO_SEGMENT)
        return ticket;
    if (!runtimes->folder || runtimes->failure)
        return NULL;
    g_autofree char *path = agent_file_find_named(WIRE_ENVOY_FILE, "the envoy", &runtimes->failure);
    if (!path)
        return NULL;
    runtimes->envoy_fd = agent_ticket_name_library(ticket, path, false);
    ticket->segment = WIRE_NO_SEGMENT;
    g_strlcpy(ticket->runtime_folder, runtime_folder_path(runtimes->folder), WIRE_FOLDER_SIZE);
    return ticket;
}

char **runtimes_environment(Runtimes *runtimes, char **command)
{
    const WireTicket *ticket = runtimes_ticket(runtimes);
    char buffer[PATH_MAX];
    const char *path = preload_search_path(command[0], buffer);
    WireClass class = WIRE_64_BIT;
    if (!ticket || (preload_obstacle(ticket, AT_FDCWD, path, &class) != PRELOAD_POSSIBLE &&
                    !launcher_needs_envoy(ticket, path, command, &class)))
        return NULL;
    runtimes->environment = g_new(char *, wire_environment_room(environ, ticket));
    return wire_environment_add(environ, ticket, class, runtimes->environment);
}

/* Takes `phrase`. */
static void add_phrase(Runtimes *runtimes, char *phrase)
{
    GPtrArray *phrases = runtimes->phrases;
    if (phrases->len >= MOST_PHRASES ||
        g_ptr_array_find_with_equal_func(phrases, phrase, g_str_equal, NULL)) {
        g_free(phrase);
        return;
    }
    g_ptr_array_add(phrases, phrase);
    const char **all = &runtimes->tasks->profile->run.runtime_support;
    g_autofree char *longer = *all ? g_strconcat(*all, "; ", phrase, NULL) : g_strdup(phrase);
    *all = g_intern_string(longer);
}

static void take_note(Runtimes *runtimes, const WireRuntimeNote *note)
{
    Presence *presence = &runtimes->presences[note->runtime];
    if (note->pid_namespace == runtimes->own_namespace)
        g_hash_table_add(presence->reached, GINT_TO_POINTER(note->pid));
    else
        presence->foreign_count++;
    g_autofree char *text = g_utf8_make_valid(note->text, -1);
    g_autofree char *version = g_utf8_make_valid(note->version, -1);
    if (note->is_on)
        add_phrase(runtimes, g_strdup_printf("%s%s%s: %s", runtime_kinds[note->runtime].name,
                                             *version ? " " : "", version, text));
    else if (!presence->obstacle)
        presence->obstacle = g_steal_pointer(&text);
}

typedef enum {
    NAMING_UNKNOWN, /* as when the process is gone */
    NAMING_OFF,
    NAMING_ON, /* by the user, or by a Dwell inside the program */
} Naming;

static Naming naming_of(pid_t pid)
{
    pid_t inner = procfs_inner_pid(pid);
    g_autofree char *map = g_strdup_printf("/proc/%d/root/tmp/perf-%d.map", pid, inner);
    g_autofree char *dump = g_strdup_printf("/jit-%d.dump", inner);
    g_autofree char *mappings = procfs_read(NULL, "/proc/%d/maps", pid);
    if (!mappings || !*mappings)
        return NAMING_UNKNOWN;
    return access(map, F_OK) == 0 || strstr(mappings, dump) ? NAMING_ON : NAMING_OFF;
}

void runtimes_attach(Runtimes *runtimes, pid_t pid)
{
    if (runtimes->is_off || !jvm_is_in_process(pid) || naming_of(pid) != NAMING_OFF)
        return;
    g_autoptr(GError) error = NULL;
    runtimes->attached_jvm = jvm_request_perf_map(pid, &error);
    if (runtimes->attached_jvm)
        add_phrase(runtimes, g_strdup("Java: perf map"));
    g_autofree char *gap =
        error
            ? g_strdup_printf("Java methods are not named: the JVM could not be asked, since %s.",
                              error->message)
            : g_strdup("Java methods are named as they were compiled when Dwell attached, without "
                       "lines, inlined methods or interpreted ones. Unless the JVM keeps frame "
                       "pointers, some stacks are cut short.");
    /* Stacks that are cut short may never show the JVM's own code. */
    runtimes->presences[RUNTIME_JAVA].has_run = true;
    runtimes->presences[RUNTIME_JAVA].obstacle =
        g_strdup_printf("%s For all of it, start the JVM with dwell run, or %s.", gap,
                        runtime_kinds[RUNTIME_JAVA].by_hand);
}

/* A runtime may be slow to start, so it is looked at again, ever more rarely. */
static void follow_up_sightings(Runtimes *runtimes, int64_t now_ns)
{
    for (guint i = runtimes->sightings->len; i-- > 0;) {
        Sighting *sighting = &g_array_index(runtimes->sightings, Sighting, i);
        if (now_ns - sighting->since_ns < sighting->patience_ns)
            continue;
        sighting->patience_ns = 2 * (now_ns - sighting->since_ns);
        Presence *presence = &runtimes->presences[sighting->runtime];
        void *key = GINT_TO_POINTER(sighting->pid);
        bool is_in_doubt = tasks_process(runtimes->tasks, (TaskId){0, sighting->pid}) &&
                           !g_hash_table_contains(presence->reached, key);
        Naming naming = is_in_doubt ? naming_of(sighting->pid) : NAMING_UNKNOWN;
        if (naming == NAMING_ON)
            g_hash_table_remove(presence->unnamed, key);
        if (naming == NAMING_OFF)
            g_hash_table_add(presence->unnamed, key);
        else
            g_array_remove_index_fast(runtimes->sightings, i);
    }
}

static gboolean is_in(void *key, G_GNUC_UNUSED void *value, void *set)
{
    return g_hash_table_contains(set, key);
}

static char *explain_absence(const Runtimes *runtimes, const RuntimeKind *kind)
{
    if (runtimes->failure)
        return g_strdup_printf("%s functions are not named. %s", kind->name,
                               runtimes->failure->message);
    return g_strdup_printf(
        "%s functions are not named in a process %s. To name them, start it %s, or %s.", kind->name,
        runtimes->command ? "that runtime support did not reach, as behind a static or Go program, "
                            "as another user or under ulimit -f"
                          : "that Dwell did not start",
        runtimes->command ? "directly with dwell run" : "with dwell run", kind->by_hand);
}

static void warn(Runtimes *runtimes, Runtime runtime, bool last)
{
    static const char *const topics[RUNTIME_COUNT] = {[RUNTIME_JAVA] = "runtime-java",
                                                      [RUNTIME_DOTNET] = "runtime-dotnet",
                                                      [RUNTIME_MONO] = "runtime-mono",
                                                      [RUNTIME_NODE] = "runtime-node",
                                                      [RUNTIME_PYTHON] = "runtime-python"};
    Presence *presence = &runtimes->presences[runtime];
    g_hash_table_foreach_remove(presence->unnamed, is_in, presence->reached);
    /* A process may yet report, and a warning cannot be taken back. */
    bool is_absent = g_hash_table_size(presence->unnamed) > presence->foreign_count &&
                     (last || !runtimes->folder);
    g_autofree char *absence =
        is_absent ? explain_absence(runtimes, &runtime_kinds[runtime]) : NULL;
    if (presence->obstacle || absence)
        profile_warn(runtimes->tasks->profile, topics[runtime], "%s",
                     presence->obstacle ?: absence);
}

void runtimes_settle(Runtimes *runtimes, int64_t now_ns, bool last)
{
    for (WireRuntimeNote note; runtimes->folder && runtime_folder_read(runtimes->folder, &note);)
        take_note(runtimes, &note);
    if (runtimes->folder)
        runtime_folder_tidy(runtimes->folder, now_ns);
    if (runtimes->folder && runtime_folder_has_loss(runtimes->folder))
        profile_warn(runtimes->tasks->profile, "runtime-python-lost",
                     "Some Python calls are not named, since a process changed its user or its "
                     "root, set ulimit -f or ran out of descriptors. Start Dwell as the user that "
                     "the program becomes, or leave that step out.");
    follow_up_sightings(runtimes, now_ns);

    const GArray *locations = runtimes->tasks->profile->batch->locations;
    for (guint i = 0; i < locations->len; i++) {
        Runtime runtime = g_array_index(locations, NewLocation, i).module->runtime;
        if (runtime != RUNTIME_COUNT)
            runtimes->presences[runtime].has_run = true;
    }
    for (Runtime runtime = 0; runtime < RUNTIME_COUNT; runtime++) {
        const Presence *presence = &runtimes->presences[runtime];
        if (presence->has_run && runtimes->is_off)
            add_phrase(runtimes, g_strconcat(runtime_kinds[runtime].name, ": off", NULL));
        else if (presence->has_run || (last && !presence->is_loaded))
            warn(runtimes, runtime, last);
    }
}
