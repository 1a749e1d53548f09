#include "record/kernel/fault_probe.h"

#include "record/account/io_ledger.h"
#include "record/agent/agent_file.h"
#include "record/kernel/kernel_records.h"

enum {
    STACK_BYTES = 16 << 10,
};

/* The kernel reports a fault once it is over, so the thread's last block was the wait for it. */
static void take(Probe *self, KernelRecords *records, Thread *thread, const PerfRecord *record,
                 Cursor body)
{
    (void)self;
    /* The address comes before the stream id, and so takes its place in the stamp. */
    uint64_t address = record->stamp.stream_id;
    cursor_take(&body, sizeof address);
    const char *path = address_space_data_file(thread->process->space, address);
    if (path && g_str_has_prefix(basename(path), AGENT_FILE_PREFIX))
        return;
    uint32_t stack_id = kernel_records_stack(records, thread, body);
    io_ledger_add_fault(records->tasks->io, thread, stack_id, path, (int64_t)record->stamp.time_ns,
                        thread->life.last_block_ns);
    thread->life.last_block_ns = 0;
}

Probe *fault_probe_new(void)
{
    Probe *probe = g_new(Probe, 1);
    *probe = (Probe){perf_event_describe(PERF_COUNT_SW_PAGE_FAULTS_MAJ), NULL, take,
                     (void (*)(Probe *))g_free};
    probe->description.sample_period = 1;
    probe->description.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_STACK_USER;
    probe->description.sample_stack_user = STACK_BYTES;
    probe->description.mmap_data = 1;
    return probe;
}
