#include "output/stat.h"

#include "analysis/hardware/counts.h"
#include "output/target.h"

void output_table(const Table *table, const TableFormat *format, FILE *out)
{
    if (!format->holds_warnings)
        output_warn_aside(table->warnings);
    format->write(table, out);
}

/* As a counter, so that every format has a place for it. */
static void add_time(GArray *counters, const char *name, int64_t ns)
{
    StoreCounter counter = {.name = name,
                            .pmu = "rusage",
                            .count = ns,
                            .enabled_ns = ns,
                            .running_ns = ns,
                            .sees_kernel = true};
    if (ns != STORE_UNKNOWN)
        g_array_append_val(counters, counter);
}

void output_stat(const StatReport *report, const TableFormat *format, FILE *out)
{
    Counts counts = report->counts;
    g_autoptr(GArray) counters = g_array_new(false, false, sizeof(StoreCounter));
    add_time(counters, "wall-clock", counts.elapsed_ns);
    add_time(counters, "user-clock", report->user_ns);
    add_time(counters, "system-clock", report->system_ns);
    g_array_append_vals(counters, counts.counters, (guint)counts.counter_count);
    counts.counters = (const StoreCounter *)counters->data;
    counts.counter_count = counters->len;

    g_autoptr(Table) table = table_new("counters", counts_columns);
    for (guint i = 0; i < report->warnings->len; i++)
        messages_add(table->warnings, "%s", (char *)report->warnings->pdata[i]);
    counts_fill(&counts, format->for_people, table);
    output_table(table, format, out);
}
