#include "record/system/interrupts.h"

#include <unistd.h>

#include "record/clock.h"
#include "record/trace/tracefs.h"

/* A source's hard interrupts within this time make one entry of the timeline. */
#define GRAIN_NS (10 * NS_PER_MS)

typedef struct {
    Probe probe;
    InterruptEdge edge;
    const char *name;    /* NULL if each entry has its own */
    int64_t name_offset; /* of that, in the tracepoint's fields */
} EdgeProbe;

typedef struct {
    Thread *thread;
    int64_t pending_ns;
    int64_t due_ns;
} Source;

/* x86 handles the processor's own interrupts apart from those of devices. */
static const struct {
    const char *tracepoint;
    const char *name;
} handlers[] = {
    {"irq/irq_handler", NULL},
    {"irq_vectors/local_timer", "timer"},
    {"irq_vectors/reschedule", "reschedule"},
    {"irq_vectors/call_function", "function call"},
    {"irq_vectors/call_function_single", "function call"},
};

struct Interrupts {
    Tasks *tasks;
    GHashTable *sources; /* by name */
    int trial_event;     /* or -1 if tracepoints are denied */
    KernelFunctions soft_loop;
};

/* The machine deals with these probes' samples itself, since they come in idle time too. */
static void ignore(Probe *self, KernelRecords *records, Thread *thread, const PerfRecord *record,
                   Cursor body)
{
    (void)self, (void)records, (void)thread, (void)record, (void)body;
}

static bool describe_edge(EdgeProbe *self, int tracefs, size_t handler, InterruptEdge edge)
{
    g_autofree char *event = g_strconcat(handlers[handler].tracepoint,
                                         edge == INTERRUPT_ENTRY ? "_entry" : "_exit", NULL);
    int64_t id = tracefs_event_id(tracefs, event);
    *self = (EdgeProbe){.probe = {.description = perf_event_describe(PERF_COUNT_SW_DUMMY),
                                  .take = ignore,
                                  .free = (void (*)(Probe *))g_free},
                        .edge = edge,
                        .name = handlers[handler].name};
    struct perf_event_attr *description = &self->probe.description;
    description->type = PERF_TYPE_TRACEPOINT;
    description->config = (uint64_t)id;
    description->exclude_kernel = 0;
    description->sample_period = 1;
    if (edge == INTERRUPT_ENTRY && !self->name) {
        description->sample_type = PERF_SAMPLE_RAW;
        self->name_offset = tracefs_field_offset(tracefs, event, "name");
    }
    return id >= 0 && self->name_offset >= 0;
}

/* The trial stays open: the kernel takes tens of milliseconds to retire a tracepoint. */
static void add_probes(Interrupts *interrupts, KernelSource *kernel, int tracefs)
{
    for (size_t i = 0; i < G_N_ELEMENTS(handlers); i++) {
        EdgeProbe entry, exit;
        bool exists = describe_edge(&entry, tracefs, i, INTERRUPT_ENTRY) &&
                      describe_edge(&exit, tracefs, i, INTERRUPT_EXIT);
        if (exists && i == 0)
            interrupts->trial_event = perf_event_open(&entry.probe.description, 0, -1);
        if (exists && interrupts_sees_hard(interrupts)) {
            kernel_source_add_probe(kernel, g_memdup2(&entry, sizeof entry));
            kernel_source_add_probe(kernel, g_memdup2(&exit, sizeof exit));
        }
    }
}

Interrupts *interrupts_new(KernelSource *kernel)
{
    KernelRecords *records = kernel_source_records(kernel);
    Profile *profile = records->tasks->profile;
    Interrupts *interrupts = g_new(Interrupts, 1);
    *interrupts = (Interrupts){
        .tasks = records->tasks,
        .sources = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .trial_event = -1,
        /* Linux 6.9 moved it from the first to the second. */
        .soft_loop = kernel_frames_locate(&records->kernel, "__do_softirq", "handle_softirqs"),
    };
    int tracefs = tracefs_open();
    if (tracefs >= 0) {
        add_probes(interrupts, kernel, tracefs);
        close(tracefs);
    }

    if (!interrupts_sees_hard(interrupts))
        profile_warn(profile, "hard-interrupts",
                     "Hard interrupts count as the task or the idle time that they interrupted. "
                     "The kernel's tracepoints can time them%s.",
                     geteuid() == 0 ? ", but are missing or denied here" : ": run Dwell with sudo");
    if (!interrupts_sees_soft(interrupts))
        profile_warn(profile, "soft-interrupts",
                     "Soft interrupts count as the task or the idle time that they interrupted: "
                     "only the names of the kernel's functions tell them apart.");
    return interrupts;
}

void interrupts_free(Interrupts *interrupts)
{
    if (interrupts->trial_event >= 0)
        close(interrupts->trial_event);
    g_hash_table_unref(interrupts->sources);
    g_free(interrupts);
}

bool interrupts_sees_hard(const Interrupts *interrupts)
{
    return interrupts->trial_event >= 0;
}

bool interrupts_sees_soft(const Interrupts *interrupts)
{
    return interrupts->soft_loop.first.end != 0 || interrupts->soft_loop.second.end != 0;
}

InterruptEdge interrupts_edge(const Probe *probe)
{
    return probe->take == ignore ? ((const EdgeProbe *)probe)->edge : INTERRUPT_NO_EDGE;
}

void interrupts_name(const Probe *probe, const PerfRecord *entry, char name[TASK_NAME_SIZE])
{
    const EdgeProbe *self = (const EdgeProbe *)probe;
    const char *text = self->name;
    if (!text) {
        /* The field holds the text's offset, and then its length. */
        Cursor body = perf_sample_body(entry);
        Span fields = cursor_split(&body, cursor_unsigned(&body, 4)).rest;
        Cursor field = cursor_from(fields, (uint64_t)self->name_offset);
        uint64_t offset = cursor_unsigned(&field, 2);
        text = fields.bytes ? span_string(fields, offset) : NULL;
    }
    g_strlcpy(name, text && *text ? text : "unnamed", TASK_NAME_SIZE);
}

static Source *source_named(Interrupts *interrupts, const char *name)
{
    Source *source = g_hash_table_lookup(interrupts->sources, name);
    if (!source) {
        source = g_new0(Source, 1);
        source->thread =
            tasks_start_stand_in(interrupts->tasks, STAND_IN_INTERRUPTS, STORE_INTERRUPTS, name);
        g_hash_table_insert(interrupts->sources, source->thread->name, source);
    }
    return source;
}

static void flush(Interrupts *interrupts, Source *source, int64_t time_ns)
{
    Sample entry = {.time_ns = time_ns,
                    .cpu_ns = source->pending_ns,
                    .in_kernel = true,
                    .entered_by = KERNEL_HARD_INTERRUPT};
    if (source->pending_ns > 0)
        tasks_add_sample(interrupts->tasks, source->thread, &entry);
    source->pending_ns = 0;
    source->due_ns = time_ns + GRAIN_NS;
}

void interrupts_add_hard(Interrupts *interrupts, const char *name, int64_t time_ns, int64_t cpu_ns)
{
    if (cpu_ns <= 0)
        return;
    Source *source = source_named(interrupts, name);
    source->pending_ns += cpu_ns;
    if (time_ns >= source->due_ns)
        flush(interrupts, source, time_ns);
}

bool interrupts_take_soft(Interrupts *interrupts, const Sample *sample)
{
    Sample own = *sample;
    own.kernel_frame_count = kernel_frames_within(sample, interrupts->soft_loop);
    if (own.kernel_frame_count == 0)
        return false;
    own.entered_by = KERNEL_SOFT_INTERRUPT;
    tasks_add_sample(interrupts->tasks, source_named(interrupts, "soft interrupts")->thread, &own);
    return true;
}

void interrupts_settle(Interrupts *interrupts, int64_t now_ns)
{
    GHashTableIter sources;
    g_hash_table_iter_init(&sources, interrupts->sources);
    for (Source *source = NULL; g_hash_table_iter_next(&sources, NULL, (void **)&source);)
        flush(interrupts, source, now_ns);
}
