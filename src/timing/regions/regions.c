/* A thread alone writes its tallies, so nothing on the usual path is a locked instruction. That
 * path leaves for rare work by a last call, which saves it from keeping its values on the stack. */
#include "timing/regions/regions.h"

#include <math.h>

#include "timing/regions/control.h"
#include "timing/regions/tree.h"

#define APART __attribute__((noinline, cold))
#define INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), false)
#define GET(place) atomic_load_explicit(&(place), memory_order_relaxed)
#define SET(place, value) atomic_store_explicit(&(place), value, memory_order_relaxed)
#define PUBLISH(place, value) atomic_store_explicit(&(place), value, memory_order_release)
#define ADD(place, amount) SET(place, GET(place) + (amount))

enum {
    LOOK_AHEAD = 16,
};

static RegionRings own_rings(void)
{
    return region_rings(seat.area->roomy_threads, seat.thread - seat.area->threads);
}

static bool is_seated(void)
{
    return !RARELY(!seat.thread) || seat_take();
}

bool regions_are_kept(void)
{
    return is_seated() || seat.area;
}

static void count_untallied(void)
{
    if (seat.area)
        seat.area->untallied++;
}

static void log_event(WireRegionEntry event, size_t spare_entries)
{
    WireRegionThread *thread = seat.thread;
    RegionRings rings = own_rings();
    uint64_t written = GET(thread->events_written);
    if (written - thread->events_read + spare_entries >= rings.event_size)
        return;
    seat.area->entries[rings.events + (written & (rings.event_size - 1))] = event;
    PUBLISH(thread->events_written, written + 1);
}

/* An event that is due uses up an interval of its tally's credit. A quarter of the ring stays free
 * for pauses. */
static void offer_event(WireRegionTally *tally, WireRegionEntry event)
{
    log_event(event, own_rings().event_size / 4);
    if (event.end_tick < tally->event_due_tick)
        return;
    double ticks_per_ns = 0x1p32 / (double)GET(seat.area->tick_scale);
    uint64_t interval = (uint64_t)(ticks_per_ns * (double)GET(seat.area->event_interval_ns));
    uint64_t credit = (uint64_t)(ticks_per_ns * REGION_EVENT_CREDIT_NS);
    uint64_t earliest = event.end_tick > credit ? event.end_tick - credit : 0;
    tally->event_due_tick =
        (tally->event_due_tick > earliest ? tally->event_due_tick : earliest) + interval;
}

APART static void offer_instance(uint32_t cell, uint64_t start_tick, uint64_t end_tick)
{
    WireRegionTally *tally = tree_tally_at(cell);
    offer_event(tally, (WireRegionEntry){{start_tick}, end_tick, cell, tally->kind});
}

/* An end looks ahead in the ring, so that its page faults do not fall within regions. */
static void log_stay(uint64_t tick, bool is_end)
{
    WireRegionThread *thread = seat.thread;
    RegionRings rings = own_rings();
    uint64_t written = GET(thread->stays_written);
    seat.area->entries[rings.stays + (written & (rings.stay_size - 1))] =
        (WireRegionEntry){{GET(thread->since_tick)}, tick, GET(thread->current)};
    PUBLISH(thread->stays_written, written + 1);
    size_t ahead = rings.stays + ((written + LOOK_AHEAD) & (rings.stay_size - 1));
    if (is_end)
        (void)*(volatile uint32_t *)&seat.area->entries[ahead].tally;
}

INLINE bool stay_could_have_sample(uint64_t tick)
{
    return tick > GET(seat.thread->since_tick) + seat.area->shortest_stay_ticks;
}

INLINE void move_to(WireRegionThread *thread, uint32_t cell, uint64_t tick)
{
    PUBLISH(thread->since_tick, tick);
    PUBLISH(thread->current, cell);
}

__attribute__((noinline)) static void log_and_move_to(uint32_t cell, uint64_t tick)
{
    log_stay(tick, false);
    move_to(seat.thread, cell, tick);
}

/* The upper part of its bucket's number, which this has sooner. Not for the longest lengths. */
INLINE unsigned octave_of(uint64_t ns)
{
    return (63 ^ __builtin_clzll(ns | 1 << (REGION_BUCKET_BITS - 1))) - (REGION_BUCKET_BITS - 1);
}

INLINE void add_to_bucket(WireRegionArea *area, uint32_t octave, uint32_t bucket)
{
    ADD(area->cells[octave].buckets[bucket % (1 << REGION_BUCKET_BITS)], 1);
}

INLINE void add_to_sums(WireRegionTally *tally, uint64_t ns)
{
    ADD(tally->total_ns, ns);
    PUBLISH(tally->count, GET(tally->count) + 1);
}

INLINE bool deserves_event(const WireRegionArea *area, const WireRegionTally *tally, uint64_t ns,
                           uint64_t end_tick)
{
    return end_tick >= tally->event_due_tick || ns >= GET(area->event_interval_ns);
}

/* A length that is the least or the most so far, or the first of its octave. */
APART static void count_novel_length(uint32_t cell, uint64_t ns, uint64_t start_tick,
                                     uint64_t end_tick)
{
    WireRegionTally *tally = tree_tally_at(cell);
    uint32_t bucket = region_bucket_of(ns);
    _Atomic uint32_t *octave = &tally->octaves[bucket >> REGION_BUCKET_BITS];
    if (*octave == 0)
        *octave = tree_take_cell(seat.area);
    if (*octave != 0)
        add_to_bucket(seat.area, *octave, bucket);
    if (ns < tally->least_ns || GET(tally->count) == 0)
        tally->least_ns = ns;
    bool is_longest = ns > tally->most_ns;
    if (is_longest)
        tally->most_ns = ns;
    add_to_sums(tally, ns);
    if (is_longest || deserves_event(seat.area, tally, ns, end_tick))
        offer_instance(cell, start_tick, end_tick);
}

INLINE void count_length(WireRegionArea *area, WireRegionTally *tally, uint32_t cell,
                         RegionMoment start, RegionMoment end)
{
    uint64_t ns = region_length_ns(start.reading, end.reading, GET(area->tick_scale));
    uint32_t octave = RARELY(ns >> REGION_LONGEST_BITS) ? 0 : GET(tally->octaves[octave_of(ns)]);
    if (RARELY(octave == 0 || ns < tally->least_ns || ns > tally->most_ns)) {
        count_novel_length(cell, ns, start.tick, end.tick);
        return;
    }
    add_to_bucket(area, octave, region_bucket_of(ns));
    add_to_sums(tally, ns);
    if (RARELY(deserves_event(area, tally, ns, end.tick)))
        offer_instance(cell, start.tick, end.tick);
}

INLINE RegionMoment moment_at(uint64_t watch, uint64_t tick)
{
    return (RegionMoment){tick, region_watch_read(watch, tick)};
}

static bool lies_in_pause(uint64_t watch, RegionMoment start, RegionMoment end)
{
    return RARELY(watch & REGION_WATCH_STOPPED) && end.reading <= start.reading;
}

INLINE void open_tally(WireRegionTally *tally, uint32_t cell, bool counts_cycles)
{
    WireRegionThread *thread = seat.thread;
    tally->stopped_ns = dwell_region_control.stopped_ns;
    uint64_t watch = GET(*seat.watch);
    RegionMoment now = moment_at(watch, counts_cycles ? arch_cycles() : monotonic_ns());
    bool is_logged = stay_could_have_sample(now.tick);
    tally->start_tick = now.tick;
    SET(tally->start_reading, now.reading);
    PUBLISH(tally->is_open, true);
    if (RARELY(is_logged))
        log_and_move_to(cell, now.tick);
    else
        move_to(thread, cell, now.tick);
}

__attribute__((noinline)) static void begin_in_any_case(const char *name)
{
    if (!is_seated()) {
        count_untallied();
        return;
    }
    WireRegionThread *thread = seat.thread;
    uint32_t cell =
        thread->untallied_depth ? 0 : tree_tally(GET(thread->current), REGION_NESTED, name);
    if (cell == 0) {
        thread->untallied_depth++;
        count_untallied();
        return;
    }
    open_tally(tree_tally_at(cell), cell, seat.area->counts_cycles);
}

INLINE bool is_usual_seat(void)
{
    return seat.thread && !seat.thread->untallied_depth && seat.area->counts_cycles;
}

void regions_begin(const char *name)
{
    if (!RARELY(!is_usual_seat() || !name)) {
        uint32_t parent = GET(seat.thread->current);
        uint32_t cell = *tree_shortcut(parent, name);
        WireRegionTally *tally = tree_tally_at(cell);
        if (!RARELY(cell == 0 || !tree_tally_is(tally, parent, REGION_NESTED, name))) {
            open_tally(tally, cell, true);
            return;
        }
    }
    begin_in_any_case(name);
}

APART static void check_budgets(const WireRegionTally *tally, uint64_t tick)
{
    const RegionControl *control = &dwell_region_control;
    int64_t ns = (int64_t)region_length_ns(tally->start_tick, tick, seat.area->tick_scale) -
                 (control->stopped_ns - tally->stopped_ns);
    for (uint32_t i = 0; i < control->budget_count && i < REGION_BUDGET_LIMIT; i++) {
        const RegionBudget *budget = &control->budgets[i];
        if (ns > budget->ns &&
            (!budget->name[0] || strncmp(budget->name, tally->name, REGION_NAME_SIZE - 1) == 0)) {
            dwell_region_over_budget(tally->name, ns, budget->ns);
            return;
        }
    }
}

APART static void end_without_tally(void)
{
    if (seat.thread && seat.thread->untallied_depth > 0)
        seat.thread->untallied_depth--;
    else if (seat.inherited_depth > 0)
        seat.inherited_depth--;
    else if (seat.thread)
        regions_count_stray_end();
}

INLINE void close_tally(uint64_t watch, uint64_t tick)
{
    const Seat own = seat;
    uint32_t cell = GET(own.thread->current);
    WireRegionTally *tally = tree_tally_at(cell);
    RegionMoment start = {tally->start_tick, GET(tally->start_reading)};
    RegionMoment end = moment_at(watch, tick);
    move_to(own.thread, tally->parent, tick);
    SET(tally->is_open, false);
    if (!lies_in_pause(watch, start, end))
        count_length(own.area, tally, cell, start, end);
}

__attribute__((noinline)) static void end_at(uint64_t watch, uint64_t tick)
{
    const WireRegionTally *tally = tree_tally_at(GET(seat.thread->current));
    if (stay_could_have_sample(tick))
        log_stay(tick, true);
    close_tally(watch, tick);
    if (RARELY(dwell_region_control.budget_count))
        check_budgets(tally, tick);
}

__attribute__((noinline)) static void end_in_any_case(void)
{
    if (!is_seated() || seat.thread->untallied_depth || !GET(seat.thread->current)) {
        end_without_tally();
        return;
    }
    uint64_t watch = GET(*seat.watch);
    end_at(watch, area_tick(seat.area));
}

void regions_end(void)
{
    if (RARELY(!is_usual_seat() || !GET(seat.thread->current))) {
        end_in_any_case();
        return;
    }
    uint64_t watch = GET(*seat.watch);
    uint64_t tick = arch_cycles();
    if (RARELY(watch & REGION_WATCH_STOPPED || stay_could_have_sample(tick) ||
               dwell_region_control.budget_count))
        end_at(watch, tick);
    else
        close_tally(watch, tick);
}

/* The tally for something that has no length; 0 if it is not to be counted. */
static uint32_t instant_tally(RegionKind kind, const char *name)
{
    uint32_t cell = 0;
    if (is_seated()) {
        if (GET(*seat.watch) & REGION_WATCH_STOPPED)
            return 0;
        cell = tree_tally(kind == REGION_MARK ? GET(seat.thread->current) : 0, kind, name);
    }
    if (cell == 0)
        count_untallied();
    return cell;
}

static void count_instant(uint32_t cell, double value)
{
    WireRegionTally *tally = tree_tally_at(cell);
    uint64_t tick = tally->start_tick = area_tick(seat.area);
    PUBLISH(tally->count, GET(tally->count) + 1);
    if (RARELY(tick >= tally->event_due_tick))
        offer_event(tally, (WireRegionEntry){{.value = value}, tick, cell, tally->kind});
}

void regions_mark(const char *name)
{
    uint32_t cell = instant_tally(REGION_MARK, name);
    if (cell)
        count_instant(cell, 0);
}

void regions_count_stray_end(void)
{
    uint32_t cell = instant_tally(REGION_STRAY_END, NULL);
    if (cell)
        count_instant(cell, 0);
}

void regions_set_counter(const char *name, double value)
{
    uint32_t cell = isfinite(value) ? instant_tally(REGION_COUNTER, name) : 0;
    if (cell == 0)
        return;
    WireRegionTally *tally = tree_tally_at(cell);
    bool is_first = GET(tally->count) == 0;
    tally->least_value = is_first || value < tally->least_value ? value : tally->least_value;
    tally->most_value = is_first || value > tally->most_value ? value : tally->most_value;
    tally->last_value = value;
    tally->value_sum += value;
    count_instant(cell, value);
}

RegionMoment regions_now(void)
{
    if (!regions_are_kept())
        return (RegionMoment){0};
    uint64_t watch = *seat.watch;
    return moment_at(watch, area_tick(seat.area));
}

void regions_add_frame(const char *name, RegionMoment start, RegionMoment end)
{
    if (!regions_are_kept() || lies_in_pause(*seat.watch, start, end))
        return;
    uint32_t cell = seat.thread ? tree_tally(0, REGION_FRAME, name) : 0;
    if (cell)
        count_length(seat.area, tree_tally_at(cell), cell, start, end);
    else
        count_untallied();
}

/* The tick is read between the two looks at the watch, so ticks have the order of the changes. */
void regions_pause(bool is_paused)
{
    if (!regions_are_kept())
        return;
    uint64_t watch = *seat.watch, tick = 0;
    do {
        if (!!(watch & REGION_WATCH_PAUSED) == is_paused)
            return;
        tick = area_tick(seat.area);
    } while (!atomic_compare_exchange_strong(
        seat.watch, &watch, region_watch_turn(watch, REGION_WATCH_PAUSED, is_paused, tick)));
    if (seat.thread)
        log_event((WireRegionEntry){{tick}, tick, 0, is_paused ? REGION_PAUSE : REGION_RESUME}, 0);
}

void regions_name_thread(const char *name)
{
    if (!name || !is_seated())
        return;
    strncpy(seat.thread->name, name, REGION_THREAD_NAME_SIZE - 1);
    seat.thread->namings++;
}
