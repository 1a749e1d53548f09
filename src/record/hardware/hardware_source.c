#include "record/hardware/hardware_source.h"

#include "record/clock.h"
#include "record/hardware/counter_set.h"
#include "record/hardware/event_sampler.h"
#include "record/hardware/rivals.h"
#include "record/hardware/trial.h"

/* Events come as often as the program likes. */
#define PATIENCE_NS (2 * NS_PER_MS)

enum {
    /* A reading visits every thread's copy of every event, while the rings go undrained. */
    TIME_BETWEEN_READINGS = 100,
};

struct HardwareSource {
    Profile *profile;
    Pmus *pmus;
    EventList *events;
    CounterSet *counters;
    EventSamplers *samplers; /* NULL if nothing can be counted */
    bool is_delayed;         /* what is counted now will not be kept */
    int64_t next_reading_ns;
};
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HardwareSource, hardware_source_free)

static void follow(void *context, const PerfTarget *target)
{
    HardwareSource *source = context;
    counter_set_follow(source->counters, target);
}

static void warn_of_nothing(const HardwareSource *source, bool were_named)
{
    g_autoptr(GString) problems = g_string_new(NULL);
    for (guint i = 0; i < source->counters->counters->len; i++) {
        const Counter *counter = source->counters->counters->pdata[i];
        if (!strstr(problems->str, counter->problem))
            g_string_append_printf(problems, "%s%s", i > 0 ? "; and " : "", counter->problem);
    }
    profile_warn(source->profile, "no-events", "No %s was recorded: %s.",
                 were_named ? "event" : "hardware event", problems->str);
}

static void warn_of_skid(const HardwareSource *source)
{
    g_autoptr(GString) names = g_string_new(NULL);
    const char *last = "";
    for (guint i = 0; i < source->counters->counters->len; i++) {
        const Counter *counter = source->counters->counters->pdata[i];
        int wanted = MIN(counter->event.modifiers.precision, PMU_NO_SKID);
        if (!counter_is_sampled(counter) || counter_is_software(counter) ||
            (int)counter->description.precise_ip >= wanted ||
            g_str_equal(counter->event.name, last))
            continue;
        last = counter->event.name;
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", last);
    }
    if (names->len > 0)
        profile_warn(source->profile, "events-skid",
                     "This processor cannot sample %s as precisely as was asked, so a sample may "
                     "land some instructions after its cause.",
                     names->str);
}

/* The first trial tells which events there are to share the samples among. */
static void prepare_sampling(HardwareSource *source, KernelSource *kernel, int64_t period_ns)
{
    CounterSet *set = source->counters;
    trial_settle(set->counters, source->pmus);
    if (!counter_set_counts_anything(set))
        return;
    rivals_settle(set->counters, event_set_probes(kernel_source_events(kernel)), source->profile);
    source->samplers = event_samplers_new(kernel, set->counters, period_ns);
    trial_settle(set->counters, source->pmus);
    set->opened = event_samplers_connect;
    set->context = source->samplers;
    event_set_tell(kernel_source_events(kernel), follow, source);
    warn_of_skid(source);
}

HardwareSource *hardware_source_new(Tasks *tasks, KernelSource *kernel, const PerfAccess *access,
                                    const Analyses *analyses, int64_t period_ns, GError **error)
{
    static const PerfAccess no_rings = {.denial = "no locked memory is left for their buffers",
                                        .remedy = "ulimit -l unlimited"};
    g_autoptr(HardwareSource) source = g_new0(HardwareSource, 1);
    source->profile = tasks->profile;
    source->is_delayed = tasks->profile->run.delay_ns > 0;
    source->pmus = pmus_read();
    source->events = event_list_new(source->pmus);
    if (!event_list_choose(source->events, analyses->events, error))
        return NULL;
    source->counters =
        counter_set_new(source->events, kernel || !access->allowed ? access : &no_rings);
    prepare_sampling(source, kernel, period_ns);
    if (!source->samplers)
        warn_of_nothing(source, analyses->events != NULL);
    else if (source->events->pipeline_models->len > 0)
        source->profile->run.pipeline_models =
            g_intern_string(source->events->pipeline_models->str);
    return g_steal_pointer(&source);
}

void hardware_source_free(HardwareSource *source)
{
    g_clear_pointer(&source->samplers, event_samplers_free);
    g_clear_pointer(&source->counters, counter_set_free);
    event_list_free(source->events);
    pmus_free(source->pmus);
    g_free(source);
}

uint32_t hardware_source_counter_count(const HardwareSource *source)
{
    return source->counters->counters->len;
}

int64_t hardware_source_pace(HardwareSource *source, int64_t now_ns)
{
    if (!source->samplers)
        return INT64_MAX;
    if (source->is_delayed && now_ns >= source->profile->start_ns) {
        counter_set_restart(source->counters);
        source->is_delayed = false;
    }
    event_samplers_pace(source->samplers, now_ns);
    return PATIENCE_NS;
}

/* Whatever else is recorded may have slept throughout. */
static bool missed_its_command(const HardwareSource *source)
{
    const StoreRun *run = &source->profile->run;
    const Counter *stopwatch = source->counters->stopwatch;
    return source->samplers && !run->attached && !run->scope && run->delay_ns == 0 &&
           counter_read(stopwatch, stopwatch).count == 0;
}

void hardware_source_settle(HardwareSource *source, bool last)
{
    int64_t now_ns = clock_now_ns();
    if (now_ns < source->next_reading_ns && !last)
        return;
    if (source->is_delayed)
        counter_set_restart(source->counters);
    Batch *batch = source->profile->batch;
    counter_set_read(source->counters, batch->counters, batch->text);
    if (last && missed_its_command(source))
        counter_set_void_rows(batch->counters);
    source->next_reading_ns = now_ns + TIME_BETWEEN_READINGS * (clock_now_ns() - now_ns);
    g_autofree char *warning = counter_set_warning(source->counters);
    if (warning)
        profile_warn(source->profile, "events-missed", "%s", warning);
}
