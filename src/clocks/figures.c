#include "clocks/figures.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "arch/cycles.h"
#include "timing/clocks.h"

#define MILLION 1e6
#define ONE_PERCENT 0.01

enum {
    BATCHES = 31,
    BATCH_READINGS = 32,
    PAIRS = 1000,
    SPARSE_PAIRS = 100,  /* the shortest, whose lengths are too rare to show the step */
    DENSE_PAIRS = 500,   /* the next; the rest may have been slowed */
    LONGEST_DELAY = 251, /* turns of an empty loop */
    DIVISIONS = 200,
    STEP_PATIENCE_NS = 100000000,
    MOST_AWAITED_STEPS = 8,
    DRIFT_NS = 10000000,
    BRIEFEST_INTERRUPTION_NS = 1000,
};

/* A reading, and when by the reference it was taken: within half the width of that time. */
typedef struct {
    uint64_t ticks;
    int64_t time_ns, width_ns;
} Reading;

static int64_t reference_ns(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int compare(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static int64_t median(int64_t *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return values[count / 2];
}

static double measure_cost_ns(ClockReader *read, dwell_clock which)
{
    int64_t batches[BATCHES];
    for (size_t batch = 0; batch < BATCHES; batch++) {
        int64_t start_ns = reference_ns();
        for (int i = 0; i < BATCH_READINGS; i++)
            read(which);
        batches[batch] = reference_ns() - start_ns;
    }
    return (double)median(batches, BATCHES) / BATCH_READINGS;
}

/* Of the gaps between sorted lengths, the one in which most of their range lies. */
static int64_t usual_gap(const int64_t lengths[DENSE_PAIRS])
{
    int64_t gaps[DENSE_PAIRS - 1];
    for (size_t i = 0; i < G_N_ELEMENTS(gaps); i++)
        gaps[i] = lengths[i + 1] - lengths[i];
    qsort(gaps, G_N_ELEMENTS(gaps), sizeof *gaps, compare);
    int64_t left = (lengths[DENSE_PAIRS - 1] - lengths[0] + 1) / 2;
    const int64_t *gap = gaps;
    while ((left -= *gap) > 0)
        gap++;
    return *gap;
}

/* Rounding spreads each multiple of the step into a cluster, so the step is a gap and a cluster. */
static int64_t cluster_spacing(const int64_t lengths[DENSE_PAIRS])
{
    int64_t gap = usual_gap(lengths);
    int64_t spacings[DENSE_PAIRS];
    size_t count = 0;
    const int64_t *cluster = NULL;
    for (const int64_t *length = lengths + 1; length < lengths + DENSE_PAIRS; length++) {
        if (length[0] - length[-1] <= gap / 2)
            continue;
        if (cluster)
            spacings[count++] = *length - *cluster;
        cluster = length;
    }
    return count > 0 ? median(spacings, count) : gap;
}

/* A clock may step more finely than it can be read, and more coarsely than it ticks. So pairs of
 * readings are taken at many small distances, and the step shows in the lengths that come out.
 * Returns 0 if those are all alike. */
static int64_t measure_fine_step(ClockReader *read, dwell_clock which)
{
    int64_t lengths[PAIRS];
    for (int pair = 0; pair < PAIRS; pair++) {
        uint64_t start = read(which);
        for (int turn = pair % LONGEST_DELAY; turn > 0; turn--)
            __asm__ volatile("" : "+r"(turn));
        lengths[pair] = (int64_t)(read(which) - start);
    }
    qsort(lengths, PAIRS, sizeof *lengths, compare);
    return cluster_spacing(lengths + SPARSE_PAIRS);
}

/* Returns 0 if the clock stands still. Patience is CPU time, of which a busy machine gives little,
 * so it counts readings. */
static int64_t await_step(ClockReader *read, dwell_clock which, double cost_ns)
{
    uint64_t start = read(which);
    for (int64_t left = llround(STEP_PATIENCE_NS / MAX(cost_ns, 1)); left > 0; left--) {
        uint64_t now = read(which);
        if (now != start)
            return (int64_t)(now - start);
    }
    return 0;
}

/* One step may be several at once: an interruption's, or those of user and system time. */
static int64_t measure_step(ClockReader *read, dwell_clock which, double cost_ns)
{
    int64_t fine = measure_fine_step(read, which);
    if (fine > 0)
        return fine;
    int64_t least = INT64_MAX;
    for (int i = 0; i < MOST_AWAITED_STEPS && least > 0; i++) {
        int64_t step = await_step(read, which, cost_ns);
        if (step == least)
            break;
        least = MIN(least, step);
    }
    return least;
}

/* From a reading that follows a chain of divisions to the moment at which the chain is done. */
static int64_t ticks_to_finish(ClockReader *read, dwell_clock which, int divisions)
{
    int64_t lengths[BATCHES];
    for (size_t batch = 0; batch < BATCHES; batch++) {
        static volatile double operand = 1.1;
        double divisor = operand;
        double quotient = 1;
        for (int i = 0; i < divisions; i++)
            quotient /= divisor;
        G_GNUC_UNUSED volatile double result = quotient;
        uint64_t start = read(which);
        arch_fence();
        lengths[batch] = (int64_t)(read(which) - start);
    }
    return median(lengths, BATCHES);
}

static Reading read_after(ClockReader *read, dwell_clock which, int64_t *now_ns)
{
    int64_t before_ns = *now_ns;
    uint64_t ticks = read(which);
    *now_ns = reference_ns();
    return (Reading){ticks, (before_ns + *now_ns) / 2, *now_ns - before_ns};
}

/* Takes the stretch of readings that leaves the least doubt. CPU time keeps up with the reference
 * only while the thread runs, so its stretches end at each interruption. */
static void measure_drift(ClockReader *read, dwell_clock which, ClockFigures *figures)
{
    double least_doubt = ONE_PERCENT;
    int64_t now_ns = reference_ns();
    Reading first = read_after(read, which, &now_ns);
    int64_t narrowest_ns = first.width_ns;
    for (int64_t spent_ns = 0; spent_ns < DRIFT_NS;) {
        Reading last = read_after(read, which, &now_ns);
        narrowest_ns = MIN(narrowest_ns, last.width_ns);
        int64_t widest_ns = 2 * narrowest_ns + BRIEFEST_INTERRUPTION_NS;
        spent_ns += CLAMP(last.width_ns, 1, widest_ns);
        if (first.width_ns > widest_ns ||
            (last.width_ns > widest_ns && clock_counts_cpu_time(which))) {
            first = last;
            continue;
        }
        double length_ns = (double)(last.time_ns - first.time_ns);
        double doubt_ns = (double)(first.width_ns + last.width_ns) / 2 + figures->resolution_ns;
        if (doubt_ns < least_doubt * length_ns) {
            least_doubt = doubt_ns / length_ns;
            double told_ns = (double)(int64_t)(last.ticks - first.ticks) * figures->tick_ns;
            figures->drift_ppm = (told_ns / length_ns - 1) * MILLION;
            figures->drift_margin_ppm = least_doubt * MILLION;
        }
    }
}

ClockFigures clock_figures_measure(ClockReader *read, dwell_clock which)
{
    ClockFigures figures = {.resolution_ns = NAN, .drift_ppm = NAN, .drift_margin_ppm = NAN};
    figures.tick_ns = dwell_clock_tick_ns(which);
    figures.cost_ns = measure_cost_ns(read, which);
    int64_t step = measure_step(read, which, figures.cost_ns);
    if (step <= 0)
        return figures;
    figures.resolution_ns = (double)step * figures.tick_ns;
    if (which == DWELL_CLOCK_CYCLES_UNFENCED) {
        int64_t early = ticks_to_finish(read, which, DIVISIONS) - ticks_to_finish(read, which, 0);
        figures.early_ns = (double)MAX(early, 0) * figures.tick_ns;
    }
    if (figures.resolution_ns < ONE_PERCENT * DRIFT_NS)
        measure_drift(read, which, &figures);
    return figures;
}

bool clock_figures_run_wrong(const ClockFigures *figures)
{
    return fabs(figures->drift_ppm) - figures->drift_margin_ppm > ONE_PERCENT * MILLION;
}

double clock_figures_shortest_ns(const ClockFigures *figures)
{
    if (clock_figures_run_wrong(figures))
        return NAN;
    return (figures->resolution_ns + figures->cost_ns + figures->early_ns) / ONE_PERCENT;
}
