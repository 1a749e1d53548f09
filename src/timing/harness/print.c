#include "timing/harness/print.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>

/* By value, so that several may be made for one printf. */
typedef struct {
    char text[160];
} Phrase;

enum {
    MAX_WARNINGS = 8
};

typedef struct {
    Phrase items[MAX_WARNINGS];
    int count;
} Warnings;

static const char *const VERDICTS[] = {
    [DWELL_VERDICT_UNDECIDED] = "undecided",
    [DWELL_VERDICT_SAME] = "same",
    [DWELL_VERDICT_FASTER] = "faster",
    [DWELL_VERDICT_SLOWER] = "slower",
};

__attribute__((format(printf, 1, 2))) static Phrase phrase(const char *format, ...)
{
    Phrase made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

/* Four digits, or all that are before the point. */
static Phrase number(double value)
{
    int decimals = value == 0 ? 0 : (value < 1000) + (value < 100) + (value < 10);
    return phrase("%.*f", decimals, value);
}

static Phrase duration(double ns)
{
    static const char *const UNITS[] = {"ns", "us", "ms", "s"};
    int unit = 0;
    for (; unit < 3 && ns >= 1000; unit++)
        ns /= 1000;
    return phrase("%s %s", number(ns).text, UNITS[unit]);
}

/* The length of the UTF-8 character here, or 0 if it is not one. */
static int character_length(const unsigned char *at)
{
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return 0;
    int length = 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    int lowest = at[0] == 0xe0 ? 0xa0 : at[0] == 0xf0 ? 0x90 : 0x80;
    int highest = at[0] == 0xed ? 0x9f : at[0] == 0xf4 ? 0x8f : 0xbf;
    for (int i = 1; i < length; i++, lowest = 0x80, highest = 0xbf)
        if (at[i] < lowest || at[i] > highest)
            return 0;
    return length;
}

/* So that it can neither steer a terminal nor end a JSON string. */
static void put_name(FILE *out, const char *name, bool json)
{
    for (const unsigned char *at = (const unsigned char *)name; *at;) {
        int length = character_length(at);
        if (length == 0)
            fputs("\uFFFD", out);
        else if (at[0] < ' ' || at[0] == 0x7f || (at[0] == 0xc2 && at[1] < 0xa0))
            fprintf(out, "\\u%04x", at[length - 1]);
        else if (json && (*at == '"' || *at == '\\'))
            fprintf(out, "\\%c", *at);
        else
            fwrite(at, 1, length, out);
        at += length > 0 ? length : 1;
    }
}

static Warnings warnings_of(const Report *report, const dwell_timing *timing)
{
    const dwell_bench_options *settings = report->settings;
    Warnings all = {0};
    if (timing->flags & DWELL_TIMING_EMPTY)
        all.items[all.count++] =
            phrase("no slower than an empty loop (under %s). If it was optimised away, pass its "
                   "input through DWELL_OPAQUE and its result to DWELL_KEEP",
                   duration(report->figures->least_ns).text);
    if (timing->flags & DWELL_TIMING_BLOCKS)
        all.items[all.count++] = phrase("it blocks in most runs, so those were kept: the times "
                                        "include its waiting, and that for a CPU afterwards");
    if (timing->blocked_runs * 100 > timing->runs)
        all.items[all.count++] = phrase("it blocks in some runs; the times leave those out");
    if (timing->flags & DWELL_TIMING_PREEMPTED)
        all.items[all.count++] = phrase("too few runs escaped preemption, so the others were kept: "
                                        "the times are CPU time. An idle CPU would give better");
    if (timing->flags & DWELL_TIMING_COARSE)
        all.items[all.count++] = phrase("a single call is short for a clock that takes %s to read; "
                                        "give it more work",
                                        duration(timing->overhead_ns).text);
    if (timing->flags & DWELL_TIMING_UNEVEN)
        all.items[all.count++] = phrase("some runs are much slower, which the best and the median "
                                        "hide: the mean is %s",
                                        duration(timing->mean_ns).text);
    if (timing->flags & DWELL_TIMING_FEW_RUNS)
        all.items[all.count++] = phrase("too few runs for an interval; raise `max_seconds`");
    if (timing->flags & DWELL_TIMING_UNSETTLED)
        all.items[all.count++] = phrase("the %u fastest runs never agreed within %g%%; prefer the "
                                        "median, or raise `seconds`",
                                        settings->k, 100 * settings->tolerance);
    return all;
}

/* NULL if there are counts. */
static const char *pmu_absence(const Report *report, const dwell_timing *timing)
{
    if (report->watch->pmu.absence || !isnan(timing->cycles) || !isnan(timing->instructions))
        return report->watch->pmu.absence;
    return "the counters were in other use, or this kind of core lacks them";
}

static int subjects_in(const Report *report)
{
    return report->names[SECOND] ? 2 : 1;
}

static void text_time(FILE *out, const char *label, double ns, double ticks)
{
    fprintf(out, "  %-8s %-9s %10s ticks", label, duration(ns).text, number(ticks).text);
}

static void text_times(FILE *out, const Report *report, const dwell_timing *timing)
{
    text_time(out, "best", timing->best_ns, timing->best_ticks);
    if (isfinite(timing->best_spread))
        fprintf(out, "   the %u fastest are within %.2f%%", report->settings->k,
                100 * timing->best_spread);
    fputc('\n', out);
    text_time(out, "median", timing->median_ns, timing->median_ticks);
    if (!isnan(timing->median_low_ns))
        fprintf(out, "   95%%: %s to %s", duration(timing->median_low_ns).text,
                duration(timing->median_high_ns).text);
    fputc('\n', out);
}

static void text_runs(FILE *out, const Report *report, const dwell_timing *timing)
{
    fprintf(out, "  runs     %" PRIu64 " of %" PRIu64 " call%s, %s", timing->runs,
            timing->calls_per_run, timing->calls_per_run == 1 ? "" : "s",
            report->settings->cold ? "cold" : "warm");
    const uint64_t counts[] = {timing->preempted_runs, timing->migrated_runs, timing->blocked_runs};
    const char *const fates[] = {"preempted", "migrated", "blocked"};
    const char *separator = "; thrown out:";
    for (int i = 0; i < 3; i++)
        if (counts[i] > 0) {
            fprintf(out, "%s %" PRIu64 " %s", separator, counts[i], fates[i]);
            separator = ",";
        }
    fputc('\n', out);
}

static void text_counts(FILE *out, const Report *report, const dwell_timing *timing)
{
    const double counts[] = {timing->cycles, timing->instructions, timing->branch_misses,
                             timing->cache_misses};
    const char *const events[] = {"cycles", "instructions", "branch misses", "cache misses"};
    const char *separator = "  counts  ", *absence = pmu_absence(report, timing);
    if (absence)
        fprintf(out, "%s none: %s", separator, absence);
    for (int i = 0; i < PMU_EVENTS; i++)
        if (!isnan(counts[i])) {
            fprintf(out, "%s %s %s", separator, number(counts[i]).text, events[i]);
            separator = ",";
        }
    fputc('\n', out);
}

static void text_verdict(FILE *out, const Report *report)
{
    static const char *const RELATIONS[] = {
        [DWELL_VERDICT_UNDECIDED] = " cannot be ranked against ",
        [DWELL_VERDICT_SAME] = " is no different from ",
        [DWELL_VERDICT_FASTER] = " is faster than ",
        [DWELL_VERDICT_SLOWER] = " is slower than ",
    };
    const dwell_ratio *ratio = &report->figures->ratio;
    put_name(out, report->names[SECOND], false);
    fputs(RELATIONS[ratio->verdict], out);
    put_name(out, report->names[FIRST], false);
    if (isfinite(ratio->value))
        fprintf(out, ": %#.4g times as long", ratio->value);
    const dwell_timing *timings = report->figures->timings;
    bool is_uneven = (timings[FIRST].flags | timings[SECOND].flags) & DWELL_TIMING_UNEVEN;
    if (isfinite(ratio->high))
        fprintf(out, " (95%%: %#.4g to %#.4g)", ratio->low, ratio->high);
    if (isfinite(ratio->value) && is_uneven)
        fprintf(out, " in a usual run, and %#.4g times in the mean",
                timings[SECOND].mean_ns / timings[FIRST].mean_ns);
    fputc('\n', out);
}

static void print_text(FILE *out, const Report *report)
{
    for (int subject = FIRST; subject < subjects_in(report); subject++) {
        const dwell_timing *timing = &report->figures->timings[subject];
        put_name(out, report->names[subject], false);
        fputc('\n', out);
        if (!(timing->flags & DWELL_TIMING_EMPTY))
            text_times(out, report, timing);
        text_runs(out, report, timing);
        text_counts(out, report, timing);
        Warnings warnings = warnings_of(report, timing);
        for (int i = 0; i < warnings.count; i++)
            fprintf(out, "  warning  %s\n", warnings.items[i].text);
    }
    if (report->names[SECOND])
        text_verdict(out, report);
    fputc('\n', out);
}

static void json_number(FILE *out, const char *key, double value)
{
    fprintf(out, ",\"%s\":%s", key, isfinite(value) ? phrase("%.10g", value).text : "null");
}

static void json_flags(FILE *out, uint32_t flags)
{
    static const char *const NAMES[] = {"unsettled", "few_runs", "empty", "blocks",
                                        "preempted", "coarse",   "uneven"};
    const char *separator = "";
    fputs(",\"flags\":[", out);
    for (size_t bit = 0; bit < sizeof NAMES / sizeof *NAMES; bit++)
        if (flags & (1U << bit)) {
            fprintf(out, "%s\"%s\"", separator, NAMES[bit]);
            separator = ",";
        }
    fputc(']', out);
}

static void json_row(FILE *out, const Report *report, int subject)
{
    const dwell_timing *timing = &report->figures->timings[subject];
    fputs("{\"name\":\"", out);
    put_name(out, report->names[subject], true);
    fputc('"', out);
    json_flags(out, timing->flags);
#define MEMBER(name) json_number(out, #name, timing->name)
    MEMBER(best_ns), MEMBER(best_spread), MEMBER(best_ticks);
    MEMBER(median_ns), MEMBER(median_low_ns), MEMBER(median_high_ns), MEMBER(median_ticks);
    MEMBER(mean_ns), MEMBER(overhead_ns), MEMBER(calls_per_run);
    MEMBER(runs), MEMBER(blocked_runs), MEMBER(preempted_runs), MEMBER(migrated_runs);
    MEMBER(cycles), MEMBER(instructions), MEMBER(branch_misses), MEMBER(cache_misses);
#undef MEMBER
    const char *absence = pmu_absence(report, timing);
    fprintf(out, ",\"why_no_counts\":%s}", absence ? phrase("\"%s\"", absence).text : "null");
}

static void json_warnings(FILE *out, const Report *report)
{
    const char *separator = "";
    for (int subject = FIRST; subject < subjects_in(report); subject++) {
        Warnings warnings = warnings_of(report, &report->figures->timings[subject]);
        for (int i = 0; i < warnings.count; i++, separator = ",") {
            fprintf(out, "%s\"", separator);
            put_name(out, report->names[subject], true);
            fprintf(out, ": %s\"", warnings.items[i].text);
        }
    }
}

static void print_json(FILE *out, const Report *report)
{
    fputs("{\"view\":\"benchmark\",\"warnings\":[", out);
    json_warnings(out, report);
    fputs("],\"rows\":[", out);
    for (int subject = FIRST; subject < subjects_in(report); subject++) {
        fputs(subject == FIRST ? "" : ",", out);
        json_row(out, report, subject);
    }
    fprintf(
        out, "],\"caches\":\"%s\",\"clock\":\"%s\"", report->settings->cold ? "cold" : "warm",
        dwell_clock_name(report->watch->uses_cycles ? DWELL_CLOCK_CYCLES : DWELL_CLOCK_MONOTONIC));
    json_number(out, "k", report->settings->k);
    json_number(out, "tolerance", report->settings->tolerance);
    if (report->names[SECOND]) {
        const dwell_ratio *ratio = &report->figures->ratio;
        json_number(out, "ratio", ratio->value);
        json_number(out, "ratio_low", ratio->low);
        json_number(out, "ratio_high", ratio->high);
        fprintf(out, ",\"verdict\":\"%s\"", VERDICTS[ratio->verdict]);
    }
    fputs("}\n", out);
}

void print_figures(const Report *report)
{
    if (report->settings->format == DWELL_BENCH_SILENT)
        return;
    /* The host's locale may have a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0), hosts = uselocale(plain);
    FILE *out = report->settings->output;
    flockfile(out);
    if (report->settings->format == DWELL_BENCH_JSON)
        print_json(out, report);
    else
        print_text(out, report);
    fflush(out);
    funlockfile(out);
    uselocale(hosts);
    if (plain)
        freelocale(plain);
}

void print_refusal(const char *name, const char *problem)
{
    fputs("dwell: cannot run the benchmark '", stderr);
    put_name(stderr, name, false);
    fprintf(stderr, "': %s.\n", problem);
}
