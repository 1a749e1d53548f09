#include "clocks/survey.h"

#include <math.h>

/* A smaller gain is not worth calibrating for, and would come and go from run to run. */
#define CLEARLY_BETTER 0.85

static const Column columns[] = {
    {"clock", COLUMN_TEXT, "Clock"},
    {"measures", COLUMN_TEXT, "Measures", .optional = true},
    {"resolution_ns", COLUMN_TIME, "Resolution", .marks_unknown = true},
    {"cost_ns", COLUMN_TIME, "Cost"},
    {"drift_ppm", COLUMN_RATIO, "Drift ppm", .marks_unknown = true},
    {"drift_margin_ppm", COLUMN_RATIO, "Margin", .marks_unknown = true},
    {"shortest_interval_ns", COLUMN_TIME, "1% from", .marks_unknown = true},
    {"tick_ns", COLUMN_RATIO},
    {"invariant", COLUMN_FLAG},
    {"synchronized", COLUMN_FLAG},
    {"skew_bound_ns", COLUMN_TIME},
    {"recommended", COLUMN_FLAG},
    {"reason", COLUMN_TEXT},
    {0},
};

static const char *const measures[] = {
    [CLOCK_OF_KERNEL] = "elapsed",
    [CLOCK_OF_COUNTER] = "elapsed",
    [CLOCK_OF_THREAD] = "thread's CPU",
    [CLOCK_OF_PROCESS] = "process's CPU",
};

typedef struct {
    dwell_clock clock;
    const char *reason;
} Advice;

ClockSurvey clock_survey_take(void)
{
    ClockSurvey survey = {.invariant = dwell_cycles_invariant(),
                          .synchronized = dwell_cycles_synchronized()};
    for (dwell_clock which = 0; clock_exists(which); which++)
        survey.figures[which] = clock_figures_measure(dwell_clock_ticks, which);
    survey.skew = counter_skew_measure(dwell_clock_ticks);
    return survey;
}

static int64_t whole_ns(double ns)
{
    return isnan(ns) ? -1 : MAX(llround(ns), 1);
}

static int64_t counter_ns(const ClockSurvey *survey, int64_t ticks)
{
    return whole_ns((double)ticks * survey->figures[DWELL_CLOCK_CYCLES].tick_ns);
}

static int64_t shortest_ns(const ClockSurvey *survey, dwell_clock which)
{
    return whole_ns(clock_figures_shortest_ns(&survey->figures[which]));
}

/* Equal counters that step at different moments differ by up to a step. */
static bool is_skewed(const ClockSurvey *survey)
{
    const ClockFigures *counter = &survey->figures[DWELL_CLOCK_CYCLES];
    return (double)survey->skew.least_ticks * counter->tick_ns > counter->resolution_ns;
}

/* Why the counter is not to be trusted, or NULL. */
static const char *counter_fault(const ClockSurvey *survey)
{
    if (is_skewed(survey))
        return "differs between CPUs";
    if (shortest_ns(survey, DWELL_CLOCK_CYCLES) < 0)
        return "does not keep time";
    if (!survey->synchronized)
        return "is not among the kernel's clock sources, so it may drift or differ between CPUs";
    return survey->invariant ? NULL : "is not declared invariant, so its rate may change";
}

static Advice advise(const ClockSurvey *survey, Table *table)
{
    const char *fault = counter_fault(survey);
    int64_t kernel = shortest_ns(survey, DWELL_CLOCK_MONOTONIC);
    int64_t counter = shortest_ns(survey, DWELL_CLOCK_CYCLES);
    bool takes_counter =
        !fault && (kernel < 0 || (double)counter < CLEARLY_BETTER * (double)kernel);
    char *reason = NULL;
    if (fault)
        reason = g_strdup_printf("The cycle counter %s.", fault);
    else if (takes_counter)
        reason = g_strdup_printf("It keeps time on every CPU, and times the shortest intervals to "
                                 "1%%: from %s.",
                                 units_time(counter).text);
    else
        reason = g_strdup_printf("It times intervals from %s to 1%% with no calibration, and the "
                                 "cycle counter does little or no better.",
                                 units_time(kernel).text);
    return (Advice){takes_counter ? DWELL_CLOCK_CYCLES : DWELL_CLOCK_MONOTONIC,
                    table_keep(table, reason)};
}

static void add_row(Table *table, const ClockSurvey *survey, dwell_clock which, Advice advice)
{
    const ClockFigures *figures = &survey->figures[which];
    bool is_counter = clock_kind(which) == CLOCK_OF_COUNTER;
    bool has_skew = is_counter && survey->skew.cpus > 1;
    TABLE_ADD(table, {.text = dwell_clock_name(which)}, {.text = measures[clock_kind(which)]},
              {.integer = whole_ns(figures->resolution_ns)},
              {.integer = whole_ns(figures->cost_ns)}, {.real = figures->drift_ppm},
              {.real = figures->drift_margin_ppm}, {.integer = shortest_ns(survey, which)},
              {.real = figures->tick_ns}, {.integer = is_counter ? survey->invariant : -1},
              {.integer = is_counter ? survey->synchronized && !is_skewed(survey) : -1},
              {.integer = has_skew ? counter_ns(survey, survey->skew.most_ticks) : -1},
              {.integer = which == advice.clock},
              {.text = which == advice.clock ? advice.reason : NULL});
    if (isnan(figures->resolution_ns))
        messages_add(table->warnings, "%s stood still: a sandbox may be denying it.",
                     dwell_clock_name(which));
    if (clock_figures_run_wrong(figures))
        messages_add(table->warnings, "%s runs %s %s, so it times nothing to 1%%.",
                     dwell_clock_name(which), units_share(fabs(figures->drift_ppm) / 1e6).text,
                     figures->drift_ppm > 0 ? "fast" : "slow");
}

static void describe_counter(Table *table, const ClockSurvey *survey)
{
    const CounterSkew *skew = &survey->skew;
    g_autofree char *agreement =
        skew->cpus < 2 ? g_strdup("No second CPU was available to compare it on")
        : is_skewed(survey)
            ? g_strdup_printf("It differs between CPUs by at least %s",
                              units_time(counter_ns(survey, skew->least_ticks)).text)
            : g_strdup_printf("%d CPUs agree on it to within %s", skew->cpus,
                              units_time(counter_ns(survey, skew->most_ticks)).text);
    messages_add(table->notes,
                 "The cycle counter ticks at %.1f MHz%s. %s. Unfenced, it was read %s before "
                 "earlier instructions had finished.",
                 1e3 / survey->figures[DWELL_CLOCK_CYCLES].tick_ns,
                 survey->invariant ? ", whatever the core's speed" : "", agreement,
                 units_time(llround(survey->figures[DWELL_CLOCK_CYCLES_UNFENCED].early_ns)).text);
    const char *fault = counter_fault(survey);
    if (fault)
        messages_add(table->warnings, "The cycle counter %s.", fault);
}

Table *clock_survey_table(const ClockSurvey *survey)
{
    Table *table = table_new("clocks", columns);
    Advice advice = advise(survey, table);
    for (dwell_clock which = 0; clock_exists(which); which++)
        add_row(table, survey, which, advice);

    const char *name = dwell_clock_name(advice.clock);
    g_autofree char *constant = g_ascii_strup(name, -1);
    messages_add(table->details, "%s", "");
    messages_add(table->details, "Recommended: %s (DWELL_CLOCK_%s)", name, constant);
    messages_add(table->notes,
                 "%s To leave out the time for which a thread waits or is "
                 "preempted, use thread-cpu.",
                 advice.reason);
    describe_counter(table, survey);
    messages_add(table->notes,
                 "Cost is that of one reading. Drift is against CLOCK_MONOTONIC_RAW, "
                 "and means nothing within its margin. \"1%% from\" is the shortest interval that "
                 "the clock times to 1%%.");
    return table;
}
