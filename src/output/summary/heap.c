/* The summary's section on the heap. */
#include "analysis/heap/caveats.h"
#include "analysis/heap/groups.h"
#include "analysis/phrases.h"
#include "output/summary/sections.h"

#define MOST_FUNCTIONS 3
#define LEAST_SHARE 0.02

static void put_totals(const Screen *screen, const HeapSum *kept, const HeapCensus *census)
{
    Terminal *terminal = screen->terminal;
    const StoreHeap *largest = census->largest;
    bool is_part =
        screen->selection->matched[FILTER_FUNCTION] || screen->selection->matched[FILTER_MODULE];
    if (is_part)
        screen_put_fact(terminal, STYLE_STRONG, "%s at the peak",
                        units_bytes(kept->peak_bytes).text);
    else if (census->count > 1)
        screen_put_fact(terminal, STYLE_STRONG, "peak %s in %.32s, the largest of %s processes",
                        units_bytes(largest->peak_bytes).text,
                        screen->result->processes[largest->process_id].name,
                        units_count(census->count).text);
    else
        screen_put_fact(terminal, STYLE_STRONG, "peak %s at %s",
                        units_bytes(largest->peak_bytes).text, units_time(largest->peak_ns).text);
    if (!is_part && largest->peak_resident_bytes > 0)
        screen_put_fact(terminal, STYLE_PLAIN, "%s resident",
                        units_bytes(largest->peak_resident_bytes).text);
    screen_put_fact(terminal, STYLE_PLAIN, "%s in %s allocation%s",
                    units_bytes(kept->allocated_bytes).text, units_count(kept->allocations).text,
                    kept->allocations == 1 ? "" : "s");
    if (kept->leaked_blocks > 0)
        screen_put_fact(terminal, STYLE_WARNING, "%s leaked", units_bytes(kept->leaked_bytes).text);
    else if (census->by_end[STORE_HEAP_EXITED] > 0)
        screen_put_fact(terminal, STYLE_PLAIN, "no leaks%s",
                        heap_is_estimated(screen->result) ? " sampled" : "");
    if (kept->held_blocks > 0)
        screen_put_fact(terminal, STYLE_WARNING, "%s held %s", units_bytes(kept->held_bytes).text,
                        census->by_end[STORE_HEAP_KILLED] > 0 ? "when killed" : "while running on");
    terminal_end_line(terminal);
}

static void put_functions(const Screen *screen, const HeapSum *kept, Measure measure,
                          const char *label)
{
    const Result *result = screen->result;
    g_autoptr(GArray) groups = heap_groups_new(screen->selection, HEAP_BY_FUNCTION, measure);
    ScreenLine line = {.terminal = screen->terminal, .label = label};
    for (unsigned i = 0; i < groups->len && line.facts < MOST_FUNCTIONS; i++) {
        const HeapGroup *group = heap_group_at(groups, i);
        int64_t amount = heap_amount(&group->sum, measure);
        if (amount > 0 &&
            (line.facts == 0 || share_of(amount, heap_amount(kept, measure)) >= LEAST_SHARE))
            screen_line_add(&line, phrase_function(result, group->owner.frame),
                            measure_figure(measure, amount).text);
    }
    screen_line_end(&line);
}

void screen_put_heap(const Screen *screen)
{
    HeapCensus census = heap_census(screen->selection);
    if (census.count == 0)
        return;
    HeapSum kept = heap_sum_kept(screen->selection);
    screen_put_heading(screen->terminal, "Heap",
                       heap_is_estimated(screen->result) ? "estimated from samples" : "");
    put_totals(screen, &kept, &census);
    put_functions(screen, &kept, MEASURE_PEAK, census.count > 1 ? "at their peaks" : "at the peak");
    put_functions(screen, &kept, MEASURE_ALLOCATIONS, "allocations");
    put_functions(screen, &kept, MEASURE_LEAKED, "leaked");
}
