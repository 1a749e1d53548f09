#include "import/pprof.h"

#include "analysis/measure.h"
#include "import/pprof_code.h"
#include "record/hash.h"
#include "store/counter_writer.h"
#include "store/format.h"

#define NONE (-1)
#define MOST_THREADS 100000
#define MOST_TOTAL (STORE_LARGEST_AMOUNT >> 8)
#define NS_PER_SECOND 1000000000

/* What the result makes of the sample types. */
typedef struct {
    int cpu, samples; /* indexes, or NONE; the two may be the same */
    int64_t cpu_unit_ns;
    int64_t period_ns; /* 0 unless CPU time was sampled */
    bool is_event[PPROF_MOST_TYPES];
    int64_t totals[PPROF_MOST_TYPES]; /* that of `cpu` in nanoseconds */
} Choice;

/* A sample's thread, by its labels. Names are indexes of texts. */
typedef struct {
    int64_t tid, pid;
    uint64_t name, process_name;
} Owner;

typedef struct {
    PprofFile *file;
    const ImportOptions *options;
    StoreWriter *writer;
    Choice choice;
    GHashTable *thread_ids, *process_ids; /* by Owner */
    GArray *events;                       /* of StoreCounterSample */
} Importer;

static const PprofType *type_at(const PprofFile *file, int index)
{
    return &g_array_index(file->types, PprofType, index);
}

/* The nanoseconds in its unit; 0 if it is no CPU time. */
static int64_t cpu_unit_ns(PprofFile *file, const PprofType *type)
{
    static const char *const names[] = {"cpu",       "cpu-time",   "cpu_time",
                                        "cpu-clock", "task-clock", NULL};
    static const char *const units[][3] = {
        {"nanoseconds", "ns"}, {"microseconds", "us"}, {"milliseconds", "ms"}, {"seconds", "s"}};
    if (!g_strv_contains(names, pprof_file_text(file, type->name)))
        return 0;
    for (int64_t i = 0, ns = 1; i < (int64_t)G_N_ELEMENTS(units); i++, ns *= 1000)
        if (g_strv_contains(units[i], pprof_file_text(file, type->unit)))
            return ns;
    return 0;
}

static bool counts_samples(PprofFile *file, const PprofType *type)
{
    static const char *const names[] = {"samples", "sample", "cpu-samples", NULL};
    return g_strv_contains(names, pprof_file_text(file, type->name)) &&
           g_str_equal(pprof_file_text(file, type->unit), "count");
}

/* An event has no unit of its own, so its name has; and it must not be one of Dwell's measures. */
static char *name_event(PprofFile *file, int index)
{
    const char *name = pprof_file_text(file, type_at(file, index)->name);
    const char *unit = pprof_file_text(file, type_at(file, index)->unit);
    bool is_plain = *name && g_str_equal(unit, "count") && measure_is_event(measure_find(name));
    return is_plain ? g_strdup_printf("%.80s", name) : g_strdup_printf("%.80s-%.20s", name, unit);
}

static bool refuse_type(const Importer *importer, GError **error)
{
    PprofFile *file = importer->file;
    g_autoptr(GString) names = g_string_new(NULL);
    for (int i = 0; i < (int)file->types->len; i++)
        g_string_append_printf(names, "%s%.80s", i ? ", " : "",
                               pprof_file_text(file, type_at(file, i)->name));
    g_autofree char *escaped = g_strescape(names->str, NULL);
    g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_WRONG_CALL,
                "%s has no sample type '%s'. It has: %s.", importer->options->name,
                importer->options->sample_type, escaped);
    return false;
}

static bool choose_types(Importer *importer, GError **error)
{
    PprofFile *file = importer->file;
    const char *wanted = importer->options->sample_type;
    Choice choice = {.cpu = NONE, .samples = NONE};
    if (file->period <= 0 ||
        __builtin_mul_overflow(file->period, cpu_unit_ns(file, &file->period_type),
                               &choice.period_ns))
        choice.period_ns = 0;
    bool has_any = false;
    for (int i = 0; i < (int)file->types->len; i++) {
        const PprofType *type = type_at(file, i);
        choice.is_event[i] = !wanted || g_str_equal(wanted, pprof_file_text(file, type->name));
        has_any |= choice.is_event[i];
        if (choice.samples == NONE && counts_samples(file, type))
            choice.samples = i;
        if (choice.cpu == NONE && choice.is_event[i] &&
            (choice.cpu_unit_ns = cpu_unit_ns(file, type)))
            choice.cpu = i;
    }
    if (choice.cpu == NONE && choice.samples != NONE && choice.is_event[choice.samples] &&
        (choice.cpu_unit_ns = choice.period_ns))
        choice.cpu = choice.samples;
    if (choice.cpu != NONE)
        choice.is_event[choice.cpu] = false;
    if (choice.cpu != NONE && choice.samples != NONE)
        choice.is_event[choice.samples] = false;
    /* Dwell's export of an event counts that event's samples. */
    if (!cpu_unit_ns(file, &file->period_type) && file->period_type.name)
        choice.samples = NONE;
    importer->choice = choice;
    return has_any || refuse_type(importer, error);
}

static guint hash_owner(gconstpointer key)
{
    const Owner *owner = key;
    return hash_word(((uint64_t)owner->tid << 32) ^ (uint64_t)owner->pid) ^
           hash_word((owner->name << 32) ^ owner->process_name);
}

static gboolean are_one_owner(gconstpointer left, gconstpointer right)
{
    return memcmp(left, right, sizeof(Owner)) == 0;
}

static int64_t read_id(PprofFile *file, const PprofLabel *label)
{
    guint64 id = label->number;
    if (label->text && !g_ascii_string_to_unsigned(pprof_file_text(file, label->text), 10, 0,
                                                   INT32_MAX, &id, NULL))
        return STORE_UNKNOWN;
    return id <= INT32_MAX ? (int64_t)id : STORE_UNKNOWN;
}

static Owner read_owner(PprofFile *file)
{
    static const char *const tids[] = {"tid", "thread_id", "thread id", "thread.id", NULL};
    static const char *const names[] = {"thread", "thread_name", "thread name", "thread.name",
                                        NULL};
    Owner owner = {STORE_UNKNOWN, STORE_UNKNOWN};
    for (unsigned i = 0; i < file->sample.labels->len; i++) {
        const PprofLabel *label = &g_array_index(file->sample.labels, PprofLabel, i);
        const char *key = pprof_file_text(file, label->key);
        if (g_strv_contains(names, key) && label->text)
            owner.name = label->text;
        else if (g_strv_contains(tids, key) || g_str_equal(key, "thread"))
            owner.tid = read_id(file, label);
        else if (g_str_equal(key, "pid"))
            owner.pid = read_id(file, label);
        else if (g_str_equal(key, "process") || g_str_equal(key, "comm"))
            owner.process_name = label->text;
    }
    return owner;
}

/* Returns whether the id is new. */
static bool intern_owner(GHashTable *ids, Owner owner, uint32_t *id)
{
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(ids, &owner));
    if (*id)
        return false;
    *id = g_hash_table_size(ids) + 1;
    return g_hash_table_insert(ids, g_memdup2(&owner, sizeof owner), GUINT_TO_POINTER(*id));
}

static uint32_t find_thread(Importer *importer)
{
    PprofFile *file = importer->file;
    Owner owner = read_owner(file);
    StoreThread thread = {.tid = (int32_t)owner.tid,
                          .end_ns = STORE_UNKNOWN,
                          .ready_ns = STORE_UNKNOWN,
                          .blocked_ns = STORE_UNKNOWN};
    if ((owner.tid == STORE_UNKNOWN && !owner.name) ||
        !intern_owner(importer->thread_ids, owner, &thread.id))
        return thread.id;
    if (thread.id > MOST_THREADS)
        file->problem = "it passes the limit of 100,000 threads";
    g_autofree char *name = g_strndup(pprof_file_text(file, owner.name), NAME_MAX);
    g_autofree char *process_name = g_strndup(pprof_file_text(file, owner.process_name), NAME_MAX);
    StoreProcess process = {
        .pid = (int32_t)owner.pid, .name = process_name, .end_ns = STORE_UNKNOWN};
    if (intern_owner(importer->process_ids,
                     (Owner){.pid = owner.pid, .process_name = owner.process_name}, &process.id))
        store_writer_put_process(importer->writer, &process);
    thread.name = name;
    thread.process_id = process.id;
    store_writer_put_thread(importer->writer, &thread);
    return thread.id;
}

/* Returns whether any of them matters. */
static bool add_up_values(Importer *importer, const int64_t *values)
{
    Choice *choice = &importer->choice;
    bool has_weight = false;
    for (int i = 0; i < (int)importer->file->types->len; i++) {
        if (i != choice->cpu && i != choice->samples && !choice->is_event[i])
            continue;
        int64_t unit = i == choice->cpu ? choice->cpu_unit_ns : 1;
        if (values[i] < 0)
            importer->file->problem = "it has negative values, as a difference of profiles has.\n"
                                      "Import each side, and compare them with `dwell diff`";
        else if (values[i] > (MOST_TOTAL - choice->totals[i]) / unit)
            importer->file->problem = "its values add up to over 2^52, the limit";
        else
            choice->totals[i] += values[i] * unit;
        has_weight |= values[i] > 0;
    }
    return has_weight && !importer->file->problem;
}

static void take_sample(Importer *importer, PprofCode *code)
{
    const Choice *choice = &importer->choice;
    int64_t *values = (int64_t *)importer->file->sample.values->data;
    if (!add_up_values(importer, values))
        return;
    StoreSample key = {.thread_id = find_thread(importer), .stack_id = pprof_code_stack(code)};
    if (choice->cpu != NONE)
        store_writer_add_total(importer->writer, &key,
                               choice->samples == NONE ? 0 : values[choice->samples],
                               values[choice->cpu] * choice->cpu_unit_ns);
    for (uint32_t i = 0; i < importer->file->types->len; i++) {
        StoreCounterSample event = {0, values[i], i + 1, key.thread_id, key.stack_id};
        if (choice->is_event[i] && event.count > 0)
            g_array_append_val(importer->events, event);
    }
    if (importer->events->len >= G_MAXUINT16) {
        store_writer_add_counter_samples(importer->writer, (void *)importer->events->data,
                                         importer->events->len);
        g_array_set_size(importer->events, 0);
    }
}

static void write_events(Importer *importer)
{
    store_writer_add_counter_samples(importer->writer, (void *)importer->events->data,
                                     importer->events->len);
    for (int i = 0; i < (int)importer->file->types->len; i++) {
        g_autofree char *name = name_event(importer->file, i);
        StoreCounter counter = {.id = (uint32_t)i + 1,
                                .name = name,
                                .pmu = "software",
                                .count = importer->choice.totals[i],
                                .is_sampled = true,
                                .sees_kernel = true};
        if (importer->choice.is_event[i])
            store_writer_put_counter(importer->writer, &counter);
    }
}

static bool has_any_weight(const Choice *choice)
{
    for (int i = 0; i < PPROF_MOST_TYPES; i++)
        if (choice->totals[i] > 0 && (i == choice->cpu || choice->is_event[i]))
            return true;
    return false;
}

static void finish(const Importer *importer, const NamedStacks *stacks, const char *program)
{
    const PprofFile *file = importer->file;
    const Choice *choice = &importer->choice;
    g_autoptr(GDateTime) start =
        file->start_unix_ns > 0 ? g_date_time_new_from_unix_utc(file->start_unix_ns / NS_PER_SECOND)
                                : NULL;
    g_autofree char *started_at = start ? g_date_time_format_iso8601(start) : NULL;
    StoreRun run = import_run(importer->options, "pprof");
    run.program = program ?: run.program;
    run.started_at = started_at;
    if (file->duration_ns > 0 && file->duration_ns <= MOST_TOTAL)
        run.elapsed_ns = file->duration_ns;
    if (choice->cpu != NONE)
        run.cpu_time_grade = "sampled";
    if (choice->cpu != NONE && choice->period_ns > 0)
        run.frequency = NS_PER_SECOND / choice->period_ns;
    named_stacks_finish(stacks, run, importer->writer);
}

static bool import_samples(Importer *importer, GError **error)
{
    PprofFile *file = importer->file;
    g_autoptr(NamedStacks) stacks = named_stacks_new();
    g_autoptr(PprofCode) code = pprof_code_new(file, stacks);
    Cursor cursor = {file->content};
    while (!named_stacks_excess(stacks) && pprof_file_next_sample(file, &cursor))
        take_sample(importer, code);
    if (named_stacks_excess(stacks))
        return stacks_refuse(importer->options, error, "it passes a limit: %s.",
                             named_stacks_excess(stacks));
    if (file->problem)
        return stacks_refuse(importer->options, error, "as a pprof profile, %s.", file->problem);
    if (!has_any_weight(&importer->choice))
        return stacks_refuse(importer->options, error,
                             "this pprof profile has no samples.\n"
                             "Profile for longer, or while the program is busy.");
    named_stacks_write(stacks, importer->writer);
    write_events(importer);
    finish(importer, stacks, pprof_code_program(code));
    return true;
}

bool pprof_import(Span content, const ImportOptions *options, StoreWriter *writer, GError **error)
{
    g_autoptr(PprofFile) file = pprof_file_read(content);
    if (file->problem)
        return stacks_refuse(options, error,
                             "as a pprof profile, %s.\n"
                             "Dwell imports perf.data, pprof profiles and folded stacks.",
                             file->problem);
    g_autoptr(GHashTable) threads = g_hash_table_new_full(hash_owner, are_one_owner, g_free, NULL);
    g_autoptr(GHashTable) processes =
        g_hash_table_new_full(hash_owner, are_one_owner, g_free, NULL);
    g_autoptr(GArray) events = g_array_new(false, false, sizeof(StoreCounterSample));
    Importer importer = {file, options, writer, {0}, threads, processes, events};
    return choose_types(&importer, error) && import_samples(&importer, error);
}
