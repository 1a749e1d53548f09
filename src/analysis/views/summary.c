#include "analysis/languages.h"
#include "analysis/mpi/efficiency.h"
#include "analysis/quality.h"
#include "analysis/view.h"
#include "analysis/waits/thread_time.h"
#include "analysis/warnings.h"

static const Column columns[] = {
    {.name = "elapsed_ns", .type = COLUMN_TIME},
    {.name = "cpu_ns", .type = COLUMN_TIME},
    {.name = "samples", .type = COLUMN_COUNT},
    {.name = "lost_samples", .type = COLUMN_COUNT},
    {.name = "complete_stacks", .type = COLUMN_SHARE},
    {.name = "sampler", .type = COLUMN_TEXT},
    {.name = "cpu_time_grade", .type = COLUMN_TEXT},
    {.name = "exit_status", .type = COLUMN_ID},
    {.name = "exit_signal", .type = COLUMN_ID},
    {.name = "finished", .type = COLUMN_FLAG},
    {.name = "attached", .type = COLUMN_FLAG},
    {.name = "sees_kernel", .type = COLUMN_FLAG},
    {.name = "measured_cpu_ns", .type = COLUMN_TIME},
    {.name = "rusage_cpu_ns", .type = COLUMN_TIME},
    {.name = "rusage_system_ns", .type = COLUMN_TIME},
    {.name = "not_sampled_ns", .type = COLUMN_TIME},
    {.name = "unnamed_ns", .type = COLUMN_TIME},
    {.name = "delay_ns", .type = COLUMN_TIME},
    {.name = "frequency", .type = COLUMN_COUNT},
    {.name = "sample_rate", .type = COLUMN_COUNT},
    {.name = "threads", .type = COLUMN_COUNT},
    {.name = "processes", .type = COLUMN_COUNT},
    {.name = "cpus", .type = COLUMN_COUNT},
    {.name = "command", .type = COLUMN_TEXT},
    {.name = "started_at", .type = COLUMN_TEXT},
    {.name = "machine", .type = COLUMN_TEXT},
    {.name = "analyses", .type = COLUMN_TEXT},
    {.name = "wait_source", .type = COLUMN_TEXT},
    {.name = "ready_ns", .type = COLUMN_TIME},
    {.name = "blocked_ns", .type = COLUMN_TIME},
    {.name = "usable_millicpus", .type = COLUMN_COUNT},
    {.name = "stolen_ns", .type = COLUMN_TIME},
    {.name = "machine_busy_ns", .type = COLUMN_TIME},
    {.name = "major_faults", .type = COLUMN_COUNT},
    {.name = "scope", .type = COLUMN_TEXT},
    {.name = "cgroup", .type = COLUMN_TEXT},
    {.name = "ranks", .type = COLUMN_COUNT},
    {.name = "parallel_efficiency", .type = COLUMN_SHARE},
    {.name = "load_balance", .type = COLUMN_SHARE},
    {.name = "communication_efficiency", .type = COLUMN_SHARE},
    {.name = "runtime_support", .type = COLUMN_TEXT},
    {.name = "imported_format", .type = COLUMN_TEXT},
    {.name = "imported_from", .type = COLUMN_TEXT},
    {.name = "call_graph", .type = COLUMN_TEXT},
    {0},
};

static bool fill(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    const StoreRun *run = &query->selection->result->run;
    Weight kept = query->selection->kept;
    int64_t cpu_ns = result_has_cpu_time(query->selection->result) ? kept.amount : STORE_UNKNOWN;
    Quality quality = quality_measure(query->selection);
    ThreadTime time = thread_time_sum(query->selection, 0);
    Efficiency job = efficiency_of(query->selection);
    languages_warn_of_all(query->selection->result, table->warnings);
    warnings_add_grade(run, table->warnings);
    TABLE_ADD(
        table, {.integer = run->elapsed_ns}, {.integer = cpu_ns}, samples_cell(query, kept),
        {.integer = run->lost_samples}, {.real = quality.complete_stacks}, {.text = run->sampler},
        {.text = run->cpu_time_grade}, {.integer = run->exit_status},
        {.integer = run->exit_signal ? run->exit_signal : STORE_UNKNOWN},
        {.integer = run->finished == 1}, {.integer = run->attached}, {.integer = run->sees_kernel},
        {.integer = quality.measured_cpu_ns}, {.integer = quality.rusage_cpu_ns},
        {.integer = run->rusage_system_ns}, {.integer = quality.not_sampled_ns},
        {.integer = quality.unnamed_ns}, {.integer = run->delay_ns}, {.integer = run->frequency},
        {.integer = quality.sample_rate}, {.integer = quality.threads},
        {.integer = quality.processes}, {.integer = run->cpus}, {.text = run->command},
        {.text = run->started_at}, {.text = run->machine}, {.text = run->analyses},
        {.text = run->wait_source}, {.integer = time.ready_ns}, {.integer = time.blocked_ns},
        {.integer = run->usable_millicpus}, {.integer = run->stolen_ns},
        {.integer = run->machine_busy_ns}, {.integer = run->major_faults}, {.text = run->scope},
        {.text = run->cgroup}, {.integer = job.ranks ?: STORE_UNKNOWN}, {.real = job.parallel},
        {.real = job.load_balance}, {.real = job.communication}, {.text = run->runtime_support},
        {.text = run->imported_format}, {.text = run->imported_from}, {.text = run->call_graph});
    return true;
}

const View view_summary = {
    .name = "summary",
    .purpose = "the run at a glance, and how far to trust it",
    .columns = columns,
    .fill = fill,
};
