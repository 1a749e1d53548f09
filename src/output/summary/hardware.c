/* The summary's section on events. */
#include <math.h>

#include "analysis/hardware/caveats.h"
#include "analysis/hardware/pipelines.h"
#include "analysis/hardware/ratios.h"
#include "analysis/hardware/spots.h"
#include "output/summary/sections.h"
#include "output/text.h"

#define MOST_FACTS 5
#define MOST_LINES 3
#define MOST_FUNCTIONS 3
#define LEAST_SHARE 0.02
#define LABEL_WIDTH 14

/* The one ratio that says most, or else the count. */
static void put_event(Terminal *terminal, const Event *event, const Ratios *ratios)
{
    const double *values = ratios->values;
    if (!isnan(values[RATIO_GHZ]))
        screen_put_fact(terminal, STYLE_PLAIN, "%s %.32s at %s GHz",
                        units_compact(event->count).text, event->name,
                        units_ratio(values[RATIO_GHZ]).text);
    else if (!isnan(values[RATIO_IPC]))
        screen_put_fact(terminal, STYLE_STRONG, "%s instructions per cycle",
                        units_ratio(values[RATIO_IPC]).text);
    else if (!isnan(values[RATIO_MISS_RATE]))
        screen_put_fact(terminal, STYLE_PLAIN, "%.32s %s %s", event->name,
                        units_share(values[RATIO_MISS_RATE]).text, ratios->words[RATIO_MISS_RATE]);
    else
        screen_put_fact(terminal, STYLE_PLAIN, "%s%s %.32s", event->problem ? "at least " : "",
                        (event_counts_time(event) ? units_time : units_compact)(event->count).text,
                        event->name);
}

/* It is there for a miss rate, and gives way where room is short. */
static bool is_divisor(const Event *event)
{
    return event_is_kind(event->name, "branches") || event_is_kind(event->name, "cache-references");
}

static void put_counts(Terminal *terminal, const Counts *counts, const GArray *events)
{
    g_autoptr(GString) absent = g_string_new(NULL);
    unsigned facts = 0;
    for (unsigned i = 0; i < events->len; i++) {
        const Event *event = event_at(events, i);
        Ratios ratios = ratios_of(counts, events, event);
        if (event->is_of_pipeline)
            continue;
        if (event->count < 0 && event->problem)
            names_add(absent, event->name);
        else if (event->count >= 0 && !(is_divisor(event) && events->len > MOST_FACTS) &&
                 facts++ < MOST_FACTS)
            put_event(terminal, event, &ratios);
    }
    if (absent->len > 0) {
        g_autofree char *names = text_escape(absent->str);
        g_autofree char *fitted =
            text_cut_end(names, terminal->width - 20, terminal->glyphs->ellipsis);
        screen_put_fact(terminal, STYLE_WARNING, "not counted: %s", fitted);
    }
    if (terminal->column > 0)
        terminal_end_line(terminal);
}

static void put_pipelines(Terminal *terminal, const Counts *counts)
{
    g_autoptr(GArray) pipelines = pipelines_of(counts);
    for (unsigned i = 0; i < pipelines->len; i++) {
        const Pipeline *pipeline = &g_array_index(pipelines, Pipeline, i);
        double shares[PIPELINE_PARTS];
        if (!pipeline_whole_run(pipeline, shares))
            continue;
        screen_put_fact(
            terminal, STYLE_PLAIN,
            "%.14s: %.0f%% retiring, %.0f%% front end, %.0f%% bad speculation, %.0f%% back end",
            pipelines->len > 1 ? pipeline->pmu : "slots", 100 * shares[PIPELINE_RETIRING],
            100 * shares[PIPELINE_FRONT_END], 100 * shares[PIPELINE_BAD_SPECULATION],
            100 * shares[PIPELINE_BACK_END]);
        terminal_end_line(terminal);
    }
}

static const char *function_of(const Screen *screen, const Spot *spot)
{
    return screen->result->functions[spot->place.function_id].name;
}

static bool put_cpi(const Screen *screen, GPtrArray *spots, const UsualEvents *usual)
{
    ScreenLine line = {.terminal = screen->terminal, .label = "CPI"};
    spots_sort(screen->result, spots, usual->cycles);
    for (unsigned i = 0; i < MIN(spots->len, MOST_FUNCTIONS); i++) {
        double cpi =
            spot_ratio(screen->result, spots->pdata[i], usual->cycles, usual->instructions);
        if (!isnan(cpi))
            screen_line_add(&line, function_of(screen, spots->pdata[i]), units_ratio(cpi).text);
    }
    screen_line_end(&line);
    return line.facts > 0;
}

static bool put_functions(const Screen *screen, GPtrArray *spots, const Event *event)
{
    g_autofree char *name = text_escape(event->name);
    g_autofree char *label = text_cut_end(name, LABEL_WIDTH, screen->terminal->glyphs->ellipsis);
    ScreenLine line = {.terminal = screen->terminal, .label = label};
    int64_t all = spots_sum(screen->result, spots, event);
    spots_sort(screen->result, spots, event);
    for (unsigned i = 0; i < MIN(spots->len, MOST_FUNCTIONS); i++) {
        double share = share_of(spot_weight(screen->result, spots->pdata[i], event).amount, all);
        if (share >= LEAST_SHARE)
            screen_line_add(&line, function_of(screen, spots->pdata[i]), units_share(share).text);
    }
    screen_line_end(&line);
    return line.facts > 0;
}

/* Those have a section of their own. */
static GArray *without_writes(GArray *events)
{
    for (unsigned i = events->len; i-- > 0;)
        if (event_at(events, i)->is_of_writes)
            g_array_remove_index(events, i);
    return events;
}

static void put_spots(const Screen *screen)
{
    g_autoptr(GArray) events = without_writes(result_sampled_events(screen->result));
    g_autoptr(GPtrArray) spots = spots_new(screen->selection, SPOTS_BY_FUNCTION, NULL);
    if (!spots)
        return;
    UsualEvents usual = usual_events(events);
    bool has_cpi = put_cpi(screen, spots, &usual);
    for (unsigned i = 0, lines = has_cpi; i < events->len && lines < MOST_LINES; i++) {
        const Event *event = event_at(events, i);
        bool is_believable =
            event->sampled.samples >= EVENT_ENOUGH_SAMPLES || event_coverage(event) == 1;
        if (is_believable && !(has_cpi && (event == usual.cycles || event == usual.instructions)))
            lines += put_functions(screen, spots, event);
    }
}

void screen_put_hardware(const Screen *screen)
{
    Counts counts = counts_of_result(screen->result);
    g_autoptr(GArray) events = without_writes(counts_events(&counts));
    if (!events_have_any(events))
        return;
    bool has_estimates = false;
    for (unsigned i = 0; i < events->len; i++)
        has_estimates |= event_at(events, i)->is_estimate;
    screen_put_heading(screen->terminal, "Events",
                       has_estimates ? "estimates; more in --view counters, hardware"
                                     : "more in --view counters, hardware");
    if (!selection_is_filtered(screen->selection)) {
        put_counts(screen->terminal, &counts, events);
        put_pipelines(screen->terminal, &counts);
    }
    put_spots(screen);
}
