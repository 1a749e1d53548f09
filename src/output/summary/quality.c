/* How the samples were taken, and how whole they are. */
#include <math.h>

#include "analysis/timeless.h"
#include "analysis/units.h"
#include "analysis/waits/thread_time.h"
#include "output/summary/sections.h"
#include "output/text.h"

#define NOTABLE_STOLEN_SHARE 0.02

static void put_origin(Terminal *terminal, const StoreRun *run)
{
    g_autofree char *name = g_path_get_basename(run->imported_from ?: "a file");
    g_autofree char *origin = g_str_equal(name, run->imported_format)
                                  ? g_strdup(name)
                                  : g_strdup_printf("%s (%s)", name, run->imported_format);
    g_autofree char *shown = text_escape(origin);
    screen_put_fact(terminal, STYLE_PLAIN, "imported from %s", shown);
}

static void put_sampling(const Screen *screen)
{
    Terminal *terminal = screen->terminal;
    const StoreRun *run = &screen->result->run;
    int64_t samples = screen->selection->kept.samples, rate = screen->quality.sample_rate;
    if (!selection_counts_samples(screen->selection))
        screen_put_fact(terminal, STYLE_PLAIN, "no counts of samples");
    else if (rate > 0)
        screen_put_fact(terminal, STYLE_PLAIN, "%s sample%s at %s Hz", units_count(samples).text,
                        samples == 1 ? "" : "s", units_count(rate).text);
    else
        screen_put_fact(terminal, STYLE_PLAIN, "%s samples", units_count(samples).text);
    if (run->lost_samples > 0)
        screen_put_fact(terminal, STYLE_WARNING, "%s lost", units_count(run->lost_samples).text);
    else if (run->lost_samples == 0)
        screen_put_fact(terminal, STYLE_PLAIN, "none lost");
    if (store_run_is_timeless(run))
        screen_put_fact(terminal, STYLE_PLAIN, "no timeline");
    if (run->imported_format)
        put_origin(terminal, run);
    else if (run->sampler)
        screen_put_fact(terminal, STYLE_PLAIN, "%s sampler", run->sampler);
    if (run->cpu_time_grade)
        screen_put_fact(terminal, STYLE_PLAIN, "CPU time: %s", run->cpu_time_grade);
    terminal_end_line(terminal);
}

static void put_runtime_support(const Screen *screen)
{
    const char *support = screen->result->run.runtime_support;
    if (!support)
        return;
    g_autofree char *text = text_escape(support);
    g_auto(GStrv) phrases = g_strsplit(text, "; ", 0);
    for (char **phrase = phrases; *phrase; phrase++)
        screen_put_fact(screen->terminal, STYLE_PLAIN, "%s%s",
                        phrase == phrases ? "runtime support for " : "", *phrase);
    terminal_end_line(screen->terminal);
}

void screen_put_quality(const Screen *screen)
{
    Terminal *terminal = screen->terminal;
    const Quality *quality = &screen->quality;
    screen_put_heading(terminal, "Data quality", "");
    put_sampling(screen);
    if (screen->selection->kept.samples > 0) {
        double unnamed = share_of(quality->unnamed_ns, MAX(screen->selection->kept.amount, 1));
        if (!isnan(quality->complete_stacks))
            screen_put_fact(terminal, quality->complete_stacks < 0.99 ? STYLE_WARNING : STYLE_PLAIN,
                            "%s whole stacks", units_share(quality->complete_stacks).text);
        screen_put_fact(terminal, unnamed >= 0.05 ? STYLE_WARNING : STYLE_PLAIN, "%s unnamed",
                        units_share(unnamed).text);
    }
    double measured = share_of(quality->measured_cpu_ns, quality->rusage_cpu_ns);
    if (!isnan(measured) && !selection_is_filtered(screen->selection))
        screen_put_fact(terminal, STYLE_PLAIN, "measured %s of rusage's %s",
                        units_share(measured).text, units_time(quality->rusage_cpu_ns).text);
    double stolen = stolen_share(&screen->result->run);
    if (stolen >= NOTABLE_STOLEN_SHARE)
        screen_put_fact(terminal, STYLE_PLAIN, "%s stolen by the hypervisor",
                        units_share(stolen).text);
    if (terminal->column > 0)
        terminal_end_line(terminal);
    put_runtime_support(screen);
}
