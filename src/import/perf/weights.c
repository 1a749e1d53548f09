#include "import/perf/weights.h"

#include <math.h>

#include "record/clock.h"
#include "record/hash.h"
#include "store/format.h"

#define GREATEST_SUM (STORE_LARGEST_AMOUNT >> 1)

enum {
    INTERVALS_TO_STUDY = 2000,
    HYBRID_PMU_SHIFT = 32,
};

/* In the order of merit as a source of time. */
typedef enum {
    KIND_SILENT, /* it only carries mappings and names */
    KIND_LEFT_OUT,
    KIND_TRACEPOINT,
    KIND_OTHER,
    KIND_CYCLES,
    KIND_CLOCK,
} Kind;

typedef struct {
    const FileEvent *event;
    const char *name;
    Kind kind;
    bool gives_time;
    uint32_t counter_id; /* or 0 */
    int64_t sum;
} Source;

typedef struct {
    double ns_per_event;
    double events;
} Interval;

struct Weights {
    const PerfHeader *header;
    Source *sources; /* by event */
    guint count;
    const Source *time;
    GArray *intervals;
    GHashTable *sampled_ns; /* by tid: the time of the last sample that was studied */
    double ns_per_event;    /* 0 until it is settled */
    int64_t cpu_ns;
    GHashTable *readings; /* the last, by id and thread */
    GArray *counts;
};

static const char *standard_name(const struct perf_event_attr *attr)
{
    static const char *const hardware[] = {"cycles",
                                           "instructions",
                                           "cache-references",
                                           "cache-misses",
                                           "branches",
                                           "branch-misses",
                                           "bus-cycles",
                                           "stalled-cycles-frontend",
                                           "stalled-cycles-backend",
                                           "ref-cycles"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};
    uint32_t number = (uint32_t)attr->config;
    if (attr->type == PERF_TYPE_HARDWARE && number < G_N_ELEMENTS(hardware))
        return hardware[number];
    return attr->type == PERF_TYPE_SOFTWARE && number < G_N_ELEMENTS(software) ? software[number]
                                                                               : NULL;
}

/* Without its PMU and modifiers, so that the parts of one event add up: "cpu_atom/cycles/P". */
static const char *name_event(const FileEvent *event)
{
    const struct perf_event_attr *attr = &event->attr;
    if (standard_name(attr))
        return standard_name(attr);
    g_autofree char *name =
        event->name && *event->name
            ? g_strdup(event->name)
            : g_strdup_printf("event-%u-%llx", attr->type, (unsigned long long)attr->config);
    char *colon = strrchr(name, ':');
    if (colon && colon > name && attr->type != PERF_TYPE_TRACEPOINT &&
        !colon[1 + strspn(colon + 1, "ukhIGHpPSDWe")])
        *colon = '\0';
    g_auto(GStrv) parts = g_strsplit(name, "/", 3);
    bool has_pmu = g_strv_length(parts) == 3 && *parts[1] && !strchr(parts[1], '=');
    return g_intern_string(has_pmu ? parts[1] : name);
}

static Kind kind_of(const struct perf_event_attr *attr, const char *name)
{
    bool is_software = attr->type == PERF_TYPE_SOFTWARE;
    if (is_software && attr->config == PERF_COUNT_SW_DUMMY)
        return KIND_SILENT;
    if ((is_software && attr->config == PERF_COUNT_SW_BPF_OUTPUT) ||
        !(attr->sample_type & PERF_SAMPLE_TID) || !(attr->sample_type & PERF_SAMPLE_IP))
        return KIND_LEFT_OUT;
    if (is_software && attr->config <= PERF_COUNT_SW_TASK_CLOCK)
        return KIND_CLOCK;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return KIND_TRACEPOINT;
    return g_str_equal(name, "cycles") || g_str_equal(name, "cpu-cycles") ? KIND_CYCLES
                                                                          : KIND_OTHER;
}

/* Whether both may count one and the same occurrence. */
static bool overlap(const struct perf_event_attr *a, const struct perf_event_attr *b)
{
    return a->type == b->type && a->config >> HYBRID_PMU_SHIFT == b->config >> HYBRID_PMU_SHIFT &&
           ((!a->exclude_user && !b->exclude_user) || (!a->exclude_kernel && !b->exclude_kernel));
}

static bool is_repeated(const Weights *weights, const Source *source)
{
    for (const Source *other = weights->sources; other < source; other++)
        if (other->kind > KIND_LEFT_OUT && g_str_equal(other->name, source->name) &&
            overlap(&other->event->attr, &source->event->attr))
            return true;
    return false;
}

Weights *weights_new(const PerfHeader *header)
{
    Weights *weights = g_new(Weights, 1);
    *weights = (Weights){
        .header = header,
        .sources = g_new0(Source, header->events->len),
        .count = header->events->len,
        .intervals = g_array_new(false, false, sizeof(Interval)),
        .sampled_ns = g_hash_table_new(NULL, NULL),
        .readings = g_hash_table_new(hash_word_key, NULL),
        .counts = g_array_new(false, false, sizeof(StoreCounterSample)),
    };
    uint32_t counters = 0;
    for (guint i = 0; i < weights->count; i++) {
        Source *source = &weights->sources[i];
        source->event = header->events->pdata[i];
        source->name = name_event(source->event);
        source->kind = kind_of(&source->event->attr, source->name);
        if (source->kind > KIND_LEFT_OUT && is_repeated(weights, source))
            source->kind = KIND_LEFT_OUT;
        if (source->kind > KIND_LEFT_OUT && source->kind != KIND_CLOCK)
            source->counter_id = ++counters;
        if (source->kind > (weights->time ? weights->time->kind : KIND_TRACEPOINT))
            weights->time = source;
    }
    for (Source *source = weights->sources;
         weights->time && source < weights->sources + weights->count; source++)
        source->gives_time =
            source->kind == weights->time->kind && g_str_equal(source->name, weights->time->name);
    weights->ns_per_event = !weights->time || weights->time->kind == KIND_CLOCK;
    return weights;
}

void weights_free(Weights *weights)
{
    g_free(weights->sources);
    g_array_unref(weights->intervals);
    g_hash_table_unref(weights->sampled_ns);
    g_hash_table_unref(weights->readings);
    g_array_unref(weights->counts);
    g_free(weights);
}

const FileEvent *weights_time_event(const Weights *weights)
{
    return weights->time ? weights->time->event : NULL;
}

static Source *source_of(const Weights *weights, const FileEvent *event)
{
    return event && event->index < weights->count ? &weights->sources[event->index] : NULL;
}

static uint64_t period_of(const Source *source, const PerfFields *sample)
{
    const struct perf_event_attr *attr = &source->event->attr;
    if (attr->sample_type & PERF_SAMPLE_PERIOD)
        return sample->period;
    if (!attr->freq)
        return attr->sample_period;
    return source->kind == KIND_CLOCK ? NS_PER_SECOND / MAX(attr->sample_freq, 1) : 1;
}

typedef bool TakeCount(Weights *weights, Source *source, uint64_t count, const PerfFields *sample);

/* A sample that reads its group counts what each member has advanced by since the last. A counter
 * that is inherited has a value for each thread. */
static bool for_each_count(Weights *weights, const PerfFields *sample, TakeCount *take)
{
    Source *own = source_of(weights, sample->event);
    const struct perf_event_attr *attr = &sample->event->attr;
    if (!own || sample->readings.size == 0 || !(attr->read_format & PERF_FORMAT_ID))
        return !own || take(weights, own, period_of(own, sample), sample);
    PerfReading reading;
    for (Cursor list = {sample->readings}; perf_readings_next(sample->event, &list, &reading);) {
        void *key =
            GSIZE_TO_POINTER(reading.id ^ (attr->inherit ? (uint64_t)sample->tid << 40 : 0));
        uint64_t last = GPOINTER_TO_SIZE(g_hash_table_lookup(weights->readings, key));
        g_hash_table_insert(weights->readings, key, GSIZE_TO_POINTER(reading.value));
        Source *member = source_of(weights, perf_header_event(weights->header, reading.id));
        if (member &&
            !take(weights, member, reading.value - (reading.value < last ? 0 : last), sample))
            return false;
    }
    return true;
}

static bool study_count(Weights *weights, Source *source, uint64_t count, const PerfFields *sample)
{
    if (!source->gives_time || count == 0 || sample->pid == 0)
        return true;
    void *tid = GINT_TO_POINTER(sample->tid);
    int64_t last_ns = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(weights->sampled_ns, tid));
    g_hash_table_insert(weights->sampled_ns, tid, GSIZE_TO_POINTER(sample->time_ns));
    Interval interval = {(double)(sample->time_ns - last_ns) / (double)count, (double)count};
    if (last_ns > 0 && sample->time_ns > last_ns)
        g_array_append_val(weights->intervals, interval);
    return true;
}

void weights_study(Weights *weights, const PerfFields *sample)
{
    if (!weights_have_learnt(weights))
        for_each_count(weights, sample, study_count);
}

bool weights_have_learnt(const Weights *weights)
{
    return weights->ns_per_event > 0 || weights->intervals->len >= INTERVALS_TO_STUDY;
}

static int quickest_first(const void *left, const void *right)
{
    const Interval *a = left, *b = right;
    return (a->ns_per_event > b->ns_per_event) - (a->ns_per_event < b->ns_per_event);
}

/* The lower quartile: a longer interval may hold time off the CPU. One rate serves all samples, so
 * that shares of time are the event's own. */
static void settle_rate(Weights *weights)
{
    g_array_sort(weights->intervals, quickest_first);
    const Interval *intervals = (const Interval *)weights->intervals->data;
    double left = 0;
    for (guint i = 0; i < weights->intervals->len; i++)
        left += intervals[i].events / 4;
    weights->ns_per_event = 1;
    for (guint i = 0; i < weights->intervals->len && left > 0; left -= intervals[i++].events)
        weights->ns_per_event = intervals[i].ns_per_event;
    g_hash_table_remove_all(weights->readings);
}

static bool add_count(Weights *weights, Source *source, uint64_t count,
                      G_GNUC_UNUSED const PerfFields *sample)
{
    if (source->kind <= KIND_LEFT_OUT || count == 0)
        return true;
    double ns = source->gives_time ? ceil((double)count * weights->ns_per_event) : 0;
    if (count > (uint64_t)(GREATEST_SUM / weights->count - source->sum) ||
        ns > (double)(GREATEST_SUM - weights->cpu_ns))
        return false;
    source->sum += (int64_t)count;
    weights->cpu_ns += (int64_t)ns;
    StoreCounterSample counted = {.count = (int64_t)count, .counter_id = source->counter_id};
    if (source->counter_id)
        g_array_append_val(weights->counts, counted);
    return true;
}

bool weights_weigh(Weights *weights, const PerfFields *sample, Weighed *out)
{
    if (weights->ns_per_event == 0)
        settle_rate(weights);
    int64_t before_ns = weights->cpu_ns;
    g_array_set_size(weights->counts, 0);
    bool is_sane = for_each_count(weights, sample, add_count);
    *out = (Weighed){weights->cpu_ns - before_ns, (const StoreCounterSample *)weights->counts->data,
                     weights->counts->len};
    return is_sane;
}

static void warn_of_estimate(const Weights *weights, Profile *profile)
{
    const char *name = weights->time->name;
    g_autofree char *rate =
        weights->intervals->len == 0 ? g_strdup("1 ns each, for lack of timestamps to go by")
        : weights->time->kind == KIND_CYCLES
            ? g_strdup_printf("the %.2f GHz that its timestamps suggest", 1 / weights->ns_per_event)
            : g_strdup_printf("%.2f ns each, as its timestamps suggest", weights->ns_per_event);
    profile_warn(
        profile, "estimated",
        "Times are estimates: perf sampled %s, taken here at %s. Shares are those of %s%s. "
        "For times, record with -e cpu-clock.",
        name, rate, name, weights->time->kind == KIND_CYCLES ? "" : ", not of time");
}

void weights_describe(const Weights *weights, Profile *profile)
{
    g_autoptr(GString) left_out = g_string_new(NULL);
    profile->run.sees_kernel = 0;
    for (const Source *source = weights->sources; source < weights->sources + weights->count;
         source++) {
        const struct perf_event_attr *attr = &source->event->attr;
        bool is_software = attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT;
        StoreCounter counter = {.id = source->counter_id,
                                .name = source->name,
                                .pmu = is_software ? "software" : "cpu",
                                .count = source->sum,
                                .is_sampled = true,
                                .is_precise = is_software || attr->precise_ip > 1,
                                .sees_kernel = !attr->exclude_kernel};
        if (source->counter_id) {
            g_array_append_val(profile->batch->counters, counter);
            profile->run.analyses = "hotspots,hardware";
        }
        if (source->kind == KIND_LEFT_OUT)
            g_string_append_printf(left_out, "%s%s", left_out->len ? ", " : "",
                                   source->event->name ?: source->name);
        profile->run.sees_kernel |= source->gives_time && !attr->exclude_kernel;
    }
    if (left_out->len > 0)
        profile_warn(profile, "events-left-out",
                     "Left out, being repeated, made by BPF or without addresses: %s.",
                     left_out->str);
    profile->run.cpu_time_grade = weights->time->kind == KIND_CLOCK ? "sampled" : "estimated";
    if (weights->time->kind != KIND_CLOCK)
        warn_of_estimate(weights, profile);
}
