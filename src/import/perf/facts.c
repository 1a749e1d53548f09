#include "import/perf/facts.h"

#include "record/clock.h"
#include "record/run_facts.h"

#define NOTABLE_SHARE 0.05
#define NOTABLE_IDLE_NS (10 * NS_PER_MS)

/* Where in perf's own command line that of `program` begins; 0 if nowhere. */
static guint find_command(const GPtrArray *words, const char *program)
{
    for (guint i = 2; i < words->len; i++) {
        g_autofree char *name = g_path_get_basename(words->pdata[i]);
        const char *before = words->pdata[i - 1];
        if (strncmp(name, program, TASK_NAME_SIZE - 1) == 0 && !g_str_equal(before, "-o") &&
            !g_str_equal(before, "--output"))
            return i;
    }
    return 0;
}

static const char *quote_command(const GPtrArray *words, guint first, GStringChunk *text)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, first ? words->pdata[first] : "perf");
    for (guint i = first + 1; i < words->len; i++)
        g_strv_builder_add(builder, words->pdata[i]);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_autofree char *line = run_facts_quote_command(command);
    return g_string_chunk_insert(text, line);
}

/* Only a recording with a clock of the user's choice (-k) relates it to the time of day. */
static const char *find_start(const PerfHeader *header, int64_t start_ns, GStringChunk *text)
{
    int64_t wall_ns = (int64_t)(header->wall_ns - header->clock_ns + (uint64_t)start_ns);
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_local(wall_ns / NS_PER_SECOND);
    g_autofree char *written =
        start && header->wall_ns ? g_date_time_format(start, "%FT%T%:z") : NULL;
    return written ? g_string_chunk_insert(text, written) : NULL;
}

static void describe_run(const Replay *replay, const PerfHeader *header, GStringChunk *text)
{
    StoreRun *run = &replay->profile->run;
    const ReplayNotes *notes = &replay->notes;
    const struct perf_event_attr *attr = &weights_time_event(replay->weights)->attr;
    guint first = header->is_system_wide ? 0 : find_command(header->command, notes->program);
    if (header->command->len > 0)
        run->command = quote_command(header->command, first, text);
    if (header->is_system_wide)
        run->program = run->scope = "system";
    else if (*notes->program && *notes->program != '[')
        run->program = notes->program;
    if (header->release && header->arch) {
        g_autofree char *machine = g_strjoin(" ", "Linux", header->release, header->arch, NULL);
        run->machine = g_string_chunk_insert(text, machine);
    }
    run->started_at = find_start(header, replay->profile->start_ns, text);
    run->processor = header->processor;
    run->cpus = header->cpus ? (int64_t)header->cpus : STORE_UNKNOWN;
    run->sampler = "perf";
    run->call_graph = perf_call_graph(attr);
    run->stack_bytes = attr->sample_stack_user;
    if (attr->freq)
        run->frequency = (int64_t)MIN(attr->sample_freq, NS_PER_SECOND);
    /* Where perf counts lost samples, it counts those of the lost records again. */
    run->lost_samples = MAX(notes->lost_records, notes->lost_samples);
}

static void warn_of_file(Profile *profile, const PerfHeader *header, PerfEnding ending)
{
    const char *name = profile->run.imported_from;
    if (ending == PERF_UNFINISHED)
        profile_warn(profile, "cut-short",
                     "%s is unfinished: perf was killed, or is still running. This is what it had "
                     "written, which lacks the build ids.",
                     name);
    else if (ending == PERF_CUT_SHORT)
        profile_warn(profile, "cut-short",
                     "%s is cut short: this is what it holds, and the rest of the run is missing. "
                     "Copy it again from where it was made.",
                     name);
    else if (ending == PERF_FEATURES_CUT_SHORT)
        profile_warn(profile, "cut-short",
                     "%s is cut short after its samples, and may lack build ids and events' names. "
                     "Copy it again from where it was made.",
                     name);
    if (header->aux_trace)
        profile_warn(profile, "aux-trace",
                     "The AUX trace (AUXTRACE), %s, is not supported, and is left out.",
                     header->aux_trace);
}

static void warn_of_records(const Replay *replay)
{
    Profile *profile = replay->profile;
    const ReplayNotes *notes = &replay->notes;
    if (replay->now_ns == 0)
        profile_warn(profile, "untimed",
                     "The samples have no timestamps, so there is no elapsed time or timeline. "
                     "Record with `perf record -T`.");
    if (notes->late_records > 0)
        profile_warn(profile, "late-records",
                     "%" G_GINT64_FORMAT
                     " records came too far out of order to be sorted, so their "
                     "times, and perhaps their names, are off. Record with a smaller -m.",
                     notes->late_records);
    if (notes->has_fork && !profile->run.scope &&
        !weights_time_event(replay->weights)->attr.inherit)
        profile_warn(profile, "not-inherited",
                     "New threads and processes were not sampled, so their CPU time is missing. "
                     "Record without --no-inherit, --per-thread, -t and the modifier :S.");
    if (notes->was_throttled)
        profile_warn(profile, "throttled",
                     "The kernel paused sampling at times, to keep below "
                     "kernel.perf_event_max_sample_rate; that time is missing. Lower perf's -F.");
    if (notes->idle_ns >= NOTABLE_IDLE_NS)
        profile_warn(profile, "idle",
                     "%.2f s of samples in the idle task (perf's `swapper`) are left out, with the "
                     "interrupts that it took.",
                     (double)notes->idle_ns / NS_PER_SECOND);
    if (notes->foreign_samples > 0)
        profile_warn(profile, "guests",
                     "%" G_GINT64_FORMAT
                     " samples of a guest or hypervisor stand under " STORE_NO_STACK
                     ". Record inside the guest to see its code.",
                     notes->foreign_samples);
}

static void warn_of_stacks(const Replay *replay)
{
    Profile *profile = replay->profile;
    const ReplayNotes *notes = &replay->notes;
    double skipping = (double)notes->skipping_samples / (double)MAX(notes->timed_samples, 1);
    if (skipping >= NOTABLE_SHARE)
        profile_warn(profile, "skipped-callers",
                     "%.0f%% of the stacks pass over a caller, since the function that it called "
                     "had set up no frame pointer. Self times hold, but totals are too low: record "
                     "with --call-graph dwarf.",
                     100 * skipping);
    if (notes->has_deferred_chains)
        profile_warn(profile, "deferred",
                     "Deferred call chains (CALLCHAIN_DEFERRED) are not supported, so stacks lack "
                     "their callers. Record with --call-graph fp, without `defer`.");
    if (notes->has_unknown_registers)
        profile_warn(profile, "registers",
                     "The samples' registers are in a newer layout than Dwell knows, so their "
                     "copies of the stack are not used. Record with --call-graph fp.");
    if (notes->lacks_mappings)
        profile_warn(profile, "mappings",
                     "perf gave up listing the files of a process that was already running, so "
                     "some code has no name. Record with a higher --proc-map-timeout.");
    if (recorded_kernel_problem(replay->kernel))
        profile_warn(profile, "kernel-names",
                     "Time in the kernel stands under " STORE_KERNEL ", without its functions: %s",
                     recorded_kernel_problem(replay->kernel));
    if (binaries_unchecked(replay->binaries))
        profile_warn(profile, "unchecked",
                     "The recording has no build id for %s, and perhaps for other files under "
                     "--root. Their names are right only if they are the builds that ran.",
                     binaries_unchecked(replay->binaries));
}

void perf_facts_describe(const Replay *replay, const PerfHeader *header, PerfEnding ending,
                         GStringChunk *text)
{
    describe_run(replay, header, text);
    weights_describe(replay->weights, replay->profile);
    warn_of_file(replay->profile, header, ending);
    warn_of_records(replay);
    warn_of_stacks(replay);
}
