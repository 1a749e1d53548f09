/* Follows each process's book from its opening to the process's end. */
#include "record/agent/collector.h"

#include <inttypes.h>

#include "record/agent/agent_tasks.h"
#include "record/clock.h"
#include "record/heap/levels.h"

/* A book that changed in many rows rests for this long for each, so the writer can keep up. */
#define REST_PER_ROW_NS 30000

enum {
    /* What one poll may do, since the rings are not drained meanwhile. */
    SITES_PER_POLL = 4000,
    LOOKS_PER_POLL = 16,
};

typedef struct {
    TaskId id;
    HeapBook *book;
    HeapLevels levels;
    StoreHeap row;
    bool was_put;
    char *linked_in_name; /* the program's, if it has an allocator of its own */
    int64_t gone_ns;      /* 0 while the process lives */
    int64_t rest_until_ns;
} Watch;

typedef struct {
    Collector base;
    HeapLibrary library;
    WireHeapShared *shared;
    Profile *profile;
    GQueue watches;
    uint64_t unknown_senders;
    uint64_t unrecorded_told;
    uint32_t unannounced_told;
    int64_t untracked;
    int64_t untracked_told;
    bool has_told_of_interruption;
    bool ranks_have_left; /* they are past their destructors, though one may linger */
} HeapCollector;

static void watch_free(void *data)
{
    Watch *watch = data;
    heap_book_free(watch->book);
    g_free(watch->linked_in_name);
    g_free(watch);
}

static const Module *add_runtime_module(HeapCollector *self, CodeLocation location)
{
    uint32_t id = location_module(agent_records_location(self->library.records, location));
    origins_add_runtime_module(self->library.origins, id);
    return id ? modules_get(self->profile->modules, id) : NULL;
}

static void take(Collector *base, WireHeader *header, size_t size)
{
    HeapCollector *self = (HeapCollector *)base;
    if (header->type != WIRE_HEAP_OPENED || size < sizeof(WireHeapOpened))
        return;
    const WireHeapOpened *record = (const WireHeapOpened *)header;
    const Thread *thread = agent_tasks_sender(self->library.records, header);
    const Process *process = thread ? thread->process : NULL;
    HeapBook *book = process ? heap_book_new(&self->library, record->book, process) : NULL;
    if (!book) {
        self->unknown_senders++;
        return;
    }
    add_runtime_module(self, record->agent);
    const Module *allocator = add_runtime_module(self, record->allocator);
    Watch *watch = g_new(Watch, 1);
    *watch = (Watch){
        .id = process->id,
        .book = book,
        .levels = heap_levels_new(process->row.id),
        .row = {.process_id = process->row.id, .allocator = allocator ? allocator->name : NULL},
        .linked_in_name = record->allocator_is_linked_in ? g_strdup(process->name) : NULL,
    };
    g_queue_push_tail(&self->watches, watch);
}

/* Without perf events, a process is given up a second after its exit began, but its libraries'
 * destructors may take longer. */
static bool is_still_exiting(const HeapCollector *self, const Watch *watch)
{
    return !self->ranks_have_left && heap_book_shared(watch->book)->has_exited &&
           watch->id.namespace == 0 && heap_levels_has_memory(watch->id.id);
}

static bool is_gone(HeapCollector *self, Watch *watch, int64_t now_ns)
{
    const Process *process = tasks_process(self->library.records->tasks, watch->id);
    if (!watch->gone_ns &&
        (process ? process->row.id != watch->row.process_id : !is_still_exiting(self, watch)))
        watch->gone_ns = now_ns;
    return watch->gone_ns != 0;
}

static void look(HeapCollector *self, Watch *watch, int64_t now_ns)
{
    bool is_visible = !is_gone(self, watch, now_ns) && watch->id.namespace == 0;
    if (!watch->linked_in_name)
        heap_levels_look(&watch->levels, watch->book, self->profile, is_visible ? watch->id.id : 0,
                         watch->gone_ns ?: now_ns);
}

static int64_t poll_books(Collector *base, int64_t now_ns)
{
    HeapCollector *self = (HeapCollector *)base;
    self->shared->now_ns = now_ns;
    if (now_ns < self->profile->start_ns)
        return self->profile->start_ns - now_ns;
    self->shared->is_paused = false;

    size_t effort = SITES_PER_POLL;
    for (guint left = MIN(self->watches.length, LOOKS_PER_POLL); left > 0; left--) {
        GList *link = g_queue_pop_head_link(&self->watches);
        g_queue_push_tail_link(&self->watches, link);
        Watch *watch = link->data;
        if (now_ns >= watch->levels.next_look_ns)
            look(self, watch, now_ns);
        if (!watch->linked_in_name)
            heap_book_read_stacks(watch->book, &effort, false);
    }
    return effort == 0 ? NS_PER_MS : INT64_MAX;
}

static StoreHeapEnd end_of(const Watch *watch)
{
    const WireHeapBook *shared = heap_book_shared(watch->book);
    if (!watch->gone_ns)
        return STORE_HEAP_RUNNING;
    if (shared->has_exited)
        return STORE_HEAP_EXITED;
    return shared->has_tried_exec ? STORE_HEAP_REPLACED : STORE_HEAP_KILLED;
}

static void put_heap(HeapCollector *self, Watch *watch, int64_t now_ns)
{
    HeapTotals totals = heap_book_put_rows(watch->book);
    watch->rest_until_ns = now_ns + (int64_t)totals.rows_put * REST_PER_ROW_NS;

    const WireHeapBook *shared = heap_book_shared(watch->book);
    StoreHeap *row = &watch->row;
    int64_t untracked = heap_amount((uint64_t)shared->untracked);
    if (watch->was_put && totals.rows_put == 0 && row->end == end_of(watch) &&
        row->peak_resident_bytes == watch->levels.peak_resident_bytes &&
        row->untracked == untracked)
        return;
    self->untracked = heap_amount((uint64_t)(self->untracked + untracked - row->untracked));
    int64_t peak_ns = totals.peak_is_now ? watch->gone_ns ?: now_ns : shared->peak_ns;
    int64_t ceiling = heap_amount((uint64_t)shared->ceiling_bytes);
    row->end = end_of(watch);
    row->peak_bytes = totals.peak_bytes;
    row->peak_ns = profile_time(self->profile, MAX(peak_ns, 0));
    row->peak_error_bytes = MAX(ceiling - totals.peak_bytes, 0);
    row->peak_resident_bytes = watch->levels.peak_resident_bytes;
    row->untracked = untracked;
    g_array_append_val(self->profile->batch->heaps, *row);
    watch->was_put = true;
}

/* An executable's own malloc may be a mere wrapper, whose calls do reach the hooks. */
static bool is_hooked(HeapCollector *self, Watch *watch, bool is_final)
{
    if (watch->linked_in_name && heap_book_has_blocks(watch->book))
        g_clear_pointer(&watch->linked_in_name, g_free);
    if (watch->linked_in_name && is_final)
        profile_warn(self->profile, "heap-linked",
                     "The heap of %s was not recorded: its allocator is linked into the "
                     "executable, where no hook comes before it. Link the allocator as a shared "
                     "library, or preload it.",
                     watch->linked_in_name);
    return !watch->linked_in_name;
}

static void warn_of_interruption(HeapCollector *self, const Watch *watch)
{
    if (self->has_told_of_interruption || !heap_book_shared(watch->book)->was_interrupted)
        return;
    self->has_told_of_interruption = true;
    profile_warn(self->profile, "heap-interrupted",
                 "Some allocations or frees are missing from the heap's figures, so a leak may be "
                 "none: a signal handler interrupted an allocation, and then allocated, freed or "
                 "did not return. With --heap-sample that is far less likely.");
}

/* Returns whether nothing more will come of it. */
static bool settle_watch(HeapCollector *self, Watch *watch, int64_t now_ns, bool last)
{
    bool is_final = is_gone(self, watch, now_ns) || last;
    if ((is_final ? watch->gone_ns ?: now_ns : now_ns) < self->profile->start_ns ||
        !is_hooked(self, watch, is_final))
        return is_final;
    if (is_final) {
        look(self, watch, now_ns);
        heap_book_read_stacks(watch->book, &(size_t){SIZE_MAX}, true);
    }
    if (is_final || now_ns >= watch->rest_until_ns)
        put_heap(self, watch, now_ns);
    warn_of_interruption(self, watch);
    return is_final;
}

static void warn_of_losses(HeapCollector *self)
{
    uint64_t unrecorded = self->shared->unrecorded_processes + self->unknown_senders;
    if (unrecorded != self->unrecorded_told)
        profile_warn(self->profile, "heap-unrecorded",
                     "The heap of %" PRIu64 " process(es) was not recorded: they could not reach "
                     "Dwell's shared memory, or their start was lost. Raise `ulimit -v`, or record "
                     "such a process by itself.",
                     unrecorded);
    self->unrecorded_told = unrecorded;
    uint32_t unannounced = self->shared->unannounced_children;
    if (unannounced != self->unannounced_told)
        profile_warn(self->profile, "heap-unannounced",
                     "The heap of %" PRIu32
                     " child process(es) was not recorded: they were made by "
                     "_Fork or clone, or by a thread that the C library started. What such a child "
                     "starts with exec is recorded.",
                     unannounced);
    self->unannounced_told = unannounced;
    if (self->untracked != self->untracked_told)
        profile_warn(self->profile, "heap-room",
                     "%" PRId64 " allocations or frees are missing from the heap's figures: Dwell "
                     "had no memory to note them in. Raise `ulimit -v`, or use --heap-sample.",
                     self->untracked);
    self->untracked_told = self->untracked;
}

static void settle(Collector *base, int64_t now_ns, bool last)
{
    HeapCollector *self = (HeapCollector *)base;
    self->ranks_have_left = last && (self->library.records->duties & WIRE_LINGERING);
    for (guint left = self->watches.length; left > 0; left--) {
        Watch *watch = g_queue_pop_head(&self->watches);
        if (!settle_watch(self, watch, now_ns, last)) {
            g_queue_push_tail(&self->watches, watch);
            continue;
        }
        if (watch->gone_ns)
            heap_book_discard(watch->book);
        watch_free(watch);
    }
    warn_of_losses(self);
}

static void collector_free(Collector *base)
{
    HeapCollector *self = (HeapCollector *)base;
    self->shared->is_paused = true;
    g_queue_clear_full(&self->watches, watch_free);
    origins_free(self->library.origins);
    heap_pools_deinit(&self->library.pools);
    g_free(self);
}

Collector *heap_collector_new(AgentRecords *records, WireShared *shared, const Analyses *analyses,
                              GError **error)
{
    HeapPools pools;
    if (!heap_pools_init(&pools, shared, error))
        return NULL;
    Profile *profile = records->tasks->profile;
    shared->heap.sample_bytes = analyses->heap_sample_bytes;
    shared->heap.is_paused = profile->run.delay_ns > 0;
    HeapCollector *self = g_new(HeapCollector, 1);
    *self = (HeapCollector){
        .base = {WIRE_FAMILY_HEAP, take, poll_books, settle, collector_free},
        .library = {records, pools, origins_new(profile->modules)},
        .shared = &shared->heap,
        .profile = profile,
    };
    return &self->base;
}
