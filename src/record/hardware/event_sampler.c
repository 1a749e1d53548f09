/* An event whose brisk rate is known is sampled at a fixed period. Any other is left to the
 * kernel's frequency mode, which starts each thread and CPU with a burst of samples.
 *
 * Software events come in bursts, too short for any period to adapt to. So each is opened twice:
 * a coarse event at a fixed period, and a fine one that samples every occurrence into spare rings.
 * The fine one's samples count until they come too fast; then it is paused, and the coarse one's
 * count until things have calmed down. */
#include "record/hardware/event_sampler.h"

#include <unistd.h>

#include "arch/arch.h"
#include "record/clock.h"

#define CALM_NS (20 * NS_PER_MS)
#define PAUSED INT64_MAX

enum {
    SAMPLES_PER_PERIOD = 2,
    USUAL_COUNTERS = 6, /* more events take turns, and no samples while they wait */
    /* A sample takes up the room for its stack whether it fills it or not. */
    STACK_BYTES = 32 << 10,
    SOFTWARE_STACK_BYTES = 16 << 10,
    LEAST_STACK_BYTES = 2 << 10,
    FINE_SAMPLES_IN_RING = 512,
    FINE_SAMPLES_IN_MARGIN = 8,
    /* What the fine event may take at once; it earns more at its sampler's rate. */
    FINE_ALLOWANCE = 4096,
    FINE_LEAST_ALLOWANCE = 128,
};

typedef struct EventSampler EventSampler;

typedef struct {
    Probe probe;
    EventSampler *sampler;
} SamplerProbe;

/* The fine samples on a CPU since its last coarse one, which stands for them too. That matters only
 * at the first pause: later, each gain at a pause makes up for a loss at the end of one. */
typedef struct {
    pid_t tid;
    int64_t count;
} Overlap;

struct EventSampler {
    EventSamplers *all;
    const Counter *counter;
    SamplerProbe coarse, fine;
    GArray *fine_events;  /* descriptors; NULL if there is no fine event */
    int64_t fine_from_ns; /* or PAUSED */
    int64_t busy_ns;      /* when it was paused, or a sample last came since */
    double allowance;
    Overlap *overlaps; /* by CPU; NULL once it has been resumed */
};

/* Of a spare ring. Room comes back only after a drain, so it may hold these two together. */
typedef struct {
    size_t in_this_drain, in_last_drain;
} RingUse;

struct EventSamplers {
    KernelSource *kernel;
    Profile *profile;
    int cpus;
    double rate; /* of each one's samples, in a second */
    EventSampler *by_id;
    guint ids;
    PerfRings *spare; /* or NULL */
    RingUse *spare_use;
    int64_t paced_ns;
};

static void keep(const SamplerProbe *source, KernelRecords *records, Thread *thread,
                 const PerfRecord *record, Cursor body, int64_t count)
{
    Profile *profile = source->sampler->all->profile;
    int64_t time_ns = (int64_t)record->stamp.time_ns;
    if (count <= 0 || source->sampler->counter->problem ||
        !tasks_cover(records->tasks, thread, time_ns))
        return;
    tasks_place(records->tasks, thread, time_ns);
    StoreCounterSample sample = {
        .time_ns = profile_time(profile, time_ns),
        .count = count,
        .counter_id = source->sampler->counter->id,
        .thread_id = thread->row.id,
        .stack_id = kernel_records_whole_stack(records, thread, &source->probe, record, body),
    };
    g_array_append_val(profile->batch->counter_samples, sample);
}

static bool is_fine(const EventSampler *sampler, const PerfRecord *record)
{
    return (int64_t)record->stamp.time_ns >= sampler->fine_from_ns;
}

static void take_coarse(EventSampler *sampler, KernelRecords *records, Thread *thread,
                        const PerfRecord *record, Cursor body)
{
    const struct perf_event_attr *description = &sampler->coarse.probe.description;
    int64_t count =
        (int64_t)(description->freq ? cursor_unsigned(&body, 8) : description->sample_period);
    if (sampler->overlaps) {
        Overlap *overlap = &sampler->overlaps[record->cpu];
        count -= overlap->tid == record->stamp.tid ? overlap->count : 0;
        *overlap = (Overlap){0};
    }
    if (is_fine(sampler, record))
        return;
    sampler->busy_ns = MAX(sampler->busy_ns, (int64_t)record->stamp.time_ns);
    keep(&sampler->coarse, records, thread, record, body, count);
}

static void switch_fine(const EventSampler *sampler, bool (*change)(int fd))
{
    for (guint i = 0; i < sampler->fine_events->len; i++)
        change(g_array_index(sampler->fine_events, int, i));
}

static void take_fine(EventSampler *sampler, KernelRecords *records, Thread *thread,
                      const PerfRecord *record, Cursor body)
{
    RingUse *use = &sampler->all->spare_use[record->cpu];
    use->in_this_drain += record->header->size;
    if (!is_fine(sampler, record))
        return;
    if (sampler->overlaps) {
        Overlap *overlap = &sampler->overlaps[record->cpu];
        pid_t tid = record->stamp.tid;
        *overlap = (Overlap){tid, overlap->tid == tid ? overlap->count + 1 : 1};
    }
    keep(&sampler->fine, records, thread, record, body, 1);

    size_t margin = FINE_SAMPLES_IN_MARGIN * (size_t)record->header->size;
    bool may_overflow =
        use->in_this_drain + use->in_last_drain + margin > perf_rings_size(sampler->all->spare);
    if (--sampler->allowance > 0 && !may_overflow)
        return;
    sampler->fine_from_ns = PAUSED;
    switch_fine(sampler, perf_event_disable);
    sampler->busy_ns = clock_now_ns();
}

/* Only the ring tells the two apart: either may come with the other's id, as rivals.h says. */
static void take(Probe *probe, KernelRecords *records, Thread *thread, const PerfRecord *record,
                 Cursor body)
{
    EventSampler *sampler = ((const SamplerProbe *)probe)->sampler;
    (record->is_spare ? take_fine : take_coarse)(sampler, records, thread, record, body);
}

static void note_throttling(Probe *probe)
{
    profile_warn(((SamplerProbe *)probe)->sampler->all->profile, "events-throttled",
                 "The kernel paused events at times, to keep below "
                 "kernel.perf_event_max_sample_rate, so their samples and counts are too low, and "
                 "their ratios unsure. Lower -F.");
}

/* A period that shares a factor with a loop's own would keep to the same few instructions. */
static uint64_t prime_from(uint64_t number)
{
    for (uint64_t factor = 2; factor * factor <= number; factor++) {
        if (number % factor == 0) {
            number++;
            factor = 1;
        }
    }
    return MAX(number, 1);
}

static bool comes_in_bursts(const Counter *counter)
{
    return counter_is_software(counter) && !event_is_clock(&counter->event) &&
           counter->event.brisk_rate > 0;
}

static void describe_coarse(EventSampler *sampler, Counter *counter)
{
    const PmuEvent *event = &counter->event;
    struct perf_event_attr description = counter->description;
    description.sample_type = PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER;
    description.sample_stack_user = comes_in_bursts(counter) ? SOFTWARE_STACK_BYTES : STACK_BYTES;
    description.precise_ip = pmu_precision(event->pmu, &event->code, event->modifiers.precision);
    /* With a fixed period, PERF_SAMPLE_PERIOD would make a software event sample every time. */
    if (event->brisk_rate > 0) {
        description.sample_period =
            prime_from((uint64_t)((double)event->brisk_rate / sampler->all->rate));
    } else {
        description.freq = 1;
        description.sample_freq = (uint64_t)MAX(sampler->all->rate, 1);
        description.sample_type |= PERF_SAMPLE_PERIOD;
    }
    /* Only with this do older kernels give the registers of the event, not of the interrupt. */
    if (description.precise_ip > 0) {
        description.sample_type |= PERF_SAMPLE_REGS_INTR;
        description.sample_regs_intr = ARCH_PERF_REGISTERS;
    }
    sampler->coarse =
        (SamplerProbe){{description, .take = take, .throttled = note_throttling}, sampler};
    event_set_prepare_probe(kernel_source_events(sampler->all->kernel), &sampler->coarse.probe);
    counter->description = sampler->coarse.probe.description;
}

static void describe_fine(EventSampler *sampler)
{
    size_t room = perf_rings_size(sampler->all->spare) / FINE_SAMPLES_IN_RING;
    struct perf_event_attr description = sampler->coarse.probe.description;
    description.sample_period = 1;
    description.sample_stack_user =
        (uint32_t)MIN(MAX(room, LEAST_STACK_BYTES), description.sample_stack_user);
    sampler->fine = (SamplerProbe){{description, .take = take}, sampler};
    sampler->fine_events = g_array_new(false, false, sizeof(int));
    sampler->fine_from_ns = 0;
    sampler->allowance = FINE_ALLOWANCE;
    sampler->overlaps = g_new0(Overlap, sampler->all->cpus);
}

static void add_fine_events(EventSamplers *all)
{
    for (guint id = 1; id < all->ids; id++) {
        EventSampler *sampler = &all->by_id[id];
        if (!sampler->counter || !comes_in_bursts(sampler->counter))
            continue;
        all->spare = perf_rings_add_spare(kernel_source_rings(all->kernel), 1);
        if (all->spare)
            describe_fine(sampler);
        else
            profile_warn(all->profile, "events-coarse",
                         "For lack of locked memory, rare software events may have no samples; "
                         "their counts are right. Raise `ulimit -l`.");
    }
}

static bool can_sample(const Counter *counter)
{
    return !counter->problem && !counter->event.is_unsampled && !counter->event.pmu->is_shared;
}

/* At once, on the CPU that has the most. Events that the machine lacks take no share. */
static int count_sampled(const GPtrArray *counters, int cpus)
{
    int most = 0;
    for (int cpu = 0; cpu < cpus; cpu++) {
        int software = 0, hardware = 0;
        for (guint i = 0; i < counters->len; i++) {
            const Counter *counter = counters->pdata[i];
            if (can_sample(counter) && counter_runs_on(counter, cpu))
                ++*(counter_is_software(counter) ? &software : &hardware);
        }
        most = MAX(most, software + MIN(hardware, USUAL_COUNTERS));
    }
    return most;
}

EventSamplers *event_samplers_new(KernelSource *kernel, GPtrArray *counters, int64_t period_ns)
{
    int cpus = perf_rings_cpus(kernel_source_rings(kernel));
    int sharing = MAX(count_sampled(counters, cpus), SAMPLES_PER_PERIOD);
    EventSamplers *all = g_new(EventSamplers, 1);
    *all = (EventSamplers){
        .kernel = kernel,
        .profile = kernel_source_records(kernel)->tasks->profile,
        .cpus = cpus,
        .rate = (double)NS_PER_SECOND / (double)period_ns * SAMPLES_PER_PERIOD / sharing,
        .by_id = g_new0(EventSampler, counters->len + 1),
        .ids = counters->len + 1,
        .spare_use = g_new0(RingUse, cpus),
    };
    for (guint i = 0; i < counters->len; i++) {
        Counter *counter = counters->pdata[i];
        if (!can_sample(counter))
            continue;
        all->by_id[counter->id] = (EventSampler){all, counter, .fine_from_ns = PAUSED};
        describe_coarse(&all->by_id[counter->id], counter);
    }
    add_fine_events(all);
    return all;
}

void event_samplers_free(EventSamplers *samplers)
{
    for (guint id = 1; id < samplers->ids; id++) {
        EventSampler *sampler = &samplers->by_id[id];
        for (guint i = 0; sampler->fine_events && i < sampler->fine_events->len; i++)
            close(g_array_index(sampler->fine_events, int, i));
        g_clear_pointer(&sampler->fine_events, g_array_unref);
        g_free(sampler->overlaps);
    }
    g_free(samplers->by_id);
    g_free(samplers->spare_use);
    g_free(samplers);
}

static bool connect_fine(EventSampler *sampler, const PerfTarget *target, int cpu)
{
    int fd = perf_event_open_for(&sampler->fine.probe.description, target, cpu, -1);
    if (fd < 0)
        return errno == ESRCH;
    g_array_append_val(sampler->fine_events, fd);
    return perf_rings_connect(sampler->all->spare, fd, cpu) &&
           event_set_claim(kernel_source_events(sampler->all->kernel), &sampler->fine.probe, fd) &&
           (target->from_exec || sampler->fine_from_ns == PAUSED || perf_event_enable(fd));
}

bool event_samplers_connect(void *samplers, const Counter *counter, const PerfTarget *target,
                            const OpenEvent *event)
{
    EventSamplers *all = samplers;
    EventSampler *sampler = &all->by_id[counter->id];
    if (!counter_is_sampled(counter))
        return true;
    return perf_rings_connect(kernel_source_rings(all->kernel), event->fd, event->cpu) &&
           event_set_claim(kernel_source_events(all->kernel), &sampler->coarse.probe, event->fd) &&
           (!sampler->fine_events || connect_fine(sampler, target, event->cpu));
}

void event_samplers_pace(EventSamplers *samplers, int64_t now_ns)
{
    double earned = samplers->rate * (double)(now_ns - samplers->paced_ns) / NS_PER_SECOND;
    samplers->paced_ns = now_ns;
    for (int cpu = 0; cpu < samplers->cpus; cpu++)
        samplers->spare_use[cpu] =
            (RingUse){.in_last_drain = samplers->spare_use[cpu].in_this_drain};
    for (guint id = 1; id < samplers->ids; id++) {
        EventSampler *sampler = &samplers->by_id[id];
        sampler->allowance = MIN(sampler->allowance + earned, FINE_ALLOWANCE);
        if (sampler->fine_events && sampler->fine_from_ns == PAUSED &&
            now_ns - sampler->busy_ns > CALM_NS && sampler->allowance > FINE_LEAST_ALLOWANCE) {
            switch_fine(sampler, perf_event_enable);
            sampler->fine_from_ns = clock_now_ns();
            g_clear_pointer(&sampler->overlaps, g_free);
        }
    }
}
