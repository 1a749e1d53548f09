#include "output/summary/summary.h"

#include "analysis/calls/caveats.h"
#include "analysis/hardware/writes.h"
#include "analysis/heap/caveats.h"
#include "analysis/languages.h"
#include "analysis/mpi/caveats.h"
#include "analysis/mpi/library.h"
#include "analysis/own_cost.h"
#include "analysis/regions/caveats.h"
#include "analysis/regions/tree.h"
#include "analysis/system/kernel_time.h"
#include "analysis/timeless.h"
#include "analysis/warnings.h"
#include "output/summary/sections.h"
#include "store/python_frames.h"

#define PIPE_WIDTH 80
#define WIDEST_SCREEN 140
#define FUNCTIONS 10
#define FUNCTIONS_BESIDE_WARNINGS 7
#define FUNCTIONS_BESIDE_SECTIONS 4
#define LEAST_SAMPLES_BESIDE_SECTIONS 10

/* Without those that the findings already state. */
static GPtrArray *collect_warnings(const Selection *selection, const Findings *findings)
{
    GPtrArray *warnings = g_ptr_array_new_with_free_func(g_free);
    warnings_collect(selection, warnings);
    languages_warn_of_all(selection->result, warnings);
    calls_warn(selection, warnings);
    regions_warn_of_filter(selection, warnings);
    if (selection->result->heap_count > 1)
        regions_warn_unapplied(selection, "the heap", warnings);
    if (selection->result->rank_count > 1)
        regions_warn_unapplied(selection, "the time in MPI", warnings);
    writes_warn(selection, warnings);
    warnings_add_grade(&selection->result->run, warnings);
    if (result_has_analysis(selection->result, "heap") && heap_require(selection->result, warnings))
        heap_warn(selection, HEAP_FILTERS_OF_SITES, warnings);
    if (result_has_analysis(selection->result, "mpi") && mpi_require(selection->result, warnings)) {
        mpi_warn(selection, warnings);
        mpi_warn_of_waits(selection, warnings);
    }
    for (unsigned i = 0, at; findings && i < findings->list->len; i++)
        if (g_ptr_array_find_with_equal_func(
                warnings, g_array_index(findings->list, Finding, i).text, g_str_equal, &at))
            g_ptr_array_remove_index(warnings, at);
    return warnings;
}

/* The kernel's functions are then a detail, which would crowd out the program's own. */
static bool is_about_program(const Selection *selection)
{
    return !selection->result->run.scope && !selection->matched[FILTER_MODULE] &&
           !selection->matched[FILTER_FUNCTION];
}

static void put_sections(const Screen *screen, bool has_sections, bool is_kernel_folded)
{
    const Selection *selection = screen->selection;
    int64_t least_samples = has_sections ? LEAST_SAMPLES_BESIDE_SECTIONS : 1;
    screen_put_title(screen);
    if (screen->result->run.scope)
        screen_put_machine(screen);
    else
        screen_put_thread_time(screen);
    screen_put_findings(screen);
    screen_put_writes(screen);
    screen_put_regions(screen);
    screen_put_mpi(screen);
    screen_put_threading(screen);
    screen_put_io(screen);
    screen_put_heap(screen);
    screen_put_calls(screen);
    if (screen->overview->hottest->len > 0 &&
        (selection->kept.samples >= least_samples || !selection_counts_samples(selection)))
        screen_put_functions(screen);
    screen_put_code(screen);
    if (is_kernel_folded && !has_sections)
        screen_put_kernel(screen);
    screen_put_hardware(screen);
    if (screen->overview->hot_path->len > 1 && !has_sections)
        screen_put_hot_path(screen);
    screen_put_quality(screen);
}

void output_summary(const Selection *selection, const Filter *filter, unsigned top, FILE *out)
{
    const Result *result = selection->result;
    g_autoptr(GError) damage = NULL;
    g_autoptr(Findings) findings = findings_new(selection, &damage);
    g_autoptr(GPtrArray) warnings = collect_warnings(selection, findings);
    if (damage)
        g_ptr_array_add(warnings, g_strconcat("No findings: ", damage->message, NULL));
    bool has_sections = result_has_analysis(result, "threading") ||
                        result_has_analysis(result, "io") || result->heap_count > 1 ||
                        result->call_count > 1 || result->counter_total_count > 1 ||
                        result->rank_count > 1;
    bool is_crowded = warnings->len > 1 || result->run.scope || result_has_regions(result) ||
                      (findings && findings->list->len > 0);
    unsigned functions = is_crowded ? FUNCTIONS_BESIDE_WARNINGS : FUNCTIONS;
    functions = has_sections ? FUNCTIONS_BESIDE_SECTIONS : functions;
    g_autoptr(Selection) net = own_cost_remove(selection);
    const Selection *program = net ?: selection;
    bool is_net = program->kept.amount < selection->kept.amount;
    g_autoptr(Selection) outside = is_about_program(selection) ? mpi_time_remove(program) : NULL;
    program = outside ?: program;
    g_autoptr(Selection) folded = is_about_program(selection) ? kernel_time_fold(program) : NULL;
    program = folded ?: program;
    g_autoptr(Overview) overview = overview_new(program, findings, top ? top : functions);
    g_autoptr(Terminal) terminal = terminal_new(out, PIPE_WIDTH);
    terminal->width = MIN(terminal->width, WIDEST_SCREEN);
    Screen screen = {terminal,
                     selection,
                     result,
                     overview,
                     findings,
                     quality_measure(selection),
                     program->kept.amount,
                     outside  ? "; MPI's is left out"
                     : is_net ? "; Dwell's is left out"
                              : ""};

    put_sections(&screen, has_sections, folded != NULL);
    if (warnings->len > 0)
        terminal_end_line(terminal);
    terminal_warnings(terminal, warnings);
    if (filter || !overview->next_view)
        screen_put_next_step(&screen, filter);
}

bool output_summary_of_file(const char *path, FILE *out, GError **error)
{
    g_autoptr(Result) result = result_open_for_people(path, (FrameChoice){0}, error);
    g_autoptr(Selection) selection = result ? selection_new(result, &FILTER_NONE, error) : NULL;
    if (selection)
        output_summary(selection, &FILTER_NONE, 0, out);
    return selection != NULL;
}
