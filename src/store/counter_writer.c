#include "store/counter_writer.h"

#include "store/optional_tables.h"

/* It may be that of a whole cluster, and the program had no hand in it. */
static Value sum(int64_t value)
{
    return number(CLAMP(value, 0, STORE_LARGEST_AMOUNT));
}

void store_writer_put_counter(StoreWriter *writer, const StoreCounter *row)
{
    PUT(store_writer_tables(writer, OPTIONAL_COUNTERS),
        "REPLACE INTO counters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", number(row->id),
        text(row->name), text(row->pmu), text(row->problem),
        row->count < 0 ? (Value){0} : sum(row->count), sum(row->enabled_ns), sum(row->running_ns),
        amount(row->lost_samples), number(row->is_sampled), number(row->is_precise),
        number(row->sees_kernel));
}

static int by_key(const void *left, const void *right)
{
    const StoreCounterSample *a = left, *b = right;
    if (a->counter_id != b->counter_id)
        return a->counter_id < b->counter_id ? -1 : 1;
    if (a->stack_id != b->stack_id)
        return a->stack_id < b->stack_id ? -1 : 1;
    return (a->thread_id > b->thread_id) - (a->thread_id < b->thread_id);
}

static void add_to_totals(Connection *connection, StoreCounterSample *samples, size_t count)
{
    qsort(samples, count, sizeof *samples, by_key);
    for (size_t next = 0; next < count;) {
        const StoreCounterSample *first = &samples[next];
        int64_t taken = 0, events = 0;
        for (; next < count && by_key(first, &samples[next]) == 0; next++, taken++)
            events = store_tame(events + samples[next].count);
        PUT(connection,
            "INSERT INTO counter_totals VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE"
            " SET samples = samples + ?4, count = count + ?5",
            number(first->counter_id), number(first->stack_id), number(first->thread_id),
            number(taken), number(events));
    }
}

void store_writer_add_counter_samples(StoreWriter *writer, const StoreCounterSample *samples,
                                      size_t count)
{
    if (count == 0)
        return;
    g_autofree StoreCounterSample *copy = g_memdup2(samples, count * sizeof *samples);
    for (size_t i = 0; i < count; i++) {
        copy[i].time_ns = store_tame(copy[i].time_ns);
        copy[i].count = store_tame(copy[i].count);
        activity_writer_add_counter_sample(store_writer_activity(writer), &copy[i]);
    }
    add_to_totals(store_writer_tables(writer, OPTIONAL_COUNTERS), copy, count);
}
