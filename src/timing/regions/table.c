/* A row for each name, whatever its threads and parents. Threads may still be at work meanwhile. */
#include "timing/regions/table.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "timing/regions/seat.h"

/* First one for each tally; then those of one kind and name are summed in the first. */
typedef struct {
    const WireRegionTally *tally;
    uint64_t count, open;
    int64_t total_ns, self_ns, median_ns, p99_ns;
    double last, least, most, sum;
    uint64_t last_tick;
} Row;

static bool is_within_namesake(const WireRegionArea *area, const WireRegionTally *tally)
{
    for (uint32_t cell = tally->parent; cell; cell = area->cells[cell].tally.parent)
        if (strncmp(area->cells[cell].tally.name, tally->name, REGION_NAME_SIZE) == 0)
            return true;
    return false;
}

/* `rows` is by cell. When an open region ended is not known if its thread has, so it has no time.
 */
static void add_thread(const WireRegionArea *area, const WireRegionThread *thread, Row *rows,
                       size_t room)
{
    uint64_t reading = region_watch_read(area->watches[thread->pid], area_tick(area));
    bool is_alive = !thread_has_left(thread);
    for (uint32_t cell = thread->first_made; cell && cell < room;) {
        const WireRegionTally *tally = &area->cells[cell].tally;
        Row *row = &rows[cell];
        *row = (Row){tally, tally->count, tally->is_open, .self_ns = (int64_t)tally->total_ns};
        if (row->open && is_alive)
            row->self_ns +=
                (int64_t)region_length_ns(tally->start_reading, reading, area->tick_scale);
        rows[tally->parent].self_ns -= row->self_ns;
        row->total_ns = is_within_namesake(area, tally) ? 0 : row->self_ns;
        cell = tally->next_made;
    }
}

static int by_name(const void *left, const void *right)
{
    const WireRegionTally *a = ((const Row *)left)->tally, *b = ((const Row *)right)->tally;
    return a->kind != b->kind ? a->kind - b->kind : strncmp(a->name, b->name, REGION_NAME_SIZE);
}

static int by_total(const void *left, const void *right)
{
    const Row *a = left, *b = right;
    if (a->tally->kind != b->tally->kind || a->total_ns == b->total_ns)
        return by_name(a, b);
    return a->total_ns > b->total_ns ? -1 : 1;
}

static uint64_t count_in(const WireRegionArea *area, const Row *rows, size_t count, uint32_t bucket)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t cell = rows[i].tally->octaves[bucket >> REGION_BUCKET_BITS];
        sum += cell ? area->cells[cell].buckets[bucket % (1 << REGION_BUCKET_BITS)] : 0;
    }
    return sum;
}

/* The middle of its bucket, within what was seen. */
static int64_t percentile(const WireRegionArea *area, const Row *rows, size_t count, uint64_t rank)
{
    uint64_t least_ns = UINT64_MAX, most_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const WireRegionTally *tally = rows[i].tally;
        least_ns = rows[i].count && tally->least_ns < least_ns ? tally->least_ns : least_ns;
        most_ns = tally->most_ns > most_ns ? tally->most_ns : most_ns;
    }
    uint32_t bucket = region_bucket_of(least_ns);
    for (uint64_t seen = 0; bucket < region_bucket_of(most_ns); bucket++)
        if ((seen += count_in(area, rows, count, bucket)) >= rank)
            break;
    uint64_t ns = (region_bucket_start_ns(bucket) + region_bucket_start_ns(bucket + 1)) / 2;
    return (int64_t)(ns < least_ns ? least_ns : ns > most_ns ? most_ns : ns);
}

static void add_values(Row *sum, const WireRegionTally *tally)
{
    bool is_first = sum->count == 0;
    sum->least = is_first || tally->least_value < sum->least ? tally->least_value : sum->least;
    sum->most = is_first || tally->most_value > sum->most ? tally->most_value : sum->most;
    sum->sum += tally->value_sum;
    if (tally->start_tick >= sum->last_tick) {
        sum->last = tally->last_value;
        sum->last_tick = tally->start_tick;
    }
}

static Row sum_up(const WireRegionArea *area, const Row *rows, size_t count)
{
    Row sum = {rows->tally};
    for (size_t i = 0; i < count; i++) {
        if (sum.tally->kind == REGION_COUNTER)
            add_values(&sum, rows[i].tally);
        sum.count += rows[i].count;
        sum.open += rows[i].open;
        sum.total_ns += rows[i].total_ns;
        sum.self_ns += rows[i].self_ns > 0 ? rows[i].self_ns : 0;
    }
    if (sum.tally->kind == REGION_NESTED && sum.count > 0) {
        sum.median_ns = percentile(area, rows, count, (sum.count + 1) / 2);
        sum.p99_ns = percentile(area, rows, count, sum.count - sum.count / 100);
    }
    return sum;
}

/* Returns how many rows are left, in the order of printing. */
static size_t group(const WireRegionArea *area, Row *rows, size_t room)
{
    size_t count = 0, groups = 0;
    for (size_t i = 0; i < room; i++)
        if (rows[i].count + rows[i].open > 0)
            rows[count++] = rows[i];
    qsort(rows, count, sizeof *rows, by_name);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_name(&rows[first], &rows[end]) == 0)
            end++;
        rows[groups++] = sum_up(area, &rows[first], end - first);
    }
    qsort(rows, groups, sizeof *rows, by_total);
    return groups;
}

static void print_time(int64_t ns, FILE *out)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)ns;
    size_t unit = 0;
    for (; unit < 3 && value >= 1000; unit++)
        value /= 1000;
    int decimals = unit == 0 ? 0 : value < 10 ? 3 : value < 100 ? 2 : 1;
    fprintf(out, " %7.*f %-2s", decimals, value, units[unit]);
}

/* Control characters, those of UTF-8 too, would be commands to a terminal. */
static void print_name(const char *name, size_t size, FILE *out)
{
    const uint8_t *bytes = (const uint8_t *)name;
    size_t length = strnlen(name, size);
    for (size_t i = 0; i < length && i < size - 1; i++) {
        bool begins_control = bytes[i] == 0xc2 && bytes[i + 1] < 0xa0;
        bool is_lone = bytes[i] >= 0x80 && bytes[i] < 0xa0 &&
                       (i == 0 || bytes[i - 1] < 0x80 || bytes[i - 1] == 0xc2);
        bool is_control = bytes[i] < ' ' || bytes[i] == 0x7f || begins_control || is_lone;
        fprintf(out, is_control ? "\\x%02x" : "%c", bytes[i]);
    }
    fputs(length == 0 ? "[unnamed]" : length == size ? "..." : "", out);
}

static void print_heading(RegionKind kind, FILE *out)
{
    if (kind == REGION_NESTED)
        fprintf(out, "%12s %10s %10s %10s %10s  region\n", "count", "total", "self", "median",
                "p99");
    else if (kind == REGION_MARK)
        fprintf(out, "%12s  mark\n", "count");
    else if (kind == REGION_COUNTER)
        fprintf(out, "%12s %10s %10s %10s %10s  counter\n", "count", "last", "least", "mean",
                "most");
}

static void print_row(const Row *row, FILE *out)
{
    RegionKind kind = row->tally->kind;
    fprintf(out, "%12" PRIu64, row->count);
    if (kind == REGION_STRAY_END) {
        fputs("  of dwell_region_end with no region open\n", out);
        return;
    }
    if (kind == REGION_NESTED) {
        print_time(row->total_ns, out);
        print_time(row->self_ns, out);
        if (row->count > 0) {
            print_time(row->median_ns, out);
            print_time(row->p99_ns, out);
        } else {
            fprintf(out, " %10s %10s", "-", "-");
        }
    } else if (kind == REGION_COUNTER) {
        fprintf(out, " %10.7g %10.7g %10.7g %10.7g", row->last, row->least,
                row->sum / (double)row->count, row->most);
    }
    fputs("  ", out);
    print_name(row->tally->name, REGION_NAME_SIZE, out);
    if (row->open > 0)
        fprintf(out, " (%" PRIu64 " left open)", row->open);
    fputc('\n', out);
}

void table_print(const WireRegionArea *area, FILE *out)
{
    size_t room = (size_t)area->cells_used + 1;
    Row *rows = calloc(room, sizeof *rows);
    if (!rows)
        return;
    for (uint32_t i = 0; i < area->threads_used; i++)
        add_thread(area, &area->threads[i], rows, room);
    size_t count = group(area, rows, room);

    fputs("Regions of ", out);
    print_name(program_invocation_short_name, REGION_NAME_SIZE, out);
    fprintf(out, " (process %d)%s\n", getpid(), count > 0 ? "" : ": none");
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || rows[i].tally->kind != rows[i - 1].tally->kind)
            print_heading(rows[i].tally->kind, out);
        print_row(&rows[i], out);
    }
    if (area->untallied > 0)
        fprintf(out, "%12" PRIu64 "  more had no room: too many threads, names or levels\n",
                area->untallied);
    free(rows);
}
