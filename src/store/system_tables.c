#include "store/system_tables.h"

#include "store/optional_tables.h"
#include "store/scan.h"

void store_writer_put_cpu_time(StoreWriter *writer, const StoreCpuTime *row)
{
    PUT(store_writer_tables(writer, OPTIONAL_SYSTEM),
        "REPLACE INTO cpu_times VALUES (?, ?, ?, ?, ?, ?, ?)", number(row->cpu),
        amount(row->task_ns), number_unless(row->user_ns, STORE_UNKNOWN),
        number_unless(row->hard_interrupt_ns, STORE_UNKNOWN),
        number_unless(row->soft_interrupt_ns, STORE_UNKNOWN), amount(row->idle_ns),
        amount(row->unrecorded_ns));
}

static void read_cpu_time(Scan *scan)
{
    int64_t cpu = scan_known_amount(scan, 0);
    StoreCpuTime row = {
        .cpu = (int32_t)MIN(cpu, INT32_MAX),
        .task_ns = scan_summand(scan, 1),
        .user_ns = scan_amount(scan, 2),
        .hard_interrupt_ns = scan_amount(scan, 3),
        .soft_interrupt_ns = scan_amount(scan, 4),
        .idle_ns = scan_summand(scan, 5),
        .unrecorded_ns = scan_summand(scan, 6),
    };
    scan_add_up(scan, MAX(row.hard_interrupt_ns, 0));
    scan_add_up(scan, MAX(row.soft_interrupt_ns, 0));
    scan_require(scan, row.user_ns <= row.task_ns, "a CPU has more user time than time");
    g_array_append_val((GArray *)scan->context, row);
}

GArray *result_read_cpu_times(const Result *result, GError **error)
{
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(StoreCpuTime));
    Scan scan = scan_of_range(result, 0, INT64_MAX, rows);
    if (result->source->has_cpu_times &&
        !scan_rows(&scan, result->path,
                   "SELECT cpu, task_ns, user_ns, hard_interrupt_ns,"
                   " soft_interrupt_ns, idle_ns, unrecorded_ns FROM cpu_times"
                   " ORDER BY cpu",
                   read_cpu_time, error))
        return NULL;
    return g_steal_pointer(&rows);
}
