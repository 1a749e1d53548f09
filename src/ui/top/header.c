#include "ui/top/header.h"

#include <math.h>
#include <string.h>

#include "analysis/timeless.h"
#include "output/text.h"

#define NOTABLE_INTERVAL_US (2 * G_USEC_PER_SEC)
#define LEAST_SPARKS 12

/* One of a row of short statements. It is left out if it does not fit. */
G_GNUC_PRINTF(3, 4) static void put_fact(Pen *pen, Ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *fact = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *separator = pen->x > 1 ? canvas_glyphs()->separator : "";
    if (text_width(separator) + text_width(fact) > pen_room(pen))
        return;
    pen_put(pen, INK_FAINT, separator);
    pen_put(pen, ink, fact);
}

/* Puts `text` at the end of the line, and takes that room from the pen. */
static void put_last(Pen *pen, Ink ink, const char *text)
{
    g_autofree char *safe = text_escape(text);
    Pen last = *pen;
    last.x = MAX(pen->end - text_width(safe), pen->x);
    pen->end = last.x - 2;
    pen_put(&last, ink, safe);
}

static char *describe_state(const Browser *browser, Ink *ink)
{
    const Session *session = browser->session;
    const StoreRun *run = browser->snapshot ? &browser->snapshot->result->run : NULL;
    *ink = INK_WARNING;
    if (browser->is_paused)
        return g_strdup("paused");
    if (session && session->finishing_module)
        return *session->finishing_module
                   ? g_strdup_printf("finding names in %s", session->finishing_module)
                   : g_strdup("writing the result");
    *ink = INK_RUNNING;
    if (browser_is_recording(browser))
        return g_strconcat(canvas_symbol("● ", "* "), "recording", NULL);
    *ink = INK_FAILURE;
    if (!run || (session && session->failure->len > 0))
        return g_strdup("the recording failed");
    const char *signal = run->exit_signal > 0 ? sigabbrev_np((int)run->exit_signal) : NULL;
    if (signal)
        return g_strconcat("killed by SIG", signal, NULL);
    *ink = run->exit_status > 0 ? INK_FAILURE : INK_PLAIN;
    if (run->exit_status != STORE_UNKNOWN)
        return g_strdup_printf("exit status %" G_GINT64_FORMAT, run->exit_status);
    if (run->imported_format)
        return g_strdup("imported");
    if (session && session->program_runs)
        return g_strdup("recorded; the program runs on");
    return g_strdup(run->finished == 1 ? "recorded" : "unfinished");
}

static void put_title(const Browser *browser, Pen pen)
{
    Ink ink = INK_PLAIN;
    g_autofree char *state = describe_state(browser, &ink);
    put_last(&pen, ink, state);
    pen_put(&pen, INK_ACCENT, "Dwell  ");
    if (browser->session && browser->session->attached)
        pen_print(&pen, INK_PLAIN, "%d  ", browser->session->attached);
    const Result *result = browser->snapshot ? browser->snapshot->result : NULL;
    if (result)
        pen_put(&pen, INK_STRONG, result->run.command ?: result->path);
    if (result && !browser->session && pen_room(&pen) > LEAST_SPARKS)
        pen_print(&pen, INK_FAINT, "  %s", result->path);
}

static void put_sparks(const Snapshot *snapshot, Pen *pen)
{
    static const char *const levels[][2] = {{"▁", "_"}, {"▂", "."}, {"▃", ":"}, {"▄", "-"},
                                            {"▅", "="}, {"▆", "+"}, {"▇", "*"}, {"█", "#"}};
    int count = SNAPSHOT_SLICES;
    while (count > pen_room(pen) - 2)
        if ((count /= 2) < LEAST_SPARKS)
            return;
    int merged = SNAPSHOT_SLICES / count;
    double cores[SNAPSHOT_SLICES] = {0}, peak = 1;
    for (int i = 0; i < SNAPSHOT_SLICES; i++)
        if (snapshot->is_growing && i < count) /* The latest, rather than all at less detail. */
            cores[i] = snapshot->cores[SNAPSHOT_SLICES - count + i];
        else if (!snapshot->is_growing)
            cores[i / merged] += snapshot->cores[i] / merged;
    for (int i = 0; i < count; i++)
        peak = fmax(peak, cores[i]);
    pen->x = pen->end - count;
    for (int i = 0; i < count; i++) {
        const char *const *level = levels[cores[i] > 0 ? lround(cores[i] / peak * 7) : 0];
        pen_put(pen, cores[i] > 0 ? INK_RUNNING : INK_FAINT,
                isnan(cores[i]) ? " " : canvas_symbol(level[0], level[1]));
    }
}

static void put_use(const Browser *browser, Pen pen)
{
    const Snapshot *snapshot = browser->snapshot;
    bool is_timeless = store_run_is_timeless(&snapshot->result->run);
    if (!is_timeless || snapshot->elapsed_ns > 0)
        put_fact(&pen, INK_PLAIN, "%s elapsed", units_time(snapshot->elapsed_ns).text);
    if (!result_has_cpu_time(snapshot->result))
        return;
    put_fact(&pen, INK_PLAIN, "%s CPU", units_time(snapshot->whole.amount).text);
    double now = snapshot->cores[SNAPSHOT_SLICES - 1];
    if (snapshot->is_growing && isfinite(now))
        put_fact(&pen, INK_STRONG, "%.2f cores %s", now,
                 browser_is_recording(browser) ? "now" : "last seen");
    else if (snapshot->elapsed_ns > 0)
        put_fact(&pen, INK_STRONG, "%.2f cores",
                 share_of(snapshot->whole.amount, snapshot->elapsed_ns));
    if (snapshot->result->rank_count > 2 && pen_room(&pen) > 3 * LEAST_SPARKS)
        put_fact(&pen, INK_PLAIN, "%s ranks", units_count(snapshot->result->rank_count - 1).text);
    if (snapshot->quality.threads > 1 && pen_room(&pen) > 3 * LEAST_SPARKS)
        put_fact(&pen, INK_PLAIN, "%s threads", units_count(snapshot->quality.threads).text);
    if (is_timeless)
        put_fact(&pen, INK_FAINT, "no timeline");
    else
        put_sparks(snapshot, &pen);
}

static void put_warning_count(const Browser *browser, Pen *pen)
{
    unsigned failures =
        (browser->read_failure != NULL) + (browser->session && browser->session->failure->len > 0);
    unsigned count = failures + browser->warnings->len;
    g_autofree char *text = g_strdup_printf("! %u warning%s (w)", count, count == 1 ? "" : "s");
    if (count > 0)
        put_last(pen, failures ? INK_FAILURE : INK_WARNING, text);
}

static void put_quality(const Browser *browser, Pen pen)
{
    const Snapshot *snapshot = browser->snapshot;
    const StoreRun *run = &snapshot->result->run;
    const Quality *quality = &snapshot->quality;
    if (snapshot->whole.samples > 0 || !store_run_is_timeless(run))
        put_fact(&pen, INK_FAINT, "%s sample%s", units_count(snapshot->whole.samples).text,
                 snapshot->whole.samples == 1 ? "" : "s");
    if (run->lost_samples > 0)
        put_fact(&pen, INK_WARNING, "%s lost", units_count(run->lost_samples).text);
    else if (run->lost_samples == 0)
        put_fact(&pen, INK_FAINT, "none lost");
    if (browser_is_recording(browser) && browser->interval_us >= NOTABLE_INTERVAL_US)
        put_fact(&pen, INK_WARNING, "updated every %.0f s",
                 (double)browser->interval_us / G_USEC_PER_SEC);
    if (isfinite(quality->complete_stacks))
        put_fact(&pen, INK_FAINT, "%s whole stacks", units_share(quality->complete_stacks).text);
    if (quality->sample_rate > 0)
        put_fact(&pen, INK_FAINT, "%s Hz", units_count(quality->sample_rate).text);
    g_autofree char *sampler = text_escape(run->sampler ?: "unknown");
    g_autofree char *grade = text_escape(run->cpu_time_grade ?: "unknown");
    if (!run->imported_format)
        put_fact(&pen, INK_FAINT, "%s sampler", sampler);
    if (result_has_cpu_time(snapshot->result))
        put_fact(&pen, INK_FAINT, "CPU time: %s", grade);
}

static Pen inner_pen(int y)
{
    return (Pen){.y = y, .x = 1, .end = canvas_width() - 1};
}

void header_draw(const Browser *browser, int height)
{
    if (height < 1)
        return;
    Pen title = inner_pen(0), quality = inner_pen(2);
    put_warning_count(browser, height < HEADER_HEIGHT ? &title : &quality);
    put_title(browser, title);
    if (browser->snapshot && height >= HEADER_HEIGHT) {
        put_use(browser, inner_pen(1));
        put_quality(browser, quality);
    }
}
