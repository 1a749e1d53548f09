#include "record/hardware/rivals.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/hardware/counter.h"

typedef struct {
    struct perf_event_header header;
    uint64_t event_id;
} BareSample;

/* Samples a page fault with two events at once. False too if that cannot be tried. */
static bool kernel_tells_samples_apart(void)
{
    struct perf_event_attr description = perf_event_describe(PERF_COUNT_SW_PAGE_FAULTS);
    description.sample_period = 1;
    description.sample_type = PERF_SAMPLE_IDENTIFIER;
    int first = perf_event_open(&description, 0, -1), second = perf_event_open(&description, 0, -1);
    size_t page = (size_t)getpagesize();
    struct perf_event_mmap_page *ring =
        mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, first, 0);
    char *untouched = mmap(NULL, page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    bool are_apart = false;
    if (ring != MAP_FAILED && untouched != MAP_FAILED &&
        ioctl(second, PERF_EVENT_IOC_SET_OUTPUT, first) == 0 && perf_event_enable(first) &&
        perf_event_enable(second)) {
        *(volatile char *)untouched = 1;
        size_t count = __atomic_load_n(&ring->data_head, __ATOMIC_SEQ_CST) / sizeof(BareSample);
        const BareSample *samples = (const void *)((const char *)ring + page);
        are_apart = count >= 2 && samples[count - 1].event_id != samples[count - 2].event_id;
    }
    munmap(untouched, page);
    munmap(ring, 2 * page);
    close(second);
    close(first);
    return are_apart;
}

static bool are_rivals(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->type == b->type && a->config == b->config &&
           ((!a->exclude_user && !b->exclude_user) || (!a->exclude_kernel && !b->exclude_kernel));
}

/* Each clock has a timer of its own. */
static bool samples_occurrences(const Counter *counter)
{
    return !counter->problem && !counter->event.is_unsampled &&
           counter->description.type == PERF_TYPE_SOFTWARE && !event_is_clock(&counter->event);
}

static bool has_rival(const Counter *counter, const GPtrArray *counters, const GPtrArray *probes)
{
    for (guint i = 0; counters->pdata[i] != counter; i++) {
        const Counter *earlier = counters->pdata[i];
        if (samples_occurrences(earlier) &&
            are_rivals(&earlier->description, &counter->description))
            return true;
    }
    for (guint i = 0; i < probes->len; i++) {
        if (are_rivals(&((const Probe *)probes->pdata[i])->description, &counter->description))
            return true;
    }
    return false;
}

void rivals_settle(GPtrArray *counters, const GPtrArray *probes, Profile *profile)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < counters->len; i++) {
        Counter *counter = counters->pdata[i];
        if (!samples_occurrences(counter) || !has_rival(counter, counters, probes))
            continue;
        if (names->len == 0 && kernel_tells_samples_apart())
            return;
        counter->event.is_unsampled = true;
        g_string_append_printf(names, "%s%s", names->len > 0 ? ", " : "", counter->event.name);
    }
    if (names->len > 0)
        profile_warn(profile, "events-rivals",
                     "Counted but not sampled: %s. This kernel may mix up two kinds of sample of "
                     "one software event. Name each only once, and major-faults without -a io.",
                     names->str);
}
