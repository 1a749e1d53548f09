/* The merged result's `run`. Where nodes differ, it claims what holds for all of them. */
#include <string.h>

#include "cluster/merge/merging.h"

typedef enum {
    FIRST, /* that is known; the rule of every key that has no other */
    LEAST, /* of those that are known, as in the next two */
    MOST,
    SUM,
    SUM_OF_ALL, /* unknown if any is */
} Rule;

#define KEY(name) offsetof(StoreRun, name)

static Rule rule_for(size_t key)
{
    switch (key) {
    case KEY(frequency):
    case KEY(frame_limit):
    case KEY(sees_kernel):
    case KEY(finished):
    case KEY(delay_ns):
    case KEY(thread_states):
    case KEY(vector_bits):
    case KEY(trace_budget):
        return LEAST;
    case KEY(stack_bytes):
    case KEY(heap_sample_bytes):
        return MOST;
    case KEY(lost_samples):
    case KEY(out_of_stack_samples):
    case KEY(unsampled_programs):
    case KEY(dropped_call_spans):
    case KEY(stolen_ns):
    case KEY(machine_busy_ns):
        return SUM;
    case KEY(rusage_user_ns):
    case KEY(rusage_system_ns):
    case KEY(major_faults):
        return SUM_OF_ALL;
    default:
        return FIRST;
    }
}

static int64_t combine(Rule rule, int64_t a, int64_t b)
{
    if (a == STORE_UNKNOWN || b == STORE_UNKNOWN)
        return rule == SUM_OF_ALL ? STORE_UNKNOWN : MAX(a, b);
    if (rule == SUM || rule == SUM_OF_ALL)
        return merged_sum(a, b);
    return rule == LEAST ? MIN(a, b) : rule == MOST ? MAX(a, b) : a;
}

static void add_analyses(Merge *merge, const char *more)
{
    g_auto(GStrv) names = g_strsplit(more ?: "", ",", 0);
    for (char **name = names; *name; name++) {
        if (result_has_analysis(&(Result){.run = merge->run}, *name))
            continue;
        g_autofree char *longer = g_strjoin(",", merge->run.analyses, *name, NULL);
        merge->run.analyses = g_string_chunk_insert(merge->text, longer);
    }
}

static void add_facts(Merge *merge, const StoreRun *more)
{
    StoreRun *run = &merge->run;
    for (const StoreRunField *field = store_run_fields; field->key; field++) {
        if (field->is_text) {
            const char **text = G_STRUCT_MEMBER_P(run, field->offset);
            *text = *text ?: G_STRUCT_MEMBER(const char *, more, field->offset);
        } else {
            int64_t *number = G_STRUCT_MEMBER_P(run, field->offset);
            *number = combine(rule_for(field->offset), *number,
                              G_STRUCT_MEMBER(int64_t, more, field->offset));
        }
    }
    if (g_strcmp0(more->sampler, "agent") == 0)
        run->sampler = more->sampler;
    if (g_strcmp0(more->cpu_time_grade, "timer") == 0)
        run->cpu_time_grade = more->cpu_time_grade;
    add_analyses(merge, more->analyses);
}

/* A machine has several parts if jobs took turns on it. Its CPUs count once. */
static void count_cpus(Merge *merge)
{
    g_autoptr(GHashTable) machines = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t cpus = 0, most_usable = 0;
    FOR_EACH_PART (part, merge) {
        if (g_hash_table_add(machines, (char *)part->node.name))
            cpus = merged_sum(cpus, MAX(part->result->run.cpus, 0));
        int64_t usable = 0;
        FOR_EACH_PART (other, merge)
            if (other->clock.shift_ns <= part->clock.shift_ns &&
                part->clock.shift_ns <= part_end(other))
                usable = merged_sum(usable, MAX(other->result->run.usable_millicpus, 0));
        most_usable = MAX(most_usable, usable);
    }
    if (cpus > 0)
        merge->run.cpus = cpus;
    if (most_usable > 0)
        merge->run.usable_millicpus =
            cpus > 0 && cpus < most_usable / 1000 ? cpus * 1000 : most_usable;
}

/* A failure outweighs an exit that was not seen, which outweighs a success. */
static int weight_of_ending(const StoreRun *run)
{
    return run->exit_status > 0 ? 2 : run->exit_status == STORE_UNKNOWN;
}

/* The first node to fail is the likely cause: the launcher then ends the rest. */
static void choose_ending(Merge *merge)
{
    const MergePart *worst = merge->parts;
    FOR_EACH_PART (part, merge) {
        int lead = weight_of_ending(&part->result->run) - weight_of_ending(&worst->result->run);
        worst = lead > 0 || (lead == 0 && part_end(part) < part_end(worst)) ? part : worst;
    }
    const MergeOptions *options = merge->options;
    bool is_given = options->exit_status != STORE_UNKNOWN;
    merge->run.exit_status = is_given ? options->exit_status : worst->result->run.exit_status;
    merge->run.exit_signal = is_given ? options->exit_signal : worst->result->run.exit_signal;
}

void merge_facts(Merge *merge)
{
    StoreRun *run = &merge->run;
    *run = merge->parts->result->run;
    const MergePart *earliest = merge->parts;
    FOR_EACH_PART (part, merge) {
        if (part != merge->parts)
            add_facts(merge, &part->result->run);
        run->elapsed_ns =
            part == merge->parts ? part_end(part) : MAX(run->elapsed_ns, part_end(part));
        earliest = part->clock.shift_ns < earliest->clock.shift_ns ? part : earliest;
    }
    run->started_at = earliest->result->run.started_at;
    run->command = merge->options->command ?: run->command;
    if (merge->count > 1)
        count_cpus(merge);
    choose_ending(merge);
    run->unmatched_messages = run->early_messages = 0;
}
