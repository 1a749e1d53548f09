#include "import/perf/perf.h"

#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "import/perf/facts.h"
#include "import/perf/order.h"
#include "record/archiver.h"
#include "symbols/symbols.h"

enum {
    RECORDS_PER_BATCH = 16384,
};

typedef struct {
    const ImportOptions *options;
    Origin origin;
    PerfHeader header;
    PerfStream *stream;
    PerfOrder *order;
    Profile profile;
    Replay *replay; /* NULL until the kernel's first record, which follows a pipe's header */
    Archiver *archiver;
    uint64_t replayed;
    int64_t strays; /* samples of no known event */
    bool runs_backward;
} Import;

static const char *refusal_of_magic(const char *magic)
{
    if (memcmp(magic, "2ELIFREP", PERF_MAGIC_SIZE) == 0)
        return "it is from a big-endian machine, and that byte order is not supported.\nMake "
               "folded "
               "stacks of it there, with `perf script report stackcollapse`, and import those.";
    if (memcmp(magic, "PERFFILE", PERF_MAGIC_SIZE) == 0)
        return "version 1 of perf's format (PERFFILE) is not supported.\nRecord with a newer perf.";
    return NULL;
}

bool perf_has_magic(const char magic[PERF_MAGIC_SIZE])
{
    return memcmp(magic, "PERFILE2", PERF_MAGIC_SIZE) == 0 || refusal_of_magic(magic);
}

G_GNUC_PRINTF(3, 4)
static bool refuse(const ImportOptions *options, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_FAILED, "cannot import %s: %s", options->name,
                cause);
    return false;
}

static bool check_support(const Import *import, GError **error)
{
    const char *cause = import->header.unsupported;
    return !cause || refuse(import->options, error, "%s", cause);
}

static bool refuse_for_lack_of_samples(const Import *import, GError **error)
{
    const PerfHeader *header = &import->header;
    if (header->aux_trace)
        return refuse(import->options, error,
                      "it has only an AUX trace (AUXTRACE), %s, which is not supported.\nMake "
                      "samples of it first: perf inject --itrace=i100usg --strip",
                      header->aux_trace);
    for (guint i = 0; import->replay && i < header->events->len; i++) {
        const FileEvent *event = header->events->pdata[i];
        if (event->attr.type == PERF_TYPE_TRACEPOINT &&
            !weights_time_event(import->replay->weights))
            return refuse(import->options, error,
                          "it has only tracepoints (%s), which say nothing of CPU time.\nRecord "
                          "with -e cpu-clock as well.",
                          event->name ?: "TRACING_DATA");
    }
    if (perf_stream_ending(import->stream) != PERF_WHOLE)
        return refuse(import->options, error,
                      "it is cut short before its first sample.\nCopy it again from where it was "
                      "made, or record a new one and let perf finish.");
    return refuse(import->options, error,
                  "it has no samples%s.\nRecord a longer run, or raise perf's -F.",
                  import->replay && import->replay->notes.idle_ns ? " but the idle task's" : "");
}

static void submit(Import *import, bool last)
{
    replay_settle(import->replay, last);
    import->profile.run.finished = last;
    Batch *batch = profile_take_batch(&import->profile, import->replay->now_ns);
    if (import->replay->now_ns == 0)
        batch->run.elapsed_ns = STORE_UNKNOWN;
    archiver_submit(import->archiver, batch);
}

static bool replay_due_records(Import *import, GError **error)
{
    for (;;) {
        g_autofree HeldRecord *held = perf_order_take(import->order);
        if (!held)
            return true;
        const char *damage = replay_take(import->replay, &held->record, &held->fields);
        if (damage)
            return perf_stream_fail_damaged(import->stream, held->record.offset, damage, error);
        if (++import->replayed % RECORDS_PER_BATCH == 0)
            submit(import, false);
    }
}

static void begin_replay(Import *import)
{
    const PerfHeader *header = &import->header;
    import->replay = replay_new(&import->profile, header, &import->origin);
    for (guint i = 0; i < header->events->len; i++)
        import->runs_backward |= ((const FileEvent *)header->events->pdata[i])->attr.write_backward;
}

static bool take_kernel_record(Import *import, const FileRecord *record, GError **error)
{
    PerfFields fields;
    if (import->header.events->len == 0)
        return perf_stream_fail_damaged(import->stream, record->offset,
                                        "a record comes before any event is described", error);
    if (!perf_fields_read(&import->header, record, &fields))
        return perf_stream_fail_damaged(import->stream, record->offset,
                                        "a record is too short for its event's fields", error);
    if (!import->replay)
        begin_replay(import);
    import->strays += !fields.event;
    if (!fields.event)
        return true;
    if (record->type == PERF_RECORD_SAMPLE)
        weights_study(import->replay->weights, &fields);
    perf_order_add(import->order, record, &fields);
    bool is_ready =
        weights_have_learnt(import->replay->weights) || perf_order_is_full(import->order);
    return !is_ready || replay_due_records(import, error);
}

static bool take_record(Import *import, const FileRecord *record, GError **error)
{
    if (record->type < RECORD_FIRST_OF_PERF)
        return take_kernel_record(import, record, error);
    if (record->type == RECORD_FINISHED_ROUND && !import->runs_backward)
        perf_order_end_round(import->order);
    if (!perf_header_take_record(&import->header, record))
        return perf_stream_fail_damaged(import->stream, record->offset,
                                        "a record of the header makes no sense", error);
    return check_support(import, error);
}

static bool read_records(Import *import, GError **error)
{
    FileRecord record;
    GError *failure = NULL;
    while (perf_stream_next(import->stream, &record, &failure))
        if (!take_record(import, &record, error))
            return false;
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    perf_order_end_input(import->order);
    if (!replay_due_records(import, error))
        return false;
    return (import->replay && import->replay->notes.samples > 0 &&
            weights_time_event(import->replay->weights)) ||
           refuse_for_lack_of_samples(import, error);
}

static void abandon(Archiver *archiver)
{
    symbols_cancel_downloads();
    Batch *last = batch_new();
    last->run.finished = true;
    archiver_submit(archiver, last);
    archiver_finish(archiver, NULL);
}

static bool import_records(Import *import, StoreWriter *writer, GError **error)
{
    /* Ctrl-C is how the perf at the other end of the pipe is told to finish. */
    if (perf_stream_is_live(import->stream))
        signal(SIGINT, SIG_IGN);
    import->archiver = archiver_new(writer, false);
    if (!read_records(import, error)) {
        abandon(import->archiver);
        return false;
    }
    perf_facts_describe(import->replay, &import->header, perf_stream_ending(import->stream),
                        import->header.text);
    if (import->strays > 0)
        profile_warn(&import->profile, "strays",
                     "%" G_GINT64_FORMAT
                     " samples are of no event that the file describes, and are "
                     "left out. It may be damaged.",
                     import->strays);
    submit(import, true);
    return archiver_finish(import->archiver, error);
}

/* Nothing tells how old the content of a pipe is. */
static Origin find_origin(FILE *input, const char *root)
{
    struct stat status;
    return fstat(fileno(input), &status) == 0 && S_ISREG(status.st_mode)
               ? (Origin){root, status.st_mtim, status.st_uid}
               : (Origin){root, {INT64_MAX}, geteuid()};
}

bool perf_import(FILE *input, const char magic[PERF_MAGIC_SIZE], const ImportOptions *options,
                 StoreWriter *writer, GError **error)
{
    if (!perf_has_magic(magic) || refusal_of_magic(magic))
        return refuse(options, error, "%s",
                      refusal_of_magic(magic)
                          ?: "it does not start as a perf.data does.\nLeave out --format.");
    if (options->unit || options->sample_type) {
        g_set_error(error, IMPORT_ERROR, IMPORT_ERROR_WRONG_CALL,
                    "%s is a perf.data, which takes neither --unit nor --sample-type.",
                    options->name);
        return false;
    }
    g_autofree char *root = options->root ? g_canonicalize_filename(options->root, NULL) : NULL;
    Import import = {options, find_origin(input, root), .order = perf_order_new()};
    perf_header_init(&import.header);
    profile_init(&import.profile);
    import.profile.run = import_run(options, "perf.data");
    import.profile.run.out_of_stack_samples = 0;
    import.stream = perf_stream_open(input, options->name, &import.header, error);
    bool is_done =
        import.stream && check_support(&import, error) && import_records(&import, writer, error);
    g_clear_pointer(&import.replay, replay_free);
    g_clear_pointer(&import.stream, perf_stream_free);
    perf_order_free(import.order);
    profile_deinit(&import.profile);
    perf_header_deinit(&import.header);
    return is_done;
}
