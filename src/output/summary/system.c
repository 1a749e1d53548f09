/* The summary's sections about the kernel, and about a whole machine. */
#include "analysis/callers.h"
#include "analysis/system/cpu_time.h"
#include "analysis/system/kernel_time.h"
#include "analysis/system/process_time.h"
#include "analysis/units.h"
#include "output/summary/sections.h"
#include "output/text.h"

#define NOTABLE_KERNEL_SHARE 0.1
#define LEAST_SHARE 0.01
#define MOST_PROCESSES 6
#define PROCESS_WIDTH 15
#define PID_WIDTH 10
#define BAR_WIDTH 12

/* Empties `ns`, which is by function. */
static void put_heaviest(const Screen *screen, const char *label, int64_t *ns)
{
    const Result *result = screen->result;
    ScreenLine line = {screen->terminal, label};
    for (;;) {
        uint32_t heaviest = 0;
        for (uint32_t id = 1; id < result->function_count; id++)
            heaviest = ns[id] > ns[heaviest] ? id : heaviest;
        double share = share_of(ns[heaviest], screen->selection->kept.amount);
        if (heaviest == 0 || !(share >= LEAST_SHARE) || line.facts == 3)
            break;
        screen_line_add(&line, result->functions[heaviest].name, units_share(share).text);
        ns[heaviest] = 0;
    }
    screen_line_end(&line);
}

void screen_put_kernel(const Screen *screen)
{
    const Result *result = screen->result;
    g_autofree int64_t *by_caller = g_new0(int64_t, result->function_count);
    g_autofree int64_t *by_function = g_new0(int64_t, result->function_count);
    int64_t named_ns = 0;
    for (uint32_t id = 1; id < result->stack_count; id++) {
        int64_t ns = screen->selection->by_stack[id].amount;
        if (ns == 0 || !stack_is_in_kernel(result, id))
            continue;
        uint32_t entry_id = kernel_entry_stack(result, id);
        if (result->stacks[entry_id].parent_id)
            by_caller[stack_leaf_function(result, result->stacks[entry_id].parent_id)] += ns;
        if (entry_id != id) {
            by_function[stack_leaf_function(result, id)] += ns;
            named_ns += ns;
        }
    }
    if (!(share_of(named_ns, screen->selection->kept.amount) >= NOTABLE_KERNEL_SHARE))
        return;
    screen_put_heading(screen->terminal, "In the kernel", "--module '" STORE_KERNEL "' has more");
    put_heaviest(screen, "entered from", by_caller);
    put_heaviest(screen, "hottest", by_function);
}

static int busiest_first(const void *left, const void *right)
{
    double a = cpu_time_busy_share(left), b = cpu_time_busy_share(right);
    return (a < b) - (a > b);
}

static void put_cpus(const Screen *screen, GArray *times)
{
    static const char *const uses[CPU_USES] = {
        [CPU_USER] = "user",
        [CPU_KERNEL] = "kernel",
        [CPU_NOT_SAMPLED] = "not sampled",
        [CPU_HARD_INTERRUPT] = "hard interrupts",
        [CPU_SOFT_INTERRUPT] = "soft",
        [CPU_IDLE] = "idle",
        [CPU_ELSEWHERE] = "idle or outside the group",
        [CPU_UNRECORDED] = "unrecorded",
    };
    Terminal *terminal = screen->terminal;
    CpuTime all = g_array_index(times, CpuTime, times->len - 1);
    g_array_set_size(times, times->len - 1);
    g_autofree char *remark =
        g_strdup_printf("%s busy, of %u%s", units_share(cpu_time_busy_share(&all)).text, times->len,
                        selection_is_filtered(screen->selection) ? "; not filtered" : "");
    screen_put_heading(terminal, "CPUs", remark);
    for (CpuUse use = 0; use < CPU_USES; use++)
        if (all.ns[use] > 0)
            screen_put_fact(
                terminal, use == CPU_UNRECORDED ? STYLE_WARNING : STYLE_PLAIN, "%s %s%s",
                units_share(cpu_time_share(&all, use)).text, uses[use],
                use == CPU_SOFT_INTERRUPT && all.ns[CPU_HARD_INTERRUPT] <= 0 ? " interrupts" : "");
    terminal_end_line(terminal);

    g_array_sort(times, busiest_first);
    ScreenLine line = {terminal, "busiest"};
    for (unsigned i = 0; times->len > 1 && i < times->len; i++) {
        const CpuTime *time = &g_array_index(times, CpuTime, i);
        g_autofree char *name = g_strdup_printf("cpu%d", (int)time->cpu);
        screen_line_add(&line, name, units_share(cpu_time_busy_share(time)).text);
    }
    screen_line_end(&line);
}

/* A build's time is in hundreds of compilers, none of which would make the list by itself. */
typedef struct {
    ProcessTime time; /* with the id of the busiest */
    int processes;
} Namesakes;

static int most_time_first(const void *left, const void *right)
{
    int64_t a = ((const Namesakes *)left)->time.all.amount;
    int64_t b = ((const Namesakes *)right)->time.all.amount;
    return (a < b) - (a > b);
}

static GArray *group_by_name(const Result *result, const GArray *processes)
{
    GArray *groups = g_array_new(false, false, sizeof(Namesakes));
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < processes->len; i++) {
        const ProcessTime *time = &g_array_index(processes, ProcessTime, i);
        char *name = (char *)result->processes[time->process_id].name;
        unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(places, name));
        if (place == 0) {
            g_array_append_val(groups, ((Namesakes){*time, 1}));
            g_hash_table_insert(places, name, GUINT_TO_POINTER(groups->len));
            continue;
        }
        Namesakes *group = &g_array_index(groups, Namesakes, place - 1);
        group->processes++;
        weight_add(&group->time.all, time->all);
        group->time.not_sampled_ns += time->not_sampled_ns;
        group->time.kernel_ns += MAX(time->kernel_ns, 0);
    }
    g_array_sort(groups, most_time_first);
    return groups;
}

static void put_process(const Screen *screen, const Namesakes *group, int64_t most_ns)
{
    Terminal *terminal = screen->terminal;
    const ProcessTime *time = &group->time;
    const StoreProcess *process = &screen->result->processes[time->process_id];
    int64_t ns = time->all.amount;
    terminal_put_right(terminal, STYLE_PLAIN,
                       units_share(share_of(ns, screen->selection->kept.amount)).text,
                       SCREEN_INDENT + SCREEN_SHARE_WIDTH);
    terminal_move_to(terminal, terminal->column + 1);
    screen_put_bar(terminal, STYLE_ACCENT, share_of(ns, MAX(most_ns, 1)),
                   MIN(BAR_WIDTH, terminal->width / 6));
    terminal_put_right(terminal, STYLE_FAINT, units_time(ns).text, SCREEN_GAP + SCREEN_TIME_WIDTH);

    int name_column = terminal->column + SCREEN_GAP;
    g_autofree char *name = text_escape(process->name);
    g_autofree char *fitted = text_cut_end(name, PROCESS_WIDTH, terminal->glyphs->ellipsis);
    terminal_move_to(terminal, name_column);
    terminal_put(terminal, STYLE_PLAIN, fitted);
    terminal_move_to(terminal, name_column + PROCESS_WIDTH);
    int64_t sampled_ns = ns - time->not_sampled_ns;
    g_autofree char *which = group->processes > 1 ? g_strdup_printf("%d procs", group->processes)
                                                  : g_strdup_printf("%d", process->pid);
    g_autofree char *facts =
        sampled_ns > 0 && time->kernel_ns != STORE_UNKNOWN
            ? g_strdup_printf(" %*s  %5s in the kernel", PID_WIDTH, which,
                              units_share(share_of(time->kernel_ns, sampled_ns)).text)
            : g_strdup_printf(" %*s", PID_WIDTH, which);
    if (process->pid > 0 && terminal->column + text_width(facts) <= terminal->width)
        terminal_put(terminal, STYLE_FAINT, facts);
    terminal_end_line(terminal);
}

static void put_own_share(const Screen *screen)
{
    const Result *result = screen->result;
    const Selection *selection = screen->selection;
    int64_t recorder_ns = 0, sampling_ns = 0;
    for (uint32_t id = 1; id < result->thread_count; id++) {
        const StoreThread *thread = &result->threads[id];
        if (result->processes[thread->process_id].pid == result->run.recorder_pid)
            recorder_ns += selection->by_thread[id].amount;
        else if (thread->tid == 0 && g_str_equal(thread->name, STORE_SAMPLING_INTERRUPT))
            sampling_ns += selection->by_thread[id].amount;
    }
    ScreenLine line = {screen->terminal, "Dwell's own"};
    if (recorder_ns > 0)
        screen_line_add(&line, "recorder",
                        units_share(share_of(recorder_ns, selection->kept.amount)).text);
    if (sampling_ns > 0)
        screen_line_add(&line, "timer interrupts",
                        units_share(share_of(sampling_ns, selection->kept.amount)).text);
    screen_line_end(&line);
}

void screen_put_machine(const Screen *screen)
{
    g_autoptr(GError) damage = NULL;
    g_autoptr(GArray) cpus = cpu_times(screen->result, &damage);
    g_autoptr(GArray) processes = cpus ? process_times(screen->selection, &damage) : NULL;
    if (!processes) {
        terminal_paragraph(screen->terminal, STYLE_WARNING, damage->message);
        return;
    }
    if (cpus->len > 0)
        put_cpus(screen, cpus);
    if (processes->len > 0)
        screen_put_heading(screen->terminal, "Top processes", "shares of the busy time");
    g_autoptr(GArray) by_name = group_by_name(screen->result, processes);
    const Namesakes *groups = (const Namesakes *)by_name->data;
    for (unsigned i = 0; i < MIN(by_name->len, MOST_PROCESSES); i++)
        put_process(screen, &groups[i], groups[0].time.all.amount);
    put_own_share(screen);
}
