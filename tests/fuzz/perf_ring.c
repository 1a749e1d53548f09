/* Each part is a record of the kernel's. The kernel frames its records soundly, so this does too.
 * It cannot vouch for registers and stacks, nor for an order from which records were lost. */
#include "fuzz.h"
#include "record/clock.h"
#include "record/kernel/kernel_records.h"

enum {
    CPUS = 2,
    BODY_WORDS = 128,
    STAMP_WORDS = 5, /* with which a sample begins */
};

typedef struct {
    uint8_t type, cpu;
    uint16_t misc;
    uint8_t pid, tid;
    uint16_t gap_us;
} Said;

typedef struct {
    struct perf_event_header header;
    union {
        uint64_t words[STAMP_WORDS + BODY_WORDS + 1];
        int32_t ids[4];
        struct {
            uint64_t ids, address, size, offset;
            uint8_t build_id_size;
        } mapping;
    };
} Record;

static void bring_within_reason(Record *record, bool has_chains)
{
    uint32_t type = record->header.type;
    size_t ids = type == PERF_RECORD_FORK                                ? 4
                 : type == PERF_RECORD_COMM || type == PERF_RECORD_MMAP2 ? 2
                                                                         : 0;
    for (size_t i = 0; i < ids; i++)
        record->ids[i] = fuzz_task_id(record->ids[i]);
    if (type == PERF_RECORD_LOST)
        record->words[1] &= UINT32_MAX;
    if (type == PERF_RECORD_MMAP2) {
        record->mapping.address %= 1ULL << ARCH_ADDRESS_BITS;
        record->mapping.size = record->mapping.size % UINT32_MAX + 1;
        record->mapping.build_id_size = MIN(record->mapping.build_id_size, 20);
    }
    /* The kernel's own frames would have its symbols read, for each input. */
    if (has_chains)
        record->header.misc &= ~PERF_RECORD_MISC_CPUMODE_MASK;
}

static void take(KernelRecords *records, Cursor part, int64_t *time_ns)
{
    Said said;
    cursor_copy(&part, &said, sizeof said);
    size_t skipped = said.type == PERF_RECORD_SAMPLE ? STAMP_WORDS : 0;
    size_t size = MIN(part.rest.size, BODY_WORDS * sizeof(uint64_t));
    Record record = {{said.type, said.misc, sizeof record.header + 8 * skipped + size}};
    cursor_copy(&part, record.words + skipped, size);
    bring_within_reason(&record, event_set_has_call_chains(records->events));
    *time_ns = MIN(*time_ns + (int64_t)said.gap_us * 1000, clock_now_ns());
    PerfStamp stamp = {fuzz_task_id(said.pid), fuzz_task_id(said.tid), (uint64_t)*time_ns, 1};
    kernel_records_take(records, &(PerfRecord){&record.header, stamp, 1, said.cpu % CPUS});
}

/* A first part that is not empty asks for chains of frame pointers. */
bool fuzz_perf_ring(Span input)
{
    FuzzRecorder recorder;
    fuzz_recorder_init(&recorder, input, (Analyses){.threading = true}, true);
    Cursor parts = {input};
    EventSet *events = event_set_new(NULL, NS_PER_MS, BODY_WORDS * 8, false);
    if (fuzz_next_part(&parts).size > 0)
        event_set_add_user_chains(events);
    KernelRecords *records = kernel_records_new(&recorder.tasks, events, CPUS, NS_PER_MS);
    int64_t time_ns = recorder.profile.start_ns;
    while (parts.rest.size > 0)
        take(records, (Cursor){fuzz_next_part(&parts)}, &time_ns);
    kernel_frames_settle(&records->kernel, time_ns, true);
    tasks_settle(&recorder.tasks, time_ns, true);
    bool has_stacks = recorder.profile.batch->stacks->len > 2;
    fuzz_recorder_store(&recorder);
    kernel_records_free(records);
    event_set_free(events);
    fuzz_recorder_deinit(&recorder);
    return has_stacks;
}
