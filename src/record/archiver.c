#include "record/archiver.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "record/code/lister.h"
#include "record/mpi/stack_names.h"
#include "record/namer.h"
#include "store/counter_writer.h"
#include "store/mpi_writer.h"
#include "store/region_writer.h"
#include "store/system_tables.h"

enum {
    PATIENCE_FOR_NAMES_US = 200 * 1000,
};

struct Archiver {
    StoreWriter *writer;
    bool is_read_live;
    GThread *writing;
    GAsyncQueue *batches;
    _Atomic size_t waiting_bytes;
    GError *error;
    int done_fd;
    int committed_fd;    /* counts the awaited batches */
    GArray *corrections; /* they add stacks, and so must wait until the recorder adds no more */

    Namer *quick_namer;
    Namer *full_namer;
    GThread *naming;        /* or NULL */
    GAsyncQueue *questions; /* the archiver itself stands for their end */
    GAsyncQueue *answers;
    guint unanswered;
    _Atomic bool is_abandoned; /* writing has failed, so questions need no answer */
    StackNames *stack_names;   /* or NULL */

    Lister *lister; /* works on the naming thread, after each answer */
    GAsyncQueue *listings;
};

typedef struct {
    GArray *locations;
    GArray *objects;
    HeatNews news;
} Question;

static bool wants_names(const Question *question)
{
    return question->locations->len + question->objects->len > 0;
}

static void question_free(void *data)
{
    Question *question = data;
    g_array_unref(question->locations);
    g_array_unref(question->objects);
    heat_news_clear(&question->news);
    g_free(question);
}

static void answer(Archiver *archiver, Question *question)
{
    if (wants_names(question))
        g_async_queue_push(archiver->answers, namer_name(archiver->full_namer, question->locations,
                                                         question->objects));
    lister_take(archiver->lister, &question->news, archiver->listings);
}

static void *answer_questions(void *data)
{
    Archiver *archiver = data;
    for (void *question = NULL; (question = g_async_queue_pop(archiver->questions)) != archiver;) {
        if (!archiver->is_abandoned)
            answer(archiver, question);
        question_free(question);
    }
    return NULL;
}

static void put_roots(StoreWriter *writer, const NamedLocation *named, const StoreFrame *frames)
{
    const OpenedFile *file = &named->location.module->file;
    store_writer_put_root(writer, file->path, file->root);
    for (guint i = 0; named->location.name && i < named->frame_count; i++)
        store_writer_put_root(writer, frames[i].file, named->location.name->root);
}

static void put_names(Archiver *archiver, const Names *names)
{
    StoreWriter *writer = archiver->writer;
    if (archiver->stack_names)
        stack_names_take_names(archiver->stack_names, names);
    for (guint i = 0; i < names->modules->len; i++)
        store_writer_put_module(writer, &g_array_index(names->modules, StoreModule, i));
    for (guint i = 0; i < names->locations->len; i++) {
        const NamedLocation *named = &g_array_index(names->locations, NamedLocation, i);
        const StoreFrame *frames = &g_array_index(names->frames, StoreFrame, named->first_frame);
        store_writer_put_location(writer, named->location.id, module_row_id(named->location.module),
                                  named->location.address, frames, named->frame_count);
        put_roots(writer, named, frames);
    }
    for (guint i = 0; i < names->objects->len; i++)
        store_writer_put_object(writer, &g_array_index(names->objects, StoreObject, i));
}

/* Returns whether all have come by the time `deadline_us`. */
static bool put_answers(Archiver *archiver, int64_t deadline_us)
{
    for (; archiver->unanswered > 0; archiver->unanswered--) {
        int64_t left_us = MAX(deadline_us - g_get_monotonic_time(), 0);
        g_autoptr(Names) names = g_async_queue_timeout_pop(archiver->answers, (guint64)left_us);
        if (!names)
            return false;
        put_names(archiver, names);
    }
    return true;
}

static void put_listings(Archiver *archiver)
{
    for (StoreListing *listing = NULL; (listing = g_async_queue_try_pop(archiver->listings));) {
        store_writer_add_listing(archiver->writer, listing);
        store_listing_free(listing);
    }
}

static void put_names_by(Archiver *archiver, const Batch *batch, int64_t deadline_us)
{
    if (!put_answers(archiver, deadline_us)) {
        g_autoptr(Names) names =
            namer_name(archiver->quick_namer, batch->locations, batch->objects);
        put_names(archiver, names);
    }
    put_listings(archiver);
}

static void put_rows(StoreWriter *writer, const Batch *batch)
{
    for (guint i = 0; i < batch->warnings->len; i++) {
        const Warning *warning = &g_array_index(batch->warnings, Warning, i);
        store_writer_put_warning(writer, warning->topic, warning->message);
    }
    for (guint i = 0; i < batch->processes->len; i++)
        store_writer_put_process(writer, &g_array_index(batch->processes, StoreProcess, i));
    for (guint i = 0; i < batch->threads->len; i++)
        store_writer_put_thread(writer, &g_array_index(batch->threads, StoreThread, i));
    for (guint i = 0; i < batch->stacks->len; i++) {
        const NewStack *stack = &g_array_index(batch->stacks, NewStack, i);
        store_writer_add_stack(writer, stack->id, stack->parent_id, stack->location_id);
    }
    store_writer_add_samples(writer, (const StoreSample *)batch->samples->data,
                             batch->samples->len);
    for (guint i = 0; i < batch->objects->len; i++)
        store_writer_put_object(writer, &g_array_index(batch->objects, NewObject, i).row);
    store_writer_add_concurrency(writer, (const StoreConcurrency *)batch->concurrency->data,
                                 batch->concurrency->len);
    store_writer_add_waits(writer, (const StoreWait *)batch->waits->data, batch->waits->len);
    for (guint i = 0; i < batch->open_waits->len; i++)
        store_writer_put_open_wait(writer, &g_array_index(batch->open_waits, StoreOpenWait, i));
    store_writer_add_io(writer, (const StoreIo *)batch->io->data, batch->io->len);
    store_writer_add_spans(writer, (const StoreSpan *)batch->spans->data, batch->spans->len);
}

#define PUT_EACH(writer, rows, Type, put)                                                          \
    for (guint i = 0; i < (rows)->len; i++)                                                        \
    put(writer, &g_array_index(rows, Type, i))

static void put_calls(StoreWriter *writer, const Batch *batch)
{
    PUT_EACH(writer, batch->calls, StoreCall, store_writer_add_call);
    PUT_EACH(writer, batch->coverage, StoreCoverage, store_writer_put_coverage);
    PUT_EACH(writer, batch->uncounted, StoreUncounted, store_writer_put_uncounted);
    PUT_EACH(writer, batch->timings, StoreTiming, store_writer_put_timing);
    PUT_EACH(writer, batch->timing_buckets, StoreTimingBucket, store_writer_add_timing_bucket);
    PUT_EACH(writer, batch->call_spans, StoreCallSpan, store_writer_add_call_span);
}

static void put_heap(StoreWriter *writer, const Batch *batch)
{
    PUT_EACH(writer, batch->heap_sites, StoreHeapSite, store_writer_put_heap_site);
    PUT_EACH(writer, batch->heaps, StoreHeap, store_writer_put_heap);
    PUT_EACH(writer, batch->heap_sizes, StoreHeapSize, store_writer_put_heap_size);
    PUT_EACH(writer, batch->heap_levels, StoreHeapLevel, store_writer_add_heap_level);
}

static void put_counters(StoreWriter *writer, const Batch *batch)
{
    PUT_EACH(writer, batch->counters, StoreCounter, store_writer_put_counter);
    store_writer_add_counter_samples(writer,
                                     (const StoreCounterSample *)batch->counter_samples->data,
                                     batch->counter_samples->len);
}

static void put_mpi(Archiver *archiver, const Batch *batch)
{
#define PUT_ROWS(name, Type, put) PUT_EACH(archiver->writer, batch->mpi.name, Type, put);
    BATCH_MPI_ROWS(PUT_ROWS)
    if (batch->mpi.names && !archiver->stack_names)
        archiver->stack_names = stack_names_ref(batch->mpi.names);
    if (archiver->stack_names)
        stack_names_take_batch(archiver->stack_names, batch);
}

static void put_regions(StoreWriter *writer, const Batch *batch)
{
#define PUT_REGION_ROWS(name, Type, put) PUT_EACH(writer, batch->regions.name, Type, put);
    BATCH_REGION_ROWS(PUT_REGION_ROWS)
}

static bool store_batch(Archiver *archiver, const Batch *batch)
{
    /* With more batches waiting, the result is late already. */
    bool is_behind = g_async_queue_length(archiver->batches) > 0;
    int64_t deadline_us = g_get_monotonic_time() + (is_behind ? 0 : PATIENCE_FOR_NAMES_US);
    Question question = {g_array_ref(batch->locations), g_array_ref(batch->objects),
                         heat_news_of(batch)};
    archiver->unanswered += wants_names(&question);
    g_async_queue_push(archiver->questions, g_memdup2(&question, sizeof question));
    put_rows(archiver->writer, batch);
    g_array_append_vals(archiver->corrections, batch->corrections->data, batch->corrections->len);
    put_calls(archiver->writer, batch);
    put_heap(archiver->writer, batch);
    put_counters(archiver->writer, batch);
    put_mpi(archiver, batch);
    put_regions(archiver->writer, batch);
    PUT_EACH(archiver->writer, batch->cpu_times, StoreCpuTime, store_writer_put_cpu_time);
    if (archiver->is_read_live)
        put_names_by(archiver, batch, deadline_us);
    else
        put_answers(archiver, 0);
    StoreRun run = batch->run;
    run.finished = false;
    store_writer_put_run(archiver->writer, &run);
    return store_writer_commit(archiver->writer, &archiver->error);
}

static void start_naming(Archiver *archiver)
{
    archiver->naming = g_thread_new("namer", answer_questions, archiver);
}

static void stop_naming(Archiver *archiver)
{
    g_async_queue_push(archiver->questions, archiver);
    g_thread_join(g_steal_pointer(&archiver->naming));
}

static void finish_naming(Archiver *archiver)
{
    while (!put_answers(archiver, g_get_monotonic_time() + G_USEC_PER_SEC))
        continue;
    store_writer_embed_sources(archiver->writer);
    stop_naming(archiver);
    put_listings(archiver);
}

static bool complete_awaited(Archiver *archiver)
{
    finish_naming(archiver);
    start_naming(archiver);
    return store_writer_commit(archiver->writer, &archiver->error) &&
           eventfd_write(archiver->committed_fd, 1) == 0;
}

static void finish_result(Archiver *archiver, const StoreRun *run)
{
    store_writer_correct(archiver->writer, archiver->corrections);
    finish_naming(archiver);
    store_writer_put_run(archiver->writer, run);
    store_writer_finish(archiver->writer, &archiver->error);
}

static void *write_batches(void *data)
{
    Archiver *archiver = data;
    for (bool going_on = true; going_on;) {
        g_autoptr(Batch) batch = g_async_queue_pop(archiver->batches);
        archiver->waiting_bytes -= batch_bytes(batch);
        going_on =
            store_batch(archiver, batch) && (!batch->is_awaited || complete_awaited(archiver));
        if (going_on && batch->run.finished) {
            finish_result(archiver, &batch->run);
            going_on = false;
        }
    }
    eventfd_write(archiver->done_fd, 1);
    return NULL;
}

Archiver *archiver_new(StoreWriter *writer, bool is_read_live)
{
    Archiver *archiver = g_new(Archiver, 1);
    *archiver = (Archiver){
        .writer = writer,
        .is_read_live = is_read_live,
        .batches = g_async_queue_new_full((GDestroyNotify)batch_free),
        .done_fd = eventfd(0, EFD_CLOEXEC),
        .committed_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .corrections = g_array_new(false, false, sizeof(StoreCorrection)),
        .quick_namer = namer_new(SYMBOLS_QUICK),
        .full_namer = namer_new(SYMBOLS_FULL),
        .questions = g_async_queue_new(),
        .answers = g_async_queue_new_full((GDestroyNotify)names_free),
        .listings = g_async_queue_new_full((GDestroyNotify)store_listing_free),
    };
    archiver->lister = lister_new(archiver->full_namer);
    start_naming(archiver);
    archiver->writing = g_thread_new("writer", write_batches, archiver);
    return archiver;
}

void archiver_submit(Archiver *archiver, Batch *batch)
{
    archiver->waiting_bytes += batch_bytes(batch);
    g_async_queue_push(archiver->batches, batch);
}

size_t archiver_waiting_bytes(const Archiver *archiver)
{
    return archiver->waiting_bytes;
}

bool archiver_commit(Archiver *archiver, Batch *batch)
{
    batch->is_awaited = true;
    archiver_submit(archiver, batch);
    struct pollfd ends[] = {{archiver->committed_fd, POLLIN, 0}, {archiver->done_fd, POLLIN, 0}};
    while (poll(ends, G_N_ELEMENTS(ends), -1) < 0)
        continue;
    return eventfd_read(archiver->committed_fd, &(eventfd_t){0}) == 0;
}

int archiver_done_fd(const Archiver *archiver)
{
    return archiver->done_fd;
}

const Module *archiver_current_module(const Archiver *archiver)
{
    return namer_current_module(archiver->full_namer);
}

bool archiver_finish(Archiver *archiver, GError **error)
{
    g_thread_join(archiver->writing);
    bool stored = archiver->error == NULL;
    if (!stored) {
        symbols_cancel_downloads();
        g_propagate_error(error, archiver->error);
    }
    archiver->is_abandoned = true;
    if (archiver->naming)
        stop_naming(archiver);
    lister_free(archiver->lister);
    g_async_queue_unref(archiver->listings);
    g_async_queue_unref(archiver->answers);
    g_async_queue_unref(archiver->questions);
    g_async_queue_unref(archiver->batches);
    g_array_unref(archiver->corrections);
    namer_free(archiver->quick_namer);
    namer_free(archiver->full_namer);
    g_clear_pointer(&archiver->stack_names, stack_names_unref);
    close(archiver->done_fd);
    close(archiver->committed_fd);
    g_free(archiver);
    return stored;
}
