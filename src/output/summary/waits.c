#include "analysis/units.h"
#include "analysis/waits/thread_time.h"
#include "analysis/waits/waiting.h"
#include "output/summary/sections.h"
#include "output/text.h"

#define MOST_FINDINGS 3
#define MOST_FACTS 3
#define LEAST_SHARE 0.05

void screen_put_thread_time(const Screen *screen)
{
    Terminal *terminal = screen->terminal;
    ThreadTime time = thread_time_sum(screen->selection, 0);
    int64_t life_ns = time.running_ns + time.ready_ns + time.blocked_ns;
    if (time.threads == 0 || !(share_of(life_ns - time.running_ns, life_ns) >= LEAST_SHARE))
        return;
    screen_put_fact(terminal, STYLE_PLAIN, "thread time: %s running",
                    units_share(share_of(time.running_ns, life_ns)).text);
    screen_put_fact(terminal, STYLE_PLAIN, "%s ready",
                    units_share(share_of(time.ready_ns, life_ns)).text);
    screen_put_fact(terminal, STYLE_PLAIN, "%s blocked",
                    units_share(share_of(time.blocked_ns, life_ns)).text);
    terminal_end_line(terminal);
}

void screen_put_findings(const Screen *screen)
{
    Terminal *terminal = screen->terminal;
    const GArray *list = screen->findings ? screen->findings->list : NULL;
    if (!list || list->len == 0)
        return;
    screen_put_heading(terminal, "Findings",
                       list->len > MOST_FINDINGS ? "--view findings has more" : "");
    for (unsigned i = 0; i < MIN(list->len, MOST_FINDINGS); i++) {
        terminal_move_to(terminal, SCREEN_INDENT);
        terminal_put(terminal, STYLE_ACCENT, "* ");
        terminal_paragraph(terminal, i == 0 ? STYLE_STRONG : STYLE_PLAIN,
                           g_array_index(list, Finding, i).text);
    }
}

static void put_cpu_use(const Screen *screen)
{
    static const char *const names[STORE_BINS] = {
        [STORE_BIN_IDLE] = "idle",   [STORE_BIN_POOR] = "poor", [STORE_BIN_OK] = "ok",
        [STORE_BIN_IDEAL] = "ideal", [STORE_BIN_OVER] = "over",
    };
    const Result *result = screen->result;
    int64_t by_bin[STORE_BINS] = {0}, all_ns = 0;
    for (uint32_t i = 1; i < result->concurrency_count; i++) {
        by_bin[result->concurrency[i].bin] += result->concurrency[i].elapsed_ns;
        all_ns += result->concurrency[i].elapsed_ns;
    }
    ScreenLine line = {.terminal = screen->terminal, .label = "use of CPUs"};
    for (int bin = STORE_BIN_IDLE; bin <= STORE_BIN_OVER; bin++)
        if (share_of(by_bin[bin], all_ns) >= 0.01)
            screen_line_add(&line, names[bin], units_share(share_of(by_bin[bin], all_ns)).text);
    screen_line_end(&line);
}

typedef struct {
    const char *reason;
    int64_t ns;
} ReasonTime;

static int longest_first(const void *left, const void *right)
{
    const ReasonTime *a = left, *b = right;
    return (a->ns < b->ns) - (a->ns > b->ns);
}

static void put_waits(const Screen *screen)
{
    g_autoptr(GArray) waits = waiting_select(screen->selection, NULL);
    g_autoptr(GArray) reasons = g_array_new(false, false, sizeof(ReasonTime));
    for (unsigned i = 0; waits && i < waits->len; i++) {
        const WaitSum *sum = &g_array_index(waits, WaitSum, i);
        if (sum->idle)
            continue;
        unsigned at = 0;
        while (at < reasons->len &&
               g_array_index(reasons, ReasonTime, at).reason != sum->total.reason)
            at++;
        if (at == reasons->len)
            g_array_append_vals(reasons, &(ReasonTime){.reason = sum->total.reason}, 1);
        g_array_index(reasons, ReasonTime, at).ns += sum->total.wait_ns;
    }
    g_array_sort(reasons, longest_first);
    ScreenLine line = {.terminal = screen->terminal, .label = "waits"};
    for (unsigned i = 0; i < MIN(reasons->len, MOST_FACTS); i++) {
        const ReasonTime *time = &g_array_index(reasons, ReasonTime, i);
        screen_line_add(&line, time->reason, units_time(time->ns).text);
    }
    if (reasons->len == 0)
        screen_line_add(&line, "none", "");
    screen_line_end(&line);
}

static void put_path(const Screen *screen)
{
    const GArray *path = screen->findings ? screen->findings->path : NULL;
    ScreenLine line = {.terminal = screen->terminal, .label = "critical path"};
    for (unsigned i = 0; path && i < MIN(path->len, MOST_FACTS); i++) {
        const PathFunction *function = &g_array_index(path, PathFunction, i);
        uint32_t id = function->function_id;
        double share = share_of(function->self_ns, screen->result->run.elapsed_ns);
        if (i == 0 || share >= LEAST_SHARE)
            screen_line_add(&line, id ? screen->result->functions[id].name : STORE_NO_STACK,
                            units_share(share).text);
    }
    screen_line_end(&line);
}

void screen_put_threading(const Screen *screen)
{
    if (!result_has_analysis(screen->result, "threading"))
        return;
    screen_put_heading(screen->terminal, "Threading", "");
    if (!selection_is_filtered(screen->selection))
        put_cpu_use(screen);
    if (screen->result->run.wait_source)
        put_waits(screen);
    put_path(screen);
}

void screen_put_io(const Screen *screen)
{
    const Result *result = screen->result;
    if (!result_has_analysis(result, "io") || !result->run.wait_source ||
        selection_needs_times(screen->selection))
        return;
    StoreIo sum = {0};
    for (uint32_t i = 1; i < result->io_total_count; i++) {
        const StoreIo *io = &result->io_totals[i];
        if (!selection_admits(screen->selection, io->thread_id, io->stack_id))
            continue;
        sum.reads += io->reads;
        sum.read_bytes += io->read_bytes;
        sum.writes += io->writes;
        sum.written_bytes += io->written_bytes;
        sum.wait_ns += io->wait_ns;
    }
    Terminal *terminal = screen->terminal;
    screen_put_heading(terminal, "I/O", "");
    screen_put_fact(terminal, STYLE_PLAIN, "%s in %s read%s", units_bytes(sum.read_bytes).text,
                    units_count(sum.reads).text, sum.reads == 1 ? "" : "s");
    screen_put_fact(terminal, STYLE_PLAIN, "%s in %s write%s", units_bytes(sum.written_bytes).text,
                    units_count(sum.writes).text, sum.writes == 1 ? "" : "s");
    screen_put_fact(terminal, STYLE_PLAIN, "%s blocked", units_time(sum.wait_ns).text);
    terminal_end_line(terminal);
}
