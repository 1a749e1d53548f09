#include "output/summary.h"

#include <math.h>
#include <string.h>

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
#include "analysis/units.h"
#include "analysis/waits/thread_time.h"
#include "analysis/warnings.h"
#include "output/screen.h"
#include "output/text.h"
#include "store/python_frames.h"

#define PIPE_WIDTH 80
#define WIDEST_SCREEN 140
#define WIDEST_NAME 60
#define FUNCTIONS 10
#define FUNCTIONS_BESIDE_WARNINGS 7
#define FUNCTIONS_BESIDE_SECTIONS 4
#define LEAST_SAMPLES_BESIDE_SECTIONS 10
#define NOTABLE_STOLEN_SHARE 0.02
#define PATH_LINES 3

static const char *plural(int64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

static char *describe_ending(const StoreRun *run)
{
    const char *signal = run->exit_signal > 0 ? sigabbrev_np((int)run->exit_signal) : NULL;
    if (run->imported_format)
        return g_strdup("imported");
    if (signal)
        return g_strdup_printf("killed by SIG%s", signal);
    if (run->exit_status != STORE_UNKNOWN)
        return g_strdup_printf("exit status %" G_GINT64_FORMAT, run->exit_status);
    if (run->finished == 1 && run->scope)
        return g_strdup("complete");
    return g_strdup(run->finished == 1 ? "no exit seen" : "unfinished");
}

static void put_title(const Screen *screen)
{
    Terminal *terminal = screen->terminal;
    const Glyphs *glyphs = terminal->glyphs;
    const StoreRun *run = &screen->result->run;
    g_autofree char *command = text_escape(run->command ? run->command : screen->result->path);
    g_autofree char *ending = describe_ending(run);
    terminal_put(terminal, STYLE_ACCENT, "Dwell  ");
    int room =
        terminal->width - terminal->column - text_width(glyphs->separator) - text_width(ending);
    g_autofree char *fitted = text_cut_end(command, room, glyphs->ellipsis);
    terminal_put(terminal, STYLE_STRONG, fitted);
    screen_put_fact(terminal, run->exit_status > 0 ? STYLE_FAILURE : STYLE_PLAIN, "%s", ending);
    terminal_end_line(terminal);
}

static void put_totals(const Screen *screen)
{
    Terminal *terminal = screen->terminal;
    const StoreRun *run = &screen->result->run;
    int64_t cpu_ns = screen->selection->whole_run.amount;
    int64_t threads = screen->quality.threads, processes = screen->quality.processes;
    if (run->elapsed_ns != STORE_UNKNOWN)
        screen_put_fact(terminal, STYLE_PLAIN, "%s elapsed", units_time(run->elapsed_ns).text);
    if (selection_is_filtered(screen->selection))
        screen_put_fact(terminal, STYLE_WARNING, "filtered to %s of %s CPU",
                        units_time(screen->selection->kept.amount).text, units_time(cpu_ns).text);
    else if (run->elapsed_ns <= 0 && cpu_ns > 0)
        screen_put_fact(terminal, STYLE_PLAIN, "%s CPU", units_time(cpu_ns).text);
    else if (run->elapsed_ns > 0 && result_has_cpu_time(screen->result))
        screen_put_fact(terminal, STYLE_PLAIN, "%s CPU (%s cores)", units_time(cpu_ns).text,
                        units_ratio(share_of(cpu_ns, run->elapsed_ns)).text);
    if (processes > 1)
        screen_put_fact(terminal, STYLE_PLAIN, "%s processes", units_count(processes).text);
    if (threads > processes)
        screen_put_fact(terminal, STYLE_PLAIN, "%s threads", units_count(threads).text);
    terminal_end_line(terminal);
}

static const Highlight *highlight_at(const GArray *highlights, unsigned index)
{
    return &g_array_index(highlights, Highlight, index);
}

static char *name_of(const Screen *screen, const Highlight *highlight, int width)
{
    g_autofree char *name = text_escape(screen->result->functions[highlight->function_id].name);
    return text_shorten_function(name, width, screen->terminal->glyphs->ellipsis);
}

/* The hottest line, or a Python function's first; or else the module, unless the name says it. */
static char *place_of(const Screen *screen, const Highlight *function)
{
    const Result *result = screen->result;
    ResultFrame line = function->hottest_line;
    if (line.file_id)
        return text_source_line(result->files[line.file_id].path, line.line);
    const ResultFunction *row = &result->functions[function->function_id];
    if (row->file_id && result_is_python_function(result, function->function_id))
        return text_source_line(result->files[row->file_id].path, row->line);
    const char *module = result_module_of(result, function->function_id)->name;
    return text_escape(row->unnamed || g_str_equal(row->name, module) ? "" : module);
}

typedef struct {
    int bar, name, place;
} FunctionWidths;

static FunctionWidths measure_functions(const Screen *screen)
{
    const GArray *hottest = screen->overview->hottest;
    int room = screen->terminal->width - SCREEN_INDENT - SCREEN_SHARE_WIDTH - SCREEN_TIME_WIDTH -
               1 - 3 * SCREEN_GAP;
    FunctionWidths widths = {0};
    for (unsigned i = 0; i < hottest->len; i++) {
        g_autofree char *name = name_of(screen, highlight_at(hottest, i), MIN(room, WIDEST_NAME));
        g_autofree char *place = place_of(screen, highlight_at(hottest, i));
        widths.name = MAX(widths.name, text_width(name));
        widths.place = MAX(widths.place, text_width(place));
    }
    widths.bar = CLAMP(room - widths.name - widths.place, room / 7, room / 3);
    room -= widths.bar;
    widths.place = MIN(widths.place, MAX(room - widths.name, room * 2 / 5));
    widths.name = MIN(widths.name, room - widths.place);
    return widths;
}

static void put_function(const Screen *screen, const Highlight *function, FunctionWidths widths)
{
    Terminal *terminal = screen->terminal;
    bool unseen = function_is_stand_in(screen->result, function->function_id, STORE_NOT_SAMPLED);
    double share = share_of(function->ns, screen->program_ns);
    terminal_put_right(terminal, STYLE_PLAIN, units_share(share).text,
                       SCREEN_INDENT + SCREEN_SHARE_WIDTH);
    terminal_move_to(terminal, terminal->column + 1);
    screen_put_bar(terminal, unseen ? STYLE_FAINT : STYLE_ACCENT,
                   share_of(function->ns, highlight_at(screen->overview->hottest, 0)->ns),
                   widths.bar);
    terminal_put_right(terminal, STYLE_FAINT, units_time(function->ns).text,
                       SCREEN_GAP + SCREEN_TIME_WIDTH);

    int name_column = terminal->column + SCREEN_GAP;
    g_autofree char *name = name_of(screen, function, widths.name);
    terminal_move_to(terminal, name_column);
    terminal_put(terminal, unseen ? STYLE_FAINT : STYLE_PLAIN, name);

    g_autofree char *place = place_of(screen, function);
    TextFitter *fit = function->hottest_line.file_id ? text_shorten_source_line : text_cut_end;
    g_autofree char *fitted = fit(place, widths.place, terminal->glyphs->ellipsis);
    terminal_move_to(terminal, name_column + widths.name + SCREEN_GAP);
    terminal_put(terminal, STYLE_FAINT, fitted);
    terminal_end_line(terminal);
}

static void put_functions(const Screen *screen)
{
    const GArray *hottest = screen->overview->hottest;
    bool has_lines = false;
    for (unsigned i = 0; i < hottest->len; i++)
        has_lines |= highlight_at(hottest, i)->hottest_line.file_id != 0;
    const char *more = has_lines ? ", and hottest line" : "";
    if (result_hides_interpreter(screen->result))
        more = ", with the interpreter's work for them";
    g_autofree char *remark = g_strconcat("own CPU time", more, screen->left_out, NULL);
    screen_put_heading(screen->terminal, "Top functions", remark);
    FunctionWidths widths = measure_functions(screen);
    for (unsigned i = 0; i < hottest->len; i++)
        put_function(screen, highlight_at(hottest, i), widths);
}

/* One function of the hot path, as it is shown. */
typedef struct {
    Figure lead;
    char *name;
    Figure share; /* empty unless it has visibly dropped */
    bool starts_line;
} Step;

static void step_clear(void *step)
{
    g_free(((Step *)step)->name);
}

/* What is left out of a hot path that is too long. Its two ends always stay. */
typedef struct {
    bool unnamed;
    unsigned outer; /* so many of the functions that follow the first */
} Omission;

static bool is_omitted(const Screen *screen, Omission omission, unsigned index)
{
    const GArray *path = screen->overview->hot_path;
    bool is_unnamed = screen->result->functions[highlight_at(path, index)->function_id].unnamed;
    return index > 0 && index + 1 < path->len &&
           (index <= omission.outer || (omission.unnamed && is_unnamed));
}

/* The Steps of the hot path. */
static GArray *lay_out_path(const Screen *screen, Omission omission, int *lines)
{
    const GArray *path = screen->overview->hot_path;
    const char *arrow = screen->terminal->glyphs->arrow;
    int width = screen->terminal->width, column = width;
    GArray *steps = g_array_new(false, false, sizeof(Step));
    g_array_set_clear_func(steps, step_clear);
    double last_shown = INFINITY;
    *lines = 0;
    for (unsigned i = 0; i < path->len; i++) {
        unsigned skipped = 0;
        for (; is_omitted(screen, omission, i); i++)
            skipped++;
        Step step = {.name = name_of(screen, highlight_at(path, i), width * 2 / 5)};
        if (skipped)
            g_snprintf(step.lead.text, sizeof step.lead.text, "%s (%u more) %s ", arrow, skipped,
                       arrow);
        else if (i > 0)
            g_snprintf(step.lead.text, sizeof step.lead.text, "%s ", arrow);
        double share = share_of(highlight_at(path, i)->ns, screen->program_ns);
        if (last_shown - share >= (i + 1 == path->len ? 0.005 : 0.05)) {
            g_snprintf(step.share.text, sizeof step.share.text, " %.0f%%", share * 100);
            last_shown = share;
        }
        int needed =
            text_width(step.lead.text) + text_width(step.name) + text_width(step.share.text);
        step.starts_line = column + 1 + needed > width;
        column = (step.starts_line ? SCREEN_INDENT : column + 1) + needed;
        *lines += step.starts_line;
        g_array_append_val(steps, step);
    }
    return steps;
}

static GArray *fit_path(const Screen *screen)
{
    unsigned length = screen->overview->hot_path->len;
    unsigned most_steps = PATH_LINES * screen->terminal->width / 4;
    Omission omission = {.outer = length - MIN(length, most_steps)};
    for (;;) {
        int lines;
        g_autoptr(GArray) steps = lay_out_path(screen, omission, &lines);
        if (lines <= PATH_LINES || omission.outer >= length)
            return g_steal_pointer(&steps);
        if (omission.unnamed)
            omission.outer++;
        omission.unnamed = true;
    }
}

static void put_hot_path(const Screen *screen)
{
    Terminal *terminal = screen->terminal;
    screen_put_heading(terminal, "Hot path", "CPU time with callees");
    g_autoptr(GArray) steps = fit_path(screen);
    for (unsigned i = 0; i < steps->len; i++) {
        const Step *step = &g_array_index(steps, Step, i);
        if (step->starts_line && i > 0)
            terminal_end_line(terminal);
        terminal_move_to(terminal, step->starts_line ? SCREEN_INDENT : terminal->column + 1);
        terminal_put(terminal, STYLE_FAINT, step->lead.text);
        terminal_put(terminal, i + 1 == steps->len ? STYLE_STRONG : STYLE_PLAIN, step->name);
        terminal_put(terminal, STYLE_ACCENT, step->share.text);
    }
    terminal_end_line(terminal);
}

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
                        plural(samples, "s"), units_count(rate).text);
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

static void put_quality(const Screen *screen)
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

static void add_option(GString *command, const char *option, const char *value)
{
    g_autofree char *word = text_shell_word(value);
    g_string_append_printf(command, " --%s%c%s", option, *value == '-' ? '=' : ' ', word);
}

static void add_filter(GString *command, const Filter *filter, bool has_function)
{
    for (int kind = 0; kind < FILTER_KINDS; kind++)
        for (char **name = filter->names[kind]; name && *name; name++)
            if (kind != FILTER_FUNCTION || !has_function)
                add_option(command, filter_noun(kind), *name);
    if (filter->frames.keeps_interpreter)
        g_string_append(command, " --interpreter-frames");
    if (filter->frames.drops_inlined)
        g_string_append(command, " --no-inline");
    if (filter->from_ns > 0)
        g_string_append_printf(command, " --from %.15g", (double)filter->from_ns / 1e9);
    if (filter->to_ns != FILTER_NO_END)
        g_string_append_printf(command, " --to %.15g", (double)filter->to_ns / 1e9);
}

static void put_command(Terminal *terminal, const char *reason, const char *command)
{
    screen_put_heading(terminal, "Next", reason);
    terminal_move_to(terminal, SCREEN_INDENT);
    terminal_put(terminal, STYLE_ACCENT, command);
    terminal_end_line(terminal);
}

static void put_next_recording(const Screen *screen)
{
    const Result *result = screen->result;
    const char *program = result->run.command ? result->run.command : "COMMAND";
    g_autofree char *command =
        result->run.attached == 1 && result->process_count > 1
            ? g_strdup_printf("dwell run -a threading -p %d", result->processes[1].pid)
            : g_strdup_printf("dwell run -a threading %s%s", *program == '-' ? "-- " : "", program);
    put_command(screen->terminal, "see what it waits for", command);
}

static void put_next_step(const Screen *screen, const Filter *filter)
{
    const Overview *overview = screen->overview;
    if (!overview->next_view) {
        put_next_recording(screen);
        return;
    }
    const char *path = screen->result->path;
    g_autofree char *not_an_option = g_strconcat(*path == '-' ? "./" : "", path, NULL);
    g_autofree char *file = text_shell_word(not_an_option);
    g_autoptr(GString) command = g_string_new(NULL);
    g_string_printf(command, "dwell report %s --view %s", file, overview->next_view);
    if (overview->next_function)
        add_option(command, "function", overview->next_function);
    add_filter(command, filter, overview->next_function);
    put_command(screen->terminal, overview->next_reason, command->str);
}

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

    int64_t least_samples = has_sections ? LEAST_SAMPLES_BESIDE_SECTIONS : 1;
    put_title(&screen);
    put_totals(&screen);
    if (result->run.scope)
        screen_put_machine(&screen);
    else
        screen_put_thread_time(&screen);
    screen_put_findings(&screen);
    screen_put_writes(&screen);
    screen_put_regions(&screen);
    screen_put_mpi(&screen);
    screen_put_threading(&screen);
    screen_put_io(&screen);
    screen_put_heap(&screen);
    screen_put_calls(&screen);
    if (overview->hottest->len > 0 &&
        (selection->kept.samples >= least_samples || !selection_counts_samples(selection)))
        put_functions(&screen);
    screen_put_code(&screen);
    if (folded && !has_sections)
        screen_put_kernel(&screen);
    screen_put_hardware(&screen);
    if (overview->hot_path->len > 1 && !has_sections)
        put_hot_path(&screen);
    put_quality(&screen);
    if (warnings->len > 0)
        terminal_end_line(terminal);
    terminal_warnings(terminal, warnings);
    if (filter || !overview->next_view)
        put_next_step(&screen, filter);
}

bool output_summary_of_file(const char *path, FILE *out, GError **error)
{
    g_autoptr(Result) result = result_open_for_people(path, (FrameChoice){0}, error);
    g_autoptr(Selection) selection = result ? selection_new(result, &FILTER_NONE, error) : NULL;
    if (selection)
        output_summary(selection, &FILTER_NONE, 0, out);
    return selection != NULL;
}
