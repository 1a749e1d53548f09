#include "record/watch/write_ledger.h"

#include "arch/arch.h"
#include "record/clock.h"
#include "record/watch/writer.h"

/* The samples of a write come from one trap, but a hypervisor may step between them. */
#define PATIENCE_FOR_TRAP_NS (100 * NS_PER_MS)

/* Writes that agree in all else, and fall in one such slice, become one sample. */
#define SLICE_NS NS_PER_MS

typedef struct Lookout Lookout;

typedef struct {
    Probe probe;
    Lookout *lookout;
    uint16_t stack_of, tally_of; /* one of them has the bit of its range */
} WriteProbe;

/* What the samples of one trap have told so far. */
typedef struct {
    uint64_t address;   /* of the samples */
    uint64_t registers; /* their hash; 0 if unknown */
    int64_t time_ns;
    uint32_t thread_id; /* 0 if it is not to be kept */
    uint32_t stack_id;  /* 0 if there are only tallies */
    CodeLocation writer;
    uint16_t stacks, tallies; /* a bit for each range */
} Write;

/* One variable. */
struct Lookout {
    WriteLedger *ledger;
    WriteCount *count;
    WriteProbe stack[WATCHPOINT_MOST_REGISTERS], tally[WATCHPOINT_MOST_REGISTERS], lone_tally;
    GHashTable *open; /* by tid, its last Write, of which more samples may come */
};

typedef struct {
    uint64_t address;
    uint64_t thread_id;
} Site;

struct WriteLedger {
    KernelSource *kernel;
    Profile *profile;
    GPtrArray *lookouts;
    GHashTable *writers; /* by the location of a stop, that of its write */
    GHashTable *stacks;  /* by Site, its last stack id */
    GHashTable *sums;    /* a set of StoreCounterSamples */
};

static guint hash_site(const void *key)
{
    const Site *site = key;
    return (guint)(site->address * 0x9e3779b1U + site->thread_id);
}

static gboolean is_same_site(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(Site)) == 0;
}

static guint hash_sum(const void *key)
{
    const StoreCounterSample *sum = key;
    return (sum->stack_id * 0x9e3779b1U + sum->thread_id) * 0x9e3779b1U +
           (guint)(sum->time_ns / SLICE_NS);
}

static gboolean is_same_sum(const void *left, const void *right)
{
    const StoreCounterSample *a = left, *b = right;
    return a->stack_id == b->stack_id && a->thread_id == b->thread_id &&
           a->counter_id == b->counter_id && a->time_ns / SLICE_NS == b->time_ns / SLICE_NS;
}

static void lookout_free(void *data)
{
    Lookout *lookout = data;
    g_hash_table_unref(lookout->open);
    g_free(lookout);
}

WriteLedger *write_ledger_new(KernelSource *kernel)
{
    WriteLedger *ledger = g_new(WriteLedger, 1);
    *ledger = (WriteLedger){
        .kernel = kernel,
        .profile = kernel_source_records(kernel)->tasks->profile,
        .lookouts = g_ptr_array_new_with_free_func(lookout_free),
        .writers = g_hash_table_new(NULL, NULL),
        .stacks = g_hash_table_new_full(hash_site, is_same_site, g_free, NULL),
        .sums = g_hash_table_new_full(hash_sum, is_same_sum, g_free, NULL),
    };
    return ledger;
}

void write_ledger_free(WriteLedger *ledger)
{
    g_ptr_array_unref(ledger->lookouts);
    g_hash_table_unref(ledger->writers);
    g_hash_table_unref(ledger->stacks);
    g_hash_table_unref(ledger->sums);
    g_free(ledger);
}

static uint32_t estimate_stack(WriteLedger *ledger, const Write *write)
{
    void *known = g_hash_table_lookup(ledger->stacks, &(Site){write->address, write->thread_id});
    if (known)
        return GPOINTER_TO_UINT(known);
    CodeLocation frames[] = {write->writer, location_make(MODULE_TRUNCATED, 0)};
    return profile_stack_under(ledger->profile, 0, frames, G_N_ELEMENTS(frames));
}

static void book(Lookout *lookout, const Write *write)
{
    WriteLedger *ledger = lookout->ledger;
    lookout->count->repeats += __builtin_popcount(write->stacks | write->tallies) - 1;
    if (write->thread_id == 0) {
        lookout->count->left_out++;
        return;
    }
    lookout->count->kept++;
    lookout->count->estimated += !write->stack_id;
    StoreCounterSample sample = {
        .time_ns = profile_time(ledger->profile, write->time_ns),
        .count = 1,
        .counter_id = lookout->count->counter_id,
        .thread_id = write->thread_id,
        .stack_id = write->stack_id ?: estimate_stack(ledger, write),
    };
    StoreCounterSample *sum = g_hash_table_lookup(ledger->sums, &sample);
    if (sum)
        sum->count++;
    else
        g_hash_table_add(ledger->sums, g_memdup2(&sample, sizeof sample));
}

/* With the same registers, an instruction writes to the same place. So if it has been to another
 * range, that was in the same write. */
static bool is_same_trap(const Write *a, const Write *b)
{
    return a->address == b->address && !(a->stacks & b->stacks) && !(a->tallies & b->tallies) &&
           (a->registers == b->registers || !a->registers || !b->registers);
}

static void gather(Lookout *lookout, pid_t tid, const Write *write)
{
    Write *last = g_hash_table_lookup(lookout->open, GINT_TO_POINTER(tid));
    if (!last) {
        g_hash_table_insert(lookout->open, GINT_TO_POINTER(tid), g_memdup2(write, sizeof *write));
    } else if (is_same_trap(last, write)) {
        last->stacks |= write->stacks;
        last->tallies |= write->tallies;
        last->stack_id = last->stack_id ?: write->stack_id;
    } else {
        book(lookout, last);
        *last = *write;
    }
}

static uint64_t hash_registers(const Probe *probe, Cursor body)
{
    Registers registers;
    uint64_t hash = 0;
    if (!(probe->description.sample_type & PERF_SAMPLE_REGS_USER))
        return 0;
    kernel_records_registers(&body, &registers);
    for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
        hash = (hash + registers.value[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return hash;
}

/* With -a calls, the instruction may have been moved into a stub. */
static CodeLocation locate(const Process *process, uint64_t address)
{
    UnwindModule module = {0};
    Detour detour;
    if (address_space_find(process->space, address, &module) && module.id == 0 &&
        address_space_find_detour(process->space, &module, address, &detour)) {
        address = detour.address;
        address_space_find(process->space, address, &module);
    }
    return location_make(module.id, address - (module.id ? module.bias : 0));
}

static CodeLocation find_writer(WriteLedger *ledger, CodeLocation stop)
{
    void *writer = g_hash_table_lookup(ledger->writers, GSIZE_TO_POINTER(stop));
    if (!writer) {
        writer = GSIZE_TO_POINTER(writer_before(ledger->profile->modules, stop));
        g_hash_table_insert(ledger->writers, GSIZE_TO_POINTER(stop), writer);
    }
    return GPOINTER_TO_SIZE(writer);
}

static uint32_t read_stack(WriteLedger *ledger, Thread *thread, const PerfRecord *record,
                           Cursor body, const Write *write)
{
    KernelRecords *records = kernel_source_records(ledger->kernel);
    Sample sample = {0};
    kernel_records_read_kernel_frames(records, record, false, &body, &sample);
    kernel_records_read_user_frames(records, thread, record, body, &sample);
    if (!sample.in_kernel) {
        records->frames[0] = write->writer;
        jit_process_locate(thread->process->jit, records->frames, 1, write->time_ns);
        sample.unwound.count = MAX(sample.unwound.count, 1);
    }
    uint32_t stack_id = profile_sample_stack(ledger->profile, &sample);
    Site site = {write->address, write->thread_id};
    if (g_hash_table_lookup(ledger->stacks, &site) != GUINT_TO_POINTER(stack_id))
        g_hash_table_insert(ledger->stacks, g_memdup2(&site, sizeof site),
                            GUINT_TO_POINTER(stack_id));
    return stack_id;
}

/* With no thread, the write is not kept. */
static void take(Probe *probe, KernelRecords *records, Thread *thread, const PerfRecord *record,
                 Cursor body)
{
    const WriteProbe *source = (const WriteProbe *)probe;
    Lookout *lookout = source->lookout;
    Write write = {
        .address = perf_sample_address(record),
        .registers = hash_registers(probe, body),
        .time_ns = (int64_t)record->stamp.time_ns,
        .writer = location_make(MODULE_KERNEL, KERNEL_ENTRY),
        .stacks = source->stack_of,
        .tallies = source->tally_of,
    };
    if (thread && tasks_cover(records->tasks, thread, write.time_ns)) {
        tasks_place(records->tasks, thread, write.time_ns);
        write.thread_id = thread->row.id;
        if ((record->header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER) {
            thread->trapped_at = locate(thread->process, write.address);
            thread->trapped_ns = write.time_ns;
            write.writer = find_writer(lookout->ledger, thread->trapped_at);
            jit_process_locate(thread->process->jit, &thread->trapped_at, 1, write.time_ns);
        }
        if (write.stacks)
            write.stack_id = read_stack(lookout->ledger, thread, record, body, &write);
    }
    gather(lookout, record->stamp.tid, &write);
}

WriteProbes write_ledger_probes(WriteLedger *ledger, WriteCount *count, uint32_t stack_bytes,
                                bool with_kernel)
{
    EventSet *events = kernel_source_events(ledger->kernel);
    Probe lone = {watchpoint_describe(with_kernel), .take = take}, tally = lone, stack = lone;
    tally.description.sample_type = PERF_SAMPLE_REGS_USER;
    tally.description.sample_regs_user = ARCH_PERF_REGISTERS;
    stack.description.sample_type = PERF_SAMPLE_STACK_USER;
    stack.description.sample_stack_user = stack_bytes;
    event_set_prepare_probe(events, &lone);
    event_set_prepare_probe(events, &tally);
    event_set_prepare_probe(events, &stack);

    Lookout *lookout = g_new(Lookout, 1);
    *lookout = (Lookout){ledger, count, .lone_tally = {lone, lookout, .tally_of = 1},
                         .open = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_ptr_array_add(ledger->lookouts, lookout);
    WriteProbes probes = {.lone_tally = &lookout->lone_tally.probe};
    for (unsigned i = 0; i < WATCHPOINT_MOST_REGISTERS; i++) {
        lookout->stack[i] = (WriteProbe){stack, lookout, .stack_of = (uint16_t)(1U << i)};
        lookout->tally[i] = (WriteProbe){tally, lookout, .tally_of = (uint16_t)(1U << i)};
        probes.stack[i] = &lookout->stack[i].probe;
        probes.tally[i] = &lookout->tally[i].probe;
    }
    return probes;
}

void write_ledger_flush(WriteLedger *ledger, int64_t now_ns)
{
    GHashTableIter each;
    for (guint i = 0; i < ledger->lookouts->len; i++) {
        Lookout *lookout = ledger->lookouts->pdata[i];
        g_hash_table_iter_init(&each, lookout->open);
        for (Write *write = NULL; g_hash_table_iter_next(&each, NULL, (void **)&write);) {
            if (now_ns - write->time_ns < PATIENCE_FOR_TRAP_NS)
                continue;
            book(lookout, write);
            g_hash_table_iter_remove(&each);
        }
    }
    g_hash_table_iter_init(&each, ledger->sums);
    for (void *sum = NULL; g_hash_table_iter_next(&each, &sum, NULL);)
        g_array_append_vals(ledger->profile->batch->counter_samples, sum, 1);
    g_hash_table_remove_all(ledger->sums);
}

static void take_late(void *context, const PerfRecord *record)
{
    KernelRecords *records = context;
    Probe *probe = event_set_probe(records->events, record->event_id);
    if (record->header->type == PERF_RECORD_SAMPLE && probe && probe->take == take)
        take(probe, records, NULL, record, perf_sample_body(record));
}

void write_ledger_finish(WriteLedger *ledger)
{
    PerfRings *rings = kernel_source_rings(ledger->kernel);
    perf_rings_collect(rings, clock_now_ns());
    perf_rings_deliver(rings, INT64_MAX, take_late, kernel_source_records(ledger->kernel));
    write_ledger_flush(ledger, INT64_MAX);
}
