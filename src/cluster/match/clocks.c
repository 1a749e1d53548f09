/* Parts get a rough place first, by MPI_Init. What they then tell of one another limits where each
 * can be, and within those limits the best guess at hand is taken. */
#include <math.h>

#include "cluster/match/evidence.h"
#include "cluster/match/fit.h"
#include "cluster/match/match.h"
#include "store/format.h"
#include "store/mpi_reader.h"

/* Parts of one host whose two clocks differ alike, to within this, have the same ones. */
#define SAME_BOOT_NS 10e6
/* No guess beats the middle of limits that are this close. */
#define NARROW_NS 1e6

/* Its own times are those of its first part. */
typedef struct {
    const MergePart *first;
    const StoreRank *rank; /* the first to leave MPI_Init, or NULL; and its times for that call */
    double init_start_ns, init_end_ns;
    double rough_ns;    /* where its time 0 falls, roughly */
    double calendar_ns; /* and by the time of day; NAN if MPI_Init belies that */
    bool has_readings;
    bool is_by_calendar;
} Clock;

typedef struct {
    MergePart *parts;
    size_t count;
    unsigned *clock_of; /* by part */
    Clock *clocks;
    unsigned clock_count;
    Evidence *evidence;
} Alignment;

static int64_t whole(double ns)
{
    const double most_ns = (double)(STORE_LARGEST_AMOUNT >> 8);
    return llround(CLAMP(ns, -most_ns, most_ns));
}

/* How much later one part's time 0 is than another's, by either of their clocks. */
static double monotonic_distance(const StoreNode *node, const StoreNode *from)
{
    return (double)(node->monotonic_ns - from->monotonic_ns) -
           (double)(node->start_ns - from->start_ns);
}

static double calendar_distance(const StoreNode *node, const StoreNode *from)
{
    return (double)(node->realtime_ns - from->realtime_ns) -
           (double)(node->start_ns - from->start_ns);
}

static bool share_a_clock(const StoreNode *one, const StoreNode *other)
{
    return g_strcmp0(one->name, other->name) == 0 &&
           fabs(monotonic_distance(one, other) - calendar_distance(one, other)) < SAME_BOOT_NS;
}

static void note_init(Clock *clock, const MergePart *part)
{
    const Result *result = part->result;
    double base_ns = monotonic_distance(&part->node, &clock->first->node);
    for (uint32_t i = 1; i < result->rank_count; i++) {
        double end_ns = base_ns + (double)result->ranks[i].start_ns;
        if (clock->rank && clock->init_end_ns <= end_ns)
            continue;
        clock->rank = &result->ranks[i];
        clock->init_end_ns = end_ns;
        clock->init_start_ns = -INFINITY;
    }
    for (uint32_t i = 1; i < result->mpi_site_count; i++) {
        const StoreMpiSite *site = &result->mpi_sites[i];
        if (result_rank_at(result, i) == clock->rank && g_str_has_prefix(site->call, "MPI_Init") &&
            site->kind == STORE_MPI_SETUP && site->total_ns > 0)
            clock->init_start_ns = clock->init_end_ns - (double)site->total_ns;
    }
}

static void find_clocks(Alignment *alignment)
{
    for (size_t i = 0; i < alignment->count; i++) {
        const MergePart *part = &alignment->parts[i];
        Clock *clock = alignment->clocks, *end = clock + alignment->clock_count;
        while (clock < end && !share_a_clock(&part->node, &clock->first->node))
            clock++;
        if (clock == end)
            alignment->clocks[alignment->clock_count++].first = part;
        alignment->clock_of[i] = clock - alignment->clocks;
        clock->has_readings |= part->result->clock_reading_count > 1;
        note_init(clock, part);
    }
}

/* In both MPIs, no rank leaves MPI_Init before all have entered it. */
static void place_roughly(Clock *clock, const Clock *clocks)
{
    clock->rough_ns = clock->calendar_ns =
        calendar_distance(&clock->first->node, &clocks[0].first->node);
    const Clock *other = clocks;
    while (other < clock &&
           !(clock->rank && other->rank && other->rank->world == clock->rank->world))
        other++;
    if (other == clock)
        return;
    clock->rough_ns = other->rough_ns + other->init_end_ns - clock->init_end_ns;
    double later_ns = clock->calendar_ns - other->calendar_ns;
    if (later_ns + clock->init_start_ns > other->init_end_ns ||
        later_ns + clock->init_end_ns < other->init_start_ns)
        clock->calendar_ns = NAN;
}

static double choose_offset(unsigned index, double least_ns, double most_ns, const Line *lines,
                            void *context)
{
    const Alignment *alignment = context;
    double width_ns = most_ns - least_ns, middle_ns = least_ns + width_ns / 2;
    if (index == alignment->clock_count)
        return isinf(width_ns) ? 0 : middle_ns;
    Clock *clock = &alignment->clocks[index];
    if (width_ns <= NARROW_NS || (clock->has_readings && isfinite(width_ns)))
        return middle_ns;
    double offset_ns =
        partings_offset(alignment->evidence->partings->pdata[index], lines[index].slope, lines);
    if (!isnan(offset_ns))
        return offset_ns;
    offset_ns = clock->calendar_ns - clock->rough_ns;
    clock->is_by_calendar = offset_ns >= least_ns && offset_ns <= most_ns;
    return clock->is_by_calendar ? offset_ns : 0;
}

/* The last line is the front end's. */
static double fit_to(Alignment *alignment, const GPtrArray *precedences, Line *lines)
{
    unsigned front = alignment->clock_count;
    for (unsigned i = 0; i < front; i++)
        lines[i].slope = partings_slope(alignment->evidence->partings->pdata[i], lines);
    lines[front].slope = 0;
    return fit_lines(precedences, lines, front + 1, choose_offset, alignment);
}

/* One message that was paired wrongly can contradict all else, and no reading can be wrong so. */
static void fit(Alignment *alignment, Line *lines)
{
    const GPtrArray *all = alignment->evidence->precedences;
    double slack_ns = fit_to(alignment, all, lines);
    if (slack_ns < NARROW_NS)
        return;
    g_autoptr(GPtrArray) sure = g_ptr_array_new();
    for (unsigned i = 0; i < all->len; i++) {
        const Precedence *precedence = all->pdata[i];
        if (!alignment->clocks[precedence->from].has_readings ||
            !alignment->clocks[precedence->to].has_readings)
            g_ptr_array_add(sure, all->pdata[i]);
    }
    if (fit_to(alignment, sure, lines) > slack_ns / 2)
        fit_to(alignment, all, lines);
}

static StoreClockSource source_of(const Alignment *alignment, unsigned index, const Line *line)
{
    const Clock *clock = &alignment->clocks[index];
    if (index == 0)
        return STORE_CLOCK_OWN;
    if (clock->has_readings && isfinite(line->error_ns))
        return STORE_CLOCK_FRONT_END;
    return clock->is_by_calendar && isinf(line->error_ns) ? STORE_CLOCK_CALENDAR
                                                          : STORE_CLOCK_MESSAGES;
}

static void apply(Alignment *alignment, const Line *lines)
{
    MergePart *parts = alignment->parts;
    int64_t earliest_ns = INT64_MAX;
    for (size_t i = 0; i < alignment->count; i++) {
        const Line *line = &lines[alignment->clock_of[i]];
        StoreNode *node = &parts[i].node;
        double shift_ns = (double)parts[i].clock.shift_ns * (1 + line->slope) + line->offset_ns;
        parts[i].clock = (PartClock){whole(shift_ns), -llround(line->slope * 1e9)};
        earliest_ns = MIN(earliest_ns, parts[i].clock.shift_ns);
        node->clock_source = source_of(alignment, alignment->clock_of[i], line);
        node->clock_offset_ns = whole(monotonic_distance(node, &parts[0].node) - shift_ns);
        node->clock_drift_ppb = parts[i].clock.drift_ppb;
        node->clock_error_ns =
            isinf(line->error_ns)
                ? STORE_UNKNOWN
                : whole(line->error_ns + line->slope_error * (double)node->end_ns);
    }
    for (size_t i = 0; i < alignment->count; i++)
        parts[i].clock.shift_ns -= earliest_ns;
}

bool match_align_clocks(MergePart *parts, size_t count, GError **error)
{
    g_autofree unsigned *clock_of = g_new(unsigned, count);
    g_autofree Clock *clocks = g_new0(Clock, count + 1);
    Alignment alignment = {parts, count, clock_of, clocks, 0, NULL};
    find_clocks(&alignment);
    for (unsigned i = 0; i < alignment.clock_count; i++)
        place_roughly(&clocks[i], clocks);
    for (size_t i = 0; i < count; i++) {
        const Clock *clock = &clocks[clock_of[i]];
        parts[i].clock = (PartClock){
            whole(clock->rough_ns + monotonic_distance(&parts[i].node, &clock->first->node)), 0};
    }

    g_autoptr(Evidence) evidence =
        evidence_collect(parts, count, clock_of, alignment.clock_count, error);
    if (!(alignment.evidence = evidence))
        return false;
    g_autofree Line *lines = g_new(Line, alignment.clock_count + 1);
    fit(&alignment, lines);
    apply(&alignment, lines);
    return true;
}
