/* The course of a benchmark. The caller's own loop runs the code, inlined, and asks here for each
 * turn. A round gives every subject one run, and a run is three turns: a rehearsal that warms the
 * path, a blank that shows the harness's cost, and the timed one. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "timing/harness/eviction.h"
#include "timing/harness/print.h"
#include "timing/harness/settings.h"

enum {
    /* Long beside the clock, and so short that most runs fit between two interrupts. */
    RUN_NS = 25000,
    RUN_TICKS = 1000,
    RUN_READINGS = 200,
    /* Only a yardstick, so it may be shorter by this factor. */
    EMPTY_LOOP_SHORTER = 8,
    /* Longer calls warm their own caches. */
    LONGEST_REHEARSAL_NS = 1000000,
    MAX_CALLS = 1 << 24,
    MIN_ROUNDS = 10,
    MAX_ROUNDS = 1 << 17,
};

typedef enum {
    UNSTARTED,
    REHEARSAL,
    BLANK,
    TIMED,
    DONE
} Stage;

struct dwell_bench {
    const char *names[2];
    dwell_bench_options settings;
    Stopwatch watch;
    Eviction eviction;
    Series series;
    Figures figures;

    Stage stage;
    int subject;
    Run run;
    double latest_call_ns[SUBJECTS];
    double least_blank_ns;
    bool warm;
    /* In seconds. */
    double began;      /* the warm-up, or after it the series */
    double lost;       /* since then, to other threads: it does not count as measuring */
    double next_check; /* of measuring */
};

static double now(void)
{
    return dwell_clock_ticks(DWELL_CLOCK_MONOTONIC) / 1e9;
}

static bool times_single_calls(const dwell_bench *bench)
{
    return bench->settings.cold || bench->settings.prepare;
}

static void begin_series(dwell_bench *bench)
{
    bench->series.rounds = 0;
    bench->began = now();
    bench->lost = 0;
    bench->next_check = bench->settings.seconds;
}

static bool needs_more_calls(const dwell_bench *bench)
{
    if (times_single_calls(bench) || bench->series.calls[bench->subject] >= MAX_CALLS)
        return false;
    double ns = bench->run.timed.ns;
    if (bench->subject == EMPTY_LOOP)
        ns *= EMPTY_LOOP_SHORTER;
    /* More calls restart a series, so there a run must be far too short. */
    if (bench->warm)
        ns *= 4;
    return ns < RUN_NS || ns < RUN_TICKS * bench->watch.tick_ns ||
           ns < RUN_READINGS * bench->least_blank_ns;
}

static bool has_settled(const dwell_timing *timing)
{
    return !(timing->flags & (DWELL_TIMING_UNSETTLED | DWELL_TIMING_FEW_RUNS));
}

/* A comparison is after a verdict, and a lone benchmark after a narrow interval. */
static bool has_answer(const dwell_bench *bench)
{
    const dwell_timing *first = &bench->figures.timings[FIRST];
    const dwell_timing *second = &bench->figures.timings[SECOND];
    if ((first->flags | second->flags) & DWELL_TIMING_EMPTY)
        return true;
    if (bench->names[SECOND])
        return has_settled(first) && has_settled(second) &&
               bench->figures.ratio.verdict != DWELL_VERDICT_UNDECIDED;
    double width_ns = first->median_high_ns - first->median_low_ns;
    return has_settled(first) && width_ns <= 2 * bench->settings.tolerance * first->median_ns;
}

/* If so, the figures are up to date. */
static bool is_finished(dwell_bench *bench)
{
    const dwell_bench_options *settings = &bench->settings;
    size_t rounds = bench->series.rounds;
    double elapsed = now() - bench->began, measured = elapsed - bench->lost;
    bool must_end = elapsed >= settings->max_seconds || rounds == MAX_ROUNDS;
    if (!must_end && (measured < bench->next_check || rounds < MIN_ROUNDS || rounds < settings->k))
        return false;
    bench->figures = figures_of(&bench->series, settings);
    bench->next_check = measured + settings->seconds / 2;
    return must_end || has_answer(bench) || measured >= PATIENCE * settings->seconds;
}

/* Whether another follows. */
static bool end_round(dwell_bench *bench)
{
    if (bench->warm) {
        bench->series.rounds++;
        return !is_finished(bench);
    }
    if (now() - bench->began >= bench->settings.warmup_seconds) {
        bench->warm = true;
        begin_series(bench);
    }
    return true;
}

/* Whether another follows. */
static bool end_run(dwell_bench *bench)
{
    Series *series = &bench->series;
    int subject = bench->subject;
    if (bench->least_blank_ns == 0 || bench->run.blank.ns < bench->least_blank_ns)
        bench->least_blank_ns = bench->run.blank.ns;
    bench->latest_call_ns[subject] = bench->run.timed.ns / series->calls[subject];
    if (needs_more_calls(bench)) {
        series->calls[subject] *= 2;
        if (bench->warm) {
            bench->warm = false;
            bench->subject = FIRST;
        }
        return true;
    }
    series->runs[subject][series->rounds] = bench->run;
    do
        bench->subject = (bench->subject + 1) % SUBJECTS;
    while (!series->runs[bench->subject]);
    return bench->subject != FIRST || end_round(bench);
}

static void begin_run(dwell_bench *bench)
{
    if (bench->settings.prepare)
        bench->settings.prepare(bench->settings.context);
    if (bench->settings.cold)
        eviction_sweep(&bench->eviction);
    bench->stage = REHEARSAL;
}

static void finish(dwell_bench *bench)
{
    int host_errno = errno;
    bench->stage = DONE;
    print_figures(&(Report){bench->names, &bench->settings, &bench->watch, &bench->figures});
    errno = host_errno;
}

static void advance(dwell_bench *bench, const Lap *lap)
{
    if (lap_lost_its_cpu(lap))
        bench->lost += (lap->ns - lap->cpu_ns) / 1e9;
    switch (bench->stage) {
    case UNSTARTED:
        bench->began = now();
        begin_run(bench);
        break;
    case REHEARSAL:
        bench->stage = BLANK;
        break;
    case BLANK:
        bench->run.blank = *lap;
        bench->stage = TIMED;
        break;
    case TIMED:
        bench->run.timed = *lap;
        if (end_run(bench))
            begin_run(bench);
        else
            finish(bench);
        break;
    case DONE:
        break;
    }
}

static uint64_t calls_in_turn(const dwell_bench *bench)
{
    if (bench->stage == TIMED)
        return bench->series.calls[bench->subject];
    /* In a comparison, the other code has had the caches since. */
    return bench->stage == REHEARSAL && bench->warm && bench->names[SECOND] &&
           !times_single_calls(bench) &&
           bench->latest_call_ns[bench->subject] < LONGEST_REHEARSAL_NS;
}

dwell_turn dwell_bench_next(dwell_bench *bench)
{
    if (!bench)
        return (dwell_turn){DWELL_TURN_DONE};
    Lap lap;
    stopwatch_stop(&bench->watch, &lap);
    advance(bench, &lap);
    if (bench->stage == DONE)
        return (dwell_turn){DWELL_TURN_DONE};
    dwell_turn turn = {DWELL_TURN_FIRST + bench->subject, calls_in_turn(bench)};
    stopwatch_start(&bench->watch);
    return turn;
}

/* Pages that no round reaches are never touched. */
static bool allocate(dwell_bench *bench)
{
    Series *series = &bench->series;
    bool takes_part[SUBJECTS] = {true, bench->names[SECOND], !times_single_calls(bench)};
    for (int subject = FIRST; subject < SUBJECTS; subject++) {
        series->calls[subject] = 1;
        if (takes_part[subject] && !(series->runs[subject] = malloc(MAX_ROUNDS * sizeof(Run))))
            return false;
    }
    series->scratch = malloc(MAX_ROUNDS * sizeof *series->scratch);
    return series->scratch && (!bench->settings.cold || eviction_init(&bench->eviction));
}

static const char *set_up(dwell_bench *bench, const char *first_name, const char *second_name,
                          const dwell_bench_options *options)
{
    if (!first_name)
        return "it needs a name";
    bench->names[FIRST] = first_name;
    bench->names[SECOND] = second_name;
    const char *problem = settings_read(options, &bench->settings);
    if (problem)
        return problem;
    if (!allocate(bench))
        return "out of memory";
    stopwatch_init(&bench->watch, bench->settings.skip_pmu);
    bench->series.tick_ns = bench->watch.tick_ns;
    bench->figures = figures_unknown();
    return NULL;
}

dwell_bench *dwell_bench_new(const char *first_name, const char *second_name,
                             const dwell_bench_options *options)
{
    int host_errno = errno;
    dwell_bench *bench = calloc(1, sizeof *bench);
    const char *problem = bench ? set_up(bench, first_name, second_name, options) : "out of memory";
    if (problem) {
        print_refusal(first_name ? first_name : "", problem);
        dwell_bench_free(bench);
        bench = NULL;
    }
    errno = host_errno;
    return bench;
}

void dwell_bench_free(dwell_bench *bench)
{
    if (!bench)
        return;
    int host_errno = errno;
    stopwatch_deinit(&bench->watch);
    eviction_deinit(&bench->eviction);
    for (int subject = FIRST; subject < SUBJECTS; subject++)
        free(bench->series.runs[subject]);
    free(bench->series.scratch);
    free(bench);
    errno = host_errno;
}

/* A newer header's struct is longer. Its `size` then tells how much of it is known. */
static void hand_over(void *to, size_t to_size, const void *from, size_t from_size)
{
    uint32_t known = to_size < from_size ? to_size : from_size;
    memset(to, 0, to_size);
    memcpy(to, from, known);
    if (known >= sizeof known)
        memcpy(to, &known, sizeof known);
}

void dwell_bench_timing(const dwell_bench *bench, uint64_t code, dwell_timing *timing, size_t size)
{
    bool exists = bench && (code == DWELL_TURN_FIRST || code == DWELL_TURN_SECOND);
    Figures figures = exists ? bench->figures : figures_unknown();
    hand_over(timing, size, &figures.timings[code == DWELL_TURN_SECOND], sizeof *timing);
}

void dwell_bench_ratio(const dwell_bench *bench, dwell_ratio *ratio, size_t size)
{
    Figures figures = bench ? bench->figures : figures_unknown();
    hand_over(ratio, size, &figures.ratio, sizeof *ratio);
}
