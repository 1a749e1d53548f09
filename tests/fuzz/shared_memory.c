/* Each part is a deed of a program that has the agent, as its first byte says: it sends a record,
 * lets the recorder look, or writes to one of the target's windows on the memory that they share.
 */
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include "fuzz.h"
#include "record/agent/collector.h"
#include "record/clock.h"
#include "record/regions/state.h"

enum {
    DEED_SEND,
    DEED_LOOK,
    DEED_WRITE, /* plus the window's number; then come an offset and the bytes */
};

enum {
    MOST_WINDOWS = 12,
    MOST_LOOKS = 8,
    RECORD_WORDS = 128,
    ITEMS = 4, /* of a table, in its window */
};

typedef struct {
    FuzzRecorder recorder;
    WireChannel channel;
    uint64_t position;
    AgentRecords records;
    GPtrArray *collectors;
    struct {
        uint8_t *bytes;
        size_t size;
    } windows[MOST_WINDOWS];
    size_t window_count;
    GPtrArray *segments; /* as attached by the program */
    int book;            /* a rank's segment, or -1 */
} Stage;

static void add_window(Stage *stage, void *bytes, size_t size)
{
    g_assert_cmpuint(stage->window_count, <, MOST_WINDOWS);
    stage->windows[stage->window_count].bytes = bytes;
    stage->windows[stage->window_count++].size = size;
}

#define ADD_TABLE(stage, table) add_window(stage, (void *)(table), ITEMS * sizeof((table)[0]))

static void *attach(Stage *stage, int segment)
{
    void *address = shmat(segment, NULL, 0);
    g_assert_true(address != (void *)-1);
    g_ptr_array_add(stage->segments, address);
    return address;
}

static void detach(void *address)
{
    shmdt(address);
}

static void free_collector(void *collector)
{
    ((Collector *)collector)->free(collector);
}

/* The first window is on the channel's counts and settings. */
static WireShared *stage_init(Stage *stage, Span input, Analyses analyses, uint32_t duties)
{
    WireShared *shared =
        mmap(NULL, wire_shared_size(1), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    g_assert_true(shared != MAP_FAILED);
    *stage = (Stage){.channel = {shared, 1},
                     .collectors = g_ptr_array_new_with_free_func(free_collector),
                     .segments = g_ptr_array_new_with_free_func(detach),
                     .book = -1};
    fuzz_recorder_init(&stage->recorder, input, analyses, false);
    agent_records_init(&stage->records, &stage->recorder.tasks, NULL, shared,
                       WIRE_SAMPLING | duties, NS_PER_MS);
    add_window(stage, shared, offsetof(WireShared, rings[1]));
    return shared;
}

static void stage_finish(Stage *stage)
{
    fuzz_recorder_store(&stage->recorder);
    g_ptr_array_unref(stage->collectors);
    g_clear_pointer(&stage->recorder.tasks.regions, regions_free);
    agent_records_deinit(&stage->records);
    fuzz_recorder_deinit(&stage->recorder);
    g_ptr_array_unref(stage->segments);
    munmap(stage->channel.shared, wire_shared_size(1));
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Stage, stage_finish)

/* No record may lead to a process or a segment that is not the target's own. */
static void take(Stage *stage, WireHeader *record, size_t size)
{
    record->pid_namespace = stage->records.own_namespace;
    record->pid = fuzz_task_id(record->pid);
    record->tid = fuzz_task_id(record->tid);
    if (record->type == WIRE_MPI_JOINED && size >= sizeof(WireMpiJoined))
        ((WireMpiJoined *)record)->segment = stage->book;
    int64_t time_ns =
        stage->recorder.profile.start_ns + (int64_t)((uint64_t)record->time_ns % NS_PER_SECOND);
    agent_records_take(&stage->records, stage->collectors, record, size, time_ns);
}

static void drain(Stage *stage)
{
    WireShared *shared = stage->channel.shared;
    uint64_t horizon = shared->sequence;
    const WireHeader *record = NULL;
    uint32_t size = 0;
    while (wire_read(stage->channel, 0, horizon, &stage->position, &record, &size) ==
           WIRE_READ_RECORD) {
        g_autofree WireHeader *copy = g_malloc0(size + 1);
        take(stage, memcpy(copy, record, size), size);
    }
    shared->rings[0].tail = stage->position;
    shared->sequence_read = horizon;
}

static void confine_seats(WireRegionArea *area)
{
    for (size_t i = 0; i < ITEMS; i++) {
        area->threads[i].pid = getpid();
        area->threads[i].tid = fuzz_task_id(area->threads[i].tid);
    }
}

static void look(Stage *stage, bool last)
{
    Tasks *tasks = &stage->recorder.tasks;
    if (tasks->regions) {
        confine_seats(tasks->regions->area);
        regions_collect(tasks->regions);
    }
    drain(stage);
    for (guint i = 0; i < stage->collectors->len; i++) {
        Collector *collector = stage->collectors->pdata[i];
        /* So short a wait means that a plan is being made. */
        while (collector->poll(collector, clock_now_ns()) < NS_PER_MS)
            g_usleep(50);
        collector->settle(collector, clock_now_ns(), last);
    }
    if (tasks->regions) {
        regions_follow_up(tasks->regions, clock_now_ns());
        regions_settle(tasks->regions, clock_now_ns(), last);
    }
    tasks_settle(tasks, clock_now_ns(), last);
}

static void send_record(Stage *stage, Cursor bytes)
{
    union {
        WireHeader header;
        uint64_t words[RECORD_WORDS];
    } record = {0};
    size_t size = MIN(bytes.rest.size, sizeof record);
    cursor_copy(&bytes, &record, size);
    wire_send(stage->channel, &record.header, MAX(size, sizeof record.header), NULL, 0);
}

/* Returns all that the recorder has made of it. */
static const Batch *play(Stage *stage, Span input)
{
    int looks = 0;
    for (Cursor parts = {input}; parts.rest.size > 0;) {
        Cursor part = {fuzz_next_part(&parts)};
        size_t deed = cursor_byte(&part) % (DEED_WRITE + stage->window_count);
        if (deed == DEED_SEND) {
            send_record(stage, part);
        } else if (deed >= DEED_WRITE) {
            __auto_type window = stage->windows[deed - DEED_WRITE];
            size_t offset = cursor_unsigned(&part, 4) % window.size;
            cursor_copy(&part, window.bytes + offset, MIN(part.rest.size, window.size - offset));
        } else if (looks++ < MOST_LOOKS) {
            look(stage, false);
        }
    }
    look(stage, true);
    return stage->recorder.profile.batch;
}

bool fuzz_agent_ring(Span input)
{
    g_auto(Stage) stage = {0};
    WireShared *shared = stage_init(&stage, input, (Analyses){.threading = true, .io = true},
                                    WIRE_THREADING | WIRE_INPUT_OUTPUT);
    add_window(&stage, shared->data[0], 4096);
    ADD_TABLE(&stage, shared->modules);
    const Batch *made = play(&stage, input);
    return made->samples->len > 0 && made->waits->len > 0 && made->io->len > 0;
}

bool fuzz_calls(Span input)
{
    static char *traced[] = {"*", NULL};
    Analyses analyses = {.calls = true, .traced = traced};
    g_auto(Stage) stage = {0};
    WireShared *shared = stage_init(&stage, input, analyses, WIRE_CALLS | WIRE_TIMING);
    if (!call_collectors_add(stage.collectors, &stage.records, shared, &analyses, NULL) ||
        stage.collectors->len == 0)
        return false;
    WireCounts *counts = attach(&stage, shared->calls.segment);
    WireTimingArea *area = attach(&stage, shared->timing.segment);
    ADD_TABLE(&stage, shared->modules);
    ADD_TABLE(&stage, counts->answers);
    ADD_TABLE(&stage, counts->owners);
    ADD_TABLE(&stage, counts->pages);
    add_window(&stage, area, offsetof(WireTimingArea, tally_numbers));
    ADD_TABLE(&stage, area->reservoirs[0]);
    ADD_TABLE(&stage, area->tallies);
    const Batch *made = play(&stage, input);
    return made->calls->len > 0 && made->timings->len > 0 && made->call_spans->len > 0;
}

bool fuzz_heap(Span input)
{
    Analyses analyses = {.heap = true};
    g_auto(Stage) stage = {0};
    WireShared *shared = stage_init(&stage, input, analyses, WIRE_HEAP);
    Collector *collector = heap_collector_new(&stage.records, shared, &analyses, NULL);
    g_assert_nonnull(collector);
    g_ptr_array_add(stage.collectors, collector);
    uint8_t *pool = attach(&stage, shared->heap.pools[0].segment);
    ADD_TABLE(&stage, shared->modules);
    for (size_t chunk = 1; chunk <= ITEMS; chunk++)
        add_window(&stage, pool + chunk * WIRE_HEAP_CHUNK_SIZE, sizeof(WireHeapLedger));
    const Batch *made = play(&stage, input);
    return made->heap_sites->len > 0 && made->heap_sizes->len > 0;
}

bool fuzz_mpi(Span input)
{
    Analyses analyses = {.mpi = true, .trace_budget = STORE_UNKNOWN};
    g_auto(Stage) stage = {0};
    WireShared *shared = stage_init(&stage, input, analyses, WIRE_MPI);
    g_ptr_array_add(stage.collectors, mpi_collector_new(&stage.records, shared, &analyses));
    stage.book = shmget(IPC_PRIVATE, sizeof(WireMpiBook), SHM_NORESERVE | 0600);
    WireMpiBook *book = attach(&stage, stage.book);
    shmctl(stage.book, IPC_RMID, NULL);
    add_window(&stage, book, offsetof(WireMpiBook, threads));
    ADD_TABLE(&stage, book->threads);
    ADD_TABLE(&stage, book->steps);
    ADD_TABLE(&stage, book->sites);
    ADD_TABLE(&stage, book->nodes);
    ADD_TABLE(&stage, book->pairs);
    ADD_TABLE(&stage, book->communicators);
    ADD_TABLE(&stage, book->ranges);
    const BatchMpi *made = &play(&stage, input)->mpi;
    return made->steps->len > 0 && made->pairs->len > 0 && made->open_calls->len > 0;
}

bool fuzz_regions(Span input)
{
    Analyses analyses = {.regions = true};
    g_auto(Stage) stage = {0};
    stage_init(&stage, input, analyses, 0);
    Regions *regions = regions_new(&stage.recorder.tasks, &analyses);
    g_assert_true(regions && regions->area);
    stage.recorder.tasks.regions = regions;
    WireRegionArea *area = regions->area;
    RegionRings rings = region_rings(regions->roomy_threads, 0);
    add_window(&stage, area, offsetof(WireRegionArea, thread_states[ITEMS]));
    ADD_TABLE(&stage, area->threads);
    ADD_TABLE(&stage, area->cells + 1);
    ADD_TABLE(&stage, area->entries + rings.stays);
    ADD_TABLE(&stage, area->entries + rings.events);
    add_window(&stage, (void *)&area->watches[getpid()], sizeof *area->watches);
    const BatchRegions *made = &play(&stage, input)->regions;
    return made->totals->len > 0 && made->spans->len > 0;
}
