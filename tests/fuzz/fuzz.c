#include "fuzz.h"

#include <glib/gstdio.h>

#include "record/archiver.h"
#include "record/clock.h"
#include "store/reader.h"

#define MARK "@@@@"

enum {
    KERNELS_PID_LIMIT = 1 << 22,
    TASK_IDS = 8,
    INPUTS_PER_CHECK = 16,
    INPUTS_PER_SINK = 1000, /* it still gathers names */
};

static char *scratch;
static bool checks_every_input;
static StoreWriter *sink;

static void remove_scratch(void)
{
    store_writer_free(sink);
    g_rmdir(scratch);
}

FuzzTarget *fuzz_start(const char *name, bool checks_all)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    g_unsetenv("DEBUGINFOD_URLS");
    g_setenv("DWELL_TRACE_CLOCK", "monotonic", true); /* the other takes 1 ms to measure */
    /* A pool's threads are not joined, and one that is ending looks like a leak in GLib. */
    g_thread_pool_set_max_unused_threads(-1);
    g_thread_pool_set_max_idle_time(0);
    checks_every_input = checks_all;
    scratch = g_dir_make_tmp("dwell-fuzz-XXXXXX", NULL);
    g_assert_nonnull(scratch);
    atexit(remove_scratch);

#define FUZZ_ENTRY(target) {#target, fuzz_##target},
    static const struct {
        const char *name;
        FuzzTarget *run;
    } targets[] = {FUZZ_TARGETS(FUZZ_ENTRY)};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(name, targets[i].name) == 0)
            return targets[i].run;
#define FUZZ_NAME(target) " " #target
    g_printerr("Name one of the targets:" FUZZ_TARGETS(FUZZ_NAME) "\n");
    exit(2);
}

Span fuzz_next_part(Cursor *input)
{
    Span rest = input->rest;
    const uint8_t *mark = rest.size ? memmem(rest.bytes, rest.size, MARK, strlen(MARK)) : NULL;
    Span part = cursor_split(input, mark ? (size_t)(mark - rest.bytes) : rest.size).rest;
    cursor_take(input, mark ? strlen(MARK) : 0);
    return part;
}

GBytes *fuzz_copy_part(Cursor *input)
{
    Span part = fuzz_next_part(input);
    return g_bytes_new_take(g_memdup2(part.bytes, part.size), part.size);
}

Span fuzz_span(GBytes *bytes, uint64_t address)
{
    return (Span){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), address};
}

pid_t fuzz_task_id(int64_t said)
{
    return KERNELS_PID_LIMIT + (pid_t)((uint64_t)said % TASK_IDS);
}

StoreWriter *fuzz_new_result(void)
{
    g_autofree char *path = g_build_filename(scratch, "result.dwell", NULL);
    g_autoptr(GError) error = NULL;
    StoreWriter *writer = store_writer_new(path, NULL, &error);
    g_assert_no_error(error);
    return writer;
}

bool fuzz_is_checked(Span input)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(input.bytes, input.size);
    return checks_every_input || g_bytes_hash(bytes) % INPUTS_PER_CHECK == 0;
}

StoreWriter *fuzz_sink(void)
{
    static unsigned uses;
    if (uses++ % INPUTS_PER_SINK == 0) {
        store_writer_free(sink);
        sink = fuzz_new_result();
        store_writer_add_stack(sink, 1, 0, 1);
        store_writer_add_stack(sink, 1, 0, 1);
        g_assert_false(store_writer_commit(sink, NULL));
    }
    return sink;
}

#define IGNORING(Row)                                                                              \
    static void ignore_##Row(G_GNUC_UNUSED const Row *row, G_GNUC_UNUSED void *context)            \
    {                                                                                              \
    }
IGNORING(StoreSample)
IGNORING(StoreWait)
IGNORING(StoreIo)
IGNORING(StoreSpan)
IGNORING(StoreCallSpan)
IGNORING(StoreHeapLevel)
IGNORING(StoreCounterSample)

static bool read_timelines(const Result *result, GError **error)
{
#define VISIT(rows, Row) result_visit_##rows(result, 0, INT64_MAX, ignore_##Row, NULL, error)
    return VISIT(samples, StoreSample) && VISIT(waits, StoreWait) && VISIT(io, StoreIo) &&
           VISIT(spans, StoreSpan) && VISIT(call_spans, StoreCallSpan) &&
           VISIT(heap_levels, StoreHeapLevel) && VISIT(counter_samples, StoreCounterSample);
}

void fuzz_check_result(StoreWriter *writer)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Result) result = store_writer_finish(writer, &error)
                                   ? result_open(store_writer_draft(writer), &error)
                                   : NULL;
    if (result)
        read_timelines(result, &error);
    g_assert_no_error(error);
}

void fuzz_recorder_init(FuzzRecorder *recorder, Span input, Analyses analyses, bool sees_switches)
{
    recorder->is_checked = fuzz_is_checked(input);
    profile_init(&recorder->profile);
    recorder->profile.start_ns = clock_now_ns() - NS_PER_SECOND;
    tasks_init(&recorder->tasks, &recorder->profile);
    tasks_begin(&recorder->tasks, analyses, sees_switches);
}

void fuzz_recorder_store(FuzzRecorder *recorder)
{
    if (!recorder->is_checked)
        return;
    g_autoptr(StoreWriter) writer = fuzz_new_result();
    g_autoptr(GError) error = NULL;
    Archiver *archiver = archiver_new(writer, true);
    recorder->profile.run.finished = true;
    archiver_submit(archiver, profile_take_batch(&recorder->profile, clock_now_ns()));
    archiver_finish(archiver, &error);
    g_assert_no_error(error);
    fuzz_check_result(writer);
}

void fuzz_recorder_deinit(FuzzRecorder *recorder)
{
    tasks_deinit(&recorder->tasks);
    profile_deinit(&recorder->profile);
}
