#include "record/watch/watch_source.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch/arch.h"
#include "record/clock.h"
#include "record/error.h"
#include "record/watch/locator.h"
#include "record/watch/placements.h"
#include "record/watch/scout.h"
#include "store/watch_rows.h"

#define PATIENCE_NS NS_PER_MS

/* The likes of env and taskset turn into the real program at once, which can then be refused. */
#define PATIENCE_WITH_LAUNCHER_NS (200 * NS_PER_MS)

enum {
    /* A burst of so many writes keeps its stacks, even if the recorder gets no CPU meanwhile. */
    STACKS_IN_RING = 1100,
    LEAST_STACK_BYTES = 4 << 10,
    MOST_STACK_BYTES = 16 << 10,
    SPARE_RING_FACTOR = 4,
};

typedef struct {
    const char *text;
    Locator *locator;
    WriteCount writes;
    int64_t total; /* by the kernel's own count */
    WriteProbes probes;
    bool is_split;        /* among several registers */
    const Module *module; /* the last in which it was watched; NULL until then */
    char *problem;        /* why it could not be watched in a program that has it; or NULL */
    char *absence;        /* why it was not found, in the likeliest program */
} Watch;

struct WatchSource {
    KernelSource *kernel;
    Profile *profile;
    bool sees_kernel;
    unsigned registers;
    uint32_t stack_bytes;
    Watch *watches;
    unsigned count;
    WriteLedger *ledger;
    Placements *placements;
    Scout *scout;      /* or NULL */
    GHashTable *looks; /* by pid, the time at which it was last looked at */
    char *command;     /* the file that the child executes */
    pid_t child;
    bool is_starting;
    int64_t started_by_ns; /* 0 until the child has been looked at */
    GError *refusal;       /* of the first program */
};

/* One process's turn. */
typedef struct {
    pid_t pid;
    const GArray *loaded;
    ScoutNotes *notes;
    bool is_launcher;
    bool is_last_chance;
    GArray *wanted;   /* Placement */
    GArray *tallies;  /* Placement */
    uint32_t found;   /* a bit for each Watch */
    unsigned missing; /* Watches */
    const Module *modules[WATCHPOINT_MOST_REGISTERS];
} Visit;

static void set_text(char **text, const char *value)
{
    g_free(*text);
    *text = g_strdelimit(g_strdup(value), "\n", ' ');
}

static void refuse(WatchSource *source, Watch *watch, const GError *error)
{
    set_text(&watch->problem, error->message);
    if (source->is_starting && !source->refusal)
        source->refusal = g_error_new(RECORD_ERROR, RECORD_ERROR_FAILED, "cannot watch %s: %s",
                                      watch->text, error->message);
}

static bool check_room(const WatchSource *source, const Visit *visit, uint64_t size,
                       uint64_t needed, GError **error)
{
    unsigned taken = visit->notes->registers + visit->wanted->len;
    if (size == 0)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "its size is unknown, or 0.\nIn assembly, give it a .size.");
    else if (taken + needed > source->registers)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "its %" PRIu64 " bytes need %" PRIu64 " of the %u debug registers%s; each "
                    "covers up to %d aligned bytes.\n%s",
                    size, needed, source->registers,
                    needed <= source->registers ? ", and too few are left" : "", WATCHPOINT_WIDEST,
                    needed <= source->registers
                        ? "Watch fewer variables in one run."
                        : "Watch a member or an element, as in config.count or table[3].");
    return size > 0 && taken + needed <= source->registers;
}

static bool plan(WatchSource *source, Visit *visit, Watch *watch, Whereabouts where, GError **error)
{
    WatchRange ranges[WATCHPOINT_MOST_REGISTERS];
    uint64_t count = watchpoint_split(where.address, where.size, ranges);
    if (!check_room(source, visit, where.size, count, error))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        Placement stack = {ranges[i], watch->probes.stack[i], &watch->total};
        Placement tally = {ranges[i],
                           count > 1 ? watch->probes.tally[i] : watch->probes.lone_tally};
        g_array_append_val(visit->wanted, stack);
        g_array_append_val(visit->tallies, tally);
    }
    watch->is_split |= count > 1;
    return true;
}

static void seek(WatchSource *source, Visit *visit, unsigned index)
{
    Watch *watch = &source->watches[index];
    g_autoptr(GError) error = NULL;
    Whereabouts where;
    Located located = locator_find(watch->locator, visit->loaded, &where, &error);
    if (located == LOCATED && plan(source, visit, watch, where, &error)) {
        visit->found |= 1U << index;
        visit->modules[index] = where.module;
        return;
    }
    bool is_here = located == LOCATED || located == LOCATOR_UNFIT;
    if (visit->is_last_chance ||
        (!visit->is_launcher && (is_here || source->is_starting) && located != LOCATOR_ELSEWHERE)) {
        refuse(source, watch, error);
        visit->notes->settled |= 1U << index;
        return;
    }
    visit->missing++;
    if (!watch->absence || is_here || !loaded_is_stripped(loaded_at(visit->loaded, 0)))
        set_text(&watch->absence, error->message);
}

static GError *explain_placing(int cause)
{
    const char *reason =
        cause == ENOSPC   ? "a debugger or another profiler has the debug registers.\nEnd it."
        : cause == EMFILE ? "there are too few descriptors for all threads.\nRaise `ulimit -Hn`."
        : cause == EAGAIN ? "its process keeps starting threads.\nLet Dwell launch it."
                          : NULL;
    return reason ? g_error_new_literal(RECORD_ERROR, RECORD_ERROR_FAILED, reason)
                  : g_error_new(RECORD_ERROR, RECORD_ERROR_FAILED, "the kernel answers \"%s\".",
                                g_strerror(cause));
}

static void note_module(WatchSource *source, Watch *watch, const Module *module)
{
    if (watch->module && !g_str_equal(watch->module->name, module->name))
        profile_warn(source->profile, "watch-namesakes",
                     "Both %s and %s have a variable %s, and their writes are added up. To tell "
                     "them apart, put the name of one and a colon before it.",
                     watch->module->name, module->name, watch->text);
    watch->module = module;
}

/* Tallies get what is left, after one register for each missing variable and one to await them. */
static void place(WatchSource *source, Visit *visit)
{
    unsigned spoken_for =
        visit->notes->registers + visit->wanted->len + visit->missing + (visit->missing > 0);
    unsigned spare = source->registers - MIN(spoken_for, source->registers);
    g_array_append_vals(visit->wanted, visit->tallies->data, MIN(spare, visit->tallies->len));
    int cause = placements_add(source->placements, visit->pid, visit->wanted);
    g_autoptr(GError) error = cause ? explain_placing(cause) : NULL;
    for (unsigned i = 0; i < source->count; i++) {
        if (!(visit->found & 1U << i))
            continue;
        if (error)
            refuse(source, &source->watches[i], error);
        else
            note_module(source, &source->watches[i], visit->modules[i]);
    }
    visit->notes->settled |= visit->found;
    visit->notes->registers += error ? 0 : visit->wanted->len;
}

static void pay_visit(WatchSource *source, Visit *visit)
{
    g_autoptr(GArray) wanted = visit->wanted = g_array_new(false, false, sizeof(Placement));
    g_autoptr(GArray) tallies = visit->tallies = g_array_new(false, false, sizeof(Placement));
    g_hash_table_insert(source->looks, GINT_TO_POINTER(visit->pid),
                        GSIZE_TO_POINTER(clock_now_ns()));
    for (unsigned i = 0; i < source->count; i++)
        if (!(visit->notes->settled & 1U << i))
            seek(source, visit, i);
    if (visit->found)
        place(source, visit);
}

static bool stat_program(pid_t pid, struct stat *out)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    return stat(path, out) == 0;
}

static bool runs_script(const WatchSource *source, pid_t pid)
{
    struct stat command, program;
    return source->command && stat(source->command, &command) == 0 && stat_program(pid, &program) &&
           (command.st_ino != program.st_ino || command.st_dev != program.st_dev);
}

static bool is_denied_privileges(const struct stat *program)
{
    return geteuid() != 0 && ((program->st_mode & S_ISUID && program->st_uid != geteuid()) ||
                              (program->st_mode & S_ISGID && program->st_gid != getegid()));
}

static void refuse_unreadable(WatchSource *source, pid_t pid)
{
    g_autoptr(GError) error =
        g_error_new(RECORD_ERROR, RECORD_ERROR_FAILED,
                    "the program of process %d cannot be read.\nRun with sudo.", pid);
    refuse(source, source->watches, error);
}

static ScoutOrder look(void *context, pid_t pid, const GArray *loaded, ScoutNotes *notes)
{
    WatchSource *source = context;
    Visit visit = {pid, loaded, notes, .is_launcher = true};
    struct stat program;
    if (stat_program(pid, &program) && is_denied_privileges(&program))
        profile_warn(source->profile, "watch-privileges",
                     "A setuid program ran without its privileges, since Dwell was tracing the "
                     "command to find the variable. Run Dwell with sudo, or use -p.");
    source->is_starting &= pid == source->child;
    bool is_script = source->started_by_ns == 0 && runs_script(source, pid);
    if (loaded->len > 0) {
        visit.is_launcher = is_script || loaded_is_launcher(loaded);
        pay_visit(source, &visit);
    } else if (source->is_starting) {
        refuse_unreadable(source, pid);
    }
    if (source->is_starting && source->refusal)
        kill(pid, SIGKILL);
    source->is_starting &= visit.is_launcher && !is_script && visit.missing > 0 && !source->refusal;
    source->started_by_ns = source->started_by_ns ?: clock_now_ns() + PATIENCE_WITH_LAUNCHER_NS;
    return visit.missing > 0   ? SCOUT_AWAIT_LIBRARIES
           : visit.is_launcher ? SCOUT_AWAIT_PROGRAMS
                               : SCOUT_LEAVE;
}

/* A program that has its watchpoints is no longer traced, so what it executes gets none. */
static void note_loading(WatchSource *source, const PerfStamp *stamp, uint32_t module_id)
{
    void *look_ns = g_hash_table_lookup(source->looks, GINT_TO_POINTER(stamp->pid));
    if (stamp->time_ns < GPOINTER_TO_SIZE(look_ns) ||
        (source->scout && scout_traces(source->scout, stamp->pid)))
        return;
    for (const Watch *watch = source->watches; watch < source->watches + source->count; watch++)
        if (watch->module && watch->module->id == module_id)
            profile_warn(source->profile, "watch-again",
                         "The program started or loaded %s anew, and there %s was not watched. "
                         "Attach to that process with -p.",
                         watch->module->name, watch->text);
}

/* The id of the module at the address of a PERF_RECORD_MMAP2, or 0. */
static uint32_t module_there(const KernelRecords *records, const PerfRecord *record)
{
    const Process *process = record->header->type == PERF_RECORD_MMAP2
                                 ? tasks_process(records->tasks, (TaskId){.id = record->stamp.pid})
                                 : NULL;
    UnwindModule module = {0};
    if (process)
        address_space_find(process->space, kernel_records_mapped_address(record), &module);
    return module.id;
}

static void take_record(void *context, const PerfRecord *record)
{
    WatchSource *source = context;
    KernelRecords *records = kernel_source_records(source->kernel);
    uint32_t before = module_there(records, record);
    kernel_records_take(records, record);
    uint32_t after = module_there(records, record);
    if (after != before)
        note_loading(source, &record->stamp, after);
}

static void add_watch(WatchSource *source, const char *text, uint32_t first_id)
{
    for (unsigned i = 0; i < source->count; i++)
        if (g_str_equal(source->watches[i].text, text))
            return;
    Watch *watch = &source->watches[source->count];
    *watch = (Watch){text, locator_new(text), {first_id + source->count++}};
    watch->probes = write_ledger_probes(source->ledger, &watch->writes, source->stack_bytes,
                                        source->sees_kernel);
}

WatchSource *watch_source_new(KernelSource *kernel, const PerfAccess *access, char **variables,
                              uint32_t first_id, GError **error)
{
    unsigned registers = watchpoint_count_registers(access, error);
    PerfRings *spare =
        kernel ? perf_rings_add_spare(kernel_source_rings(kernel), SPARE_RING_FACTOR) : NULL;
    if (registers > 0 && g_strv_length(variables) > registers)
        g_set_error(
            error, RECORD_ERROR, RECORD_ERROR_FAILED,
            "this processor has only %u debug registers.\nWatch fewer variables in one run.",
            registers);
    else if (registers > 0 && !spare)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "no locked memory is left for its buffers.\n"
                    "Raise `ulimit -l`, or end your other recordings.");
    if (g_strv_length(variables) > registers || !spare) {
        g_prefix_error(error, "cannot watch %s%s: ", variables[0],
                       variables[1] ? " and the others" : "");
        return NULL;
    }
    size_t room = perf_rings_size(spare) / STACKS_IN_RING & ~(size_t)7;
    WatchSource *source = g_new(WatchSource, 1);
    *source = (WatchSource){
        .kernel = kernel,
        .profile = kernel_source_records(kernel)->tasks->profile,
        /* Arm's driver steps over the kernel's writes to a program's memory, and tells nobody. */
        .sees_kernel = access->sees_kernel && !ARCH_HAS_LINK_REGISTER,
        .registers = registers,
        .stack_bytes = (uint32_t)CLAMP(room, LEAST_STACK_BYTES, MOST_STACK_BYTES),
        .watches = g_new(Watch, registers),
        .ledger = write_ledger_new(kernel),
        .placements = placements_new(kernel, spare),
        .looks = g_hash_table_new(NULL, NULL),
    };
    for (char **text = variables; *text; text++)
        add_watch(source, *text, first_id);
    kernel_source_divert(kernel, (Diversion){take_record, NULL, source});
    return source;
}

void watch_source_free(WatchSource *source)
{
    g_clear_pointer(&source->scout, scout_free);
    placements_free(source->placements);
    write_ledger_free(source->ledger);
    for (Watch *watch = source->watches; watch < source->watches + source->count; watch++) {
        locator_free(watch->locator);
        g_free(watch->problem);
        g_free(watch->absence);
    }
    g_hash_table_unref(source->looks);
    g_clear_error(&source->refusal);
    g_free(source->command);
    g_free(source->watches);
    g_free(source);
}

bool watch_source_follow_child(WatchSource *source, pid_t pid, const char *command, GError **error)
{
    struct stat program;
    source->command = g_find_program_in_path(command);
    if (source->command && stat(source->command, &program) == 0 && is_denied_privileges(&program)) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot watch %s: %s would lose its privileges.\nRun with sudo.",
                    source->watches->text, command);
        return false;
    }
    source->child = pid;
    source->scout = scout_new(source->profile->modules, pid, look, source);
    source->is_starting = source->scout != NULL;
    if (!source->scout)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot watch %s: Dwell may not trace the program's start (ptrace: %s).\n"
                    "Leave any debugger, check kernel.yama.ptrace_scope, or use -p PID.",
                    source->watches->text, g_strerror(errno));
    return source->scout != NULL;
}

bool watch_source_attach(WatchSource *source, pid_t pid, GError **error)
{
    g_autoptr(GArray) loaded = loaded_list(source->profile->modules, pid);
    source->is_starting = true;
    if (loaded->len > 0)
        pay_visit(source, &(Visit){pid, loaded, &(ScoutNotes){0}, .is_last_chance = true});
    else
        refuse_unreadable(source, pid);
    source->is_starting = false;
    return watch_source_check_start(source, error);
}

bool watch_source_is_starting(const WatchSource *source)
{
    return source->is_starting && source->scout;
}

bool watch_source_check_start(WatchSource *source, GError **error)
{
    if (!source->refusal)
        return true;
    g_propagate_error(error, g_steal_pointer(&source->refusal));
    return false;
}

int64_t watch_source_pace(WatchSource *source, int64_t now_ns)
{
    write_ledger_flush(source->ledger, now_ns);
    if (source->started_by_ns && now_ns >= MIN(source->started_by_ns, source->profile->end_ns))
        source->is_starting = false;
    if (source->scout && !scout_tend(source->scout))
        g_clear_pointer(&source->scout, scout_free);
    return PATIENCE_NS;
}

/* While the program runs, the kernel's count is ahead of the rings. */
static int64_t count_writes(const Watch *watch, bool last)
{
    const WriteCount *writes = &watch->writes;
    return MAX(writes->kept, last ? watch->total - writes->left_out - writes->repeats : 0);
}

static StoreCounter describe(const WatchSource *source, const Watch *watch, bool last)
{
    GStringChunk *text = source->profile->batch->text;
    g_autofree char *name = g_strconcat(STORE_WATCH_PREFIX, watch->text, NULL);
    const char *problem = watch->problem;
    if (!problem && !watch->module)
        problem =
            last ? watch->absence ?: "the program never started." : "no program has loaded it yet.";
    int64_t count = count_writes(watch, last);
    if (watch->is_split && count > watch->writes.kept)
        profile_warn(source->profile, "watch-ranges",
                     "The count of writes to %s may be too high: it takes several debug registers, "
                     "and a write whose samples were lost counts in each that it touched.",
                     watch->text);
    return (StoreCounter){
        .id = watch->writes.counter_id,
        .name = g_string_chunk_insert(text, name),
        .pmu = STORE_WATCH_PMU,
        .problem = problem ? g_string_chunk_insert(text, problem) : NULL,
        .count = watch->module ? count : STORE_UNKNOWN,
        .lost_samples = count - watch->writes.kept + watch->writes.estimated,
        .is_sampled = watch->module != NULL,
        .is_precise = watch->module != NULL,
        .sees_kernel = source->sees_kernel,
    };
}

void watch_source_settle(WatchSource *source, bool last)
{
    placements_retire(source->placements, last);
    if (last)
        write_ledger_finish(source->ledger);
    for (unsigned i = 0; i < source->count; i++) {
        StoreCounter row = describe(source, &source->watches[i], last);
        g_array_append_val(source->profile->batch->counters, row);
    }
}
