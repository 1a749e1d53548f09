#include "record/kernel/perf_rings.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "record/error.h"
#include "record/procfs.h"

enum {
    LARGEST_RING = 4 << 20,
    SMALLEST_RING = 32 << 10,
    ALL_RINGS_LIMIT = 256 << 20,
    LARGEST_RECORD = 64 << 10,
};

typedef struct {
    int fd; /* an idle event that only owns the ring */
    struct perf_event_mmap_page *control;
    uint64_t read_up_to;
    uint8_t *unwrapped; /* for the one record that may wrap around the ring's end */
} Ring;

typedef struct {
    struct perf_event_header header;
    uint64_t event_id;
    uint64_t address;
    PerfStamp stamp;
} SampleHead;

typedef struct {
    PerfStamp stamp;
    uint64_t event_id;
} RecordTail;

struct PerfRings {
    int cpus;
    size_t size;
    int64_t clock_offset_ns;
    GArray *ready; /* PerfRecord */
    guint delivered;
    bool were_crowded;
    PerfRings *spare; /* or NULL */
    Ring rings[];
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void close_rings(PerfRings *rings)
{
    for (int cpu = 0; cpu < rings->cpus; cpu++) {
        Ring *ring = &rings->rings[cpu];
        if (!ring->control)
            continue;
        munmap(ring->control, page_size() + rings->size);
        close(ring->fd);
        g_free(ring->unwrapped);
        *ring = (Ring){0};
    }
}

/* Returns 0 or the error. */
static int open_rings(PerfRings *rings)
{
    /* Nobody waits on the rings, so wake-ups, which cost the program an interrupt, are rare. */
    struct perf_event_attr description = perf_event_describe(PERF_COUNT_SW_DUMMY);
    description.watermark = 1;
    description.wakeup_watermark = (uint32_t)rings->size;

    for (int cpu = 0; cpu < rings->cpus; cpu++) {
        int fd = perf_event_open(&description, 0, cpu);
        if (fd < 0)
            return errno;
        void *control =
            mmap(NULL, page_size() + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (control == MAP_FAILED) {
            int cause = errno;
            close(fd);
            return cause;
        }
        rings->rings[cpu] = (Ring){fd, control, 0, g_malloc(LARGEST_RECORD)};
    }
    return 0;
}

size_t perf_rings_wanted_size(void)
{
    size_t size = LARGEST_RING;
    while (size * (size_t)get_nprocs_conf() > ALL_RINGS_LIMIT && size > 8 * (size_t)LARGEST_RECORD)
        size /= 2;
    return size;
}

static PerfRings *rings_new(size_t wanted_size, GError **error)
{
    int cpus = get_nprocs_conf();
    g_autoptr(PerfRings) rings = g_malloc0(sizeof(PerfRings) + (size_t)cpus * sizeof(Ring));
    rings->cpus = cpus;
    rings->clock_offset_ns = procfs_clock_offset_ns();
    rings->ready = g_array_new(false, false, sizeof(PerfRecord));

    int cause = 0;
    for (rings->size = wanted_size; rings->size >= SMALLEST_RING; rings->size /= 2) {
        cause = open_rings(rings);
        if (cause == 0)
            return g_steal_pointer(&rings);
        close_rings(rings);
    }
    if (cause == EPERM || cause == ENOMEM)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot set up the kernel sampler: no locked memory is left for its buffers.\n"
                    "Raise `ulimit -l`, end your other recordings, or use --sampler agent.");
    else
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot set up the kernel sampler: %s.\nUse --sampler agent.",
                    g_strerror(cause));
    return NULL;
}

PerfRings *perf_rings_new(GError **error)
{
    return rings_new(perf_rings_wanted_size(), error);
}

void perf_rings_free(PerfRings *rings)
{
    close_rings(rings);
    g_clear_pointer(&rings->spare, perf_rings_free);
    g_array_unref(rings->ready);
    g_free(rings);
}

int perf_rings_cpus(const PerfRings *rings)
{
    return rings->cpus;
}

size_t perf_rings_size(const PerfRings *rings)
{
    return rings->size;
}

bool perf_rings_connect(PerfRings *rings, int event, int cpu)
{
    const Ring *ring = &rings->rings[cpu];
    /* Another recorder may have taken the memory that these rings gave up for a moment. */
    errno = ENOMEM;
    return ring->control && ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
}

PerfRings *perf_rings_add_spare(PerfRings *rings, size_t factor)
{
    if (rings->spare)
        return rings->spare;
    size_t wanted_size = perf_rings_wanted_size();
    while (factor > 1 && factor * wanted_size * (size_t)rings->cpus > ALL_RINGS_LIMIT)
        factor /= 2;
    rings->spare = rings_new(factor * wanted_size, NULL);
    if (rings->size <= 8 * (size_t)LARGEST_RECORD ||
        (rings->spare && 2 * rings->spare->size >= rings->size))
        return rings->spare;
    g_clear_pointer(&rings->spare, perf_rings_free);
    close_rings(rings);
    rings->size /= 2;
    if (open_rings(rings) == 0)
        rings->spare = perf_rings_new(NULL);
    return rings->spare;
}

static const struct perf_event_header *record_at(const PerfRings *rings, Ring *ring)
{
    const uint8_t *data = (const uint8_t *)ring->control + ring->control->data_offset;
    size_t offset = ring->read_up_to & (rings->size - 1);
    const struct perf_event_header *header = (const void *)(data + offset);
    size_t to_end = rings->size - offset;
    if (header->size <= to_end)
        return header;
    memcpy(ring->unwrapped, header, to_end);
    memcpy(ring->unwrapped + to_end, data, header->size - to_end);
    return (const void *)ring->unwrapped;
}

static PerfRecord identify(const struct perf_event_header *header, int cpu)
{
    if (header->type == PERF_RECORD_SAMPLE) {
        const SampleHead *head = (const void *)header;
        return (PerfRecord){header, head->stamp, head->event_id, cpu};
    }
    const RecordTail *tail = (const void *)((const uint8_t *)header + header->size - sizeof *tail);
    return (PerfRecord){header, tail->stamp, tail->event_id, cpu};
}

uint64_t perf_sample_address(const PerfRecord *sample)
{
    return ((const SampleHead *)sample->header)->address;
}

Cursor perf_sample_body(const PerfRecord *sample)
{
    Span whole = {(const uint8_t *)sample->header, sample->header->size};
    return cursor_from(whole, sizeof(SampleHead));
}

static void collect(PerfRings *rings, int cpu, int64_t horizon_ns, bool is_spare, GArray *ready)
{
    Ring *ring = &rings->rings[cpu];
    uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    while (ring->read_up_to < head) {
        PerfRecord record = identify(record_at(rings, ring), cpu);
        record.stamp.time_ns += (uint64_t)rings->clock_offset_ns;
        if ((int64_t)record.stamp.time_ns >= horizon_ns)
            return;
        record.is_spare = is_spare;
        if (!is_spare || record.header->type == PERF_RECORD_SAMPLE)
            g_array_append_val(ready, record);
        ring->read_up_to += record.header->size;
    }
}

static int compare_times(const void *a, const void *b)
{
    uint64_t left = ((const PerfRecord *)a)->stamp.time_ns;
    uint64_t right = ((const PerfRecord *)b)->stamp.time_ns;
    return (left > right) - (left < right);
}

void perf_rings_collect(PerfRings *rings, int64_t horizon_ns)
{
    g_array_set_size(rings->ready, 0);
    rings->delivered = 0;
    for (PerfRings *each = rings; each; each = each->spare)
        for (int cpu = 0; cpu < each->cpus; cpu++)
            collect(each, cpu, horizon_ns, each != rings, rings->ready);
    g_array_sort(rings->ready, compare_times);
}

static bool is_crowded(const PerfRings *rings, const Ring *ring, uint64_t tail)
{
    return __atomic_load_n(&ring->control->data_head, __ATOMIC_SEQ_CST) - tail > rings->size / 2;
}

static void give_room_back(PerfRings *rings)
{
    for (Ring *ring = rings->rings; ring < rings->rings + rings->cpus; ring++) {
        uint64_t tail =
            __atomic_exchange_n(&ring->control->data_tail, ring->read_up_to, __ATOMIC_SEQ_CST);
        rings->were_crowded |= is_crowded(rings, ring, tail);
    }
}

bool perf_rings_may_have_overflowed(PerfRings *rings)
{
    bool were_crowded = rings->were_crowded;
    rings->were_crowded = false;
    for (const Ring *ring = rings->rings; ring < rings->rings + rings->cpus; ring++)
        were_crowded |= is_crowded(rings, ring, ring->control->data_tail);
    return were_crowded;
}

void perf_rings_deliver(PerfRings *rings, int64_t until_ns, PerfRecordHandler *handle,
                        void *context)
{
    if (rings->delivered == rings->ready->len)
        return;
    for (; rings->delivered < rings->ready->len; rings->delivered++) {
        const PerfRecord *record = &g_array_index(rings->ready, PerfRecord, rings->delivered);
        if ((int64_t)record->stamp.time_ns > until_ns)
            return;
        handle(context, record);
    }
    for (PerfRings *each = rings; each; each = each->spare)
        give_room_back(each);
}
