#include "import/perf/fields.h"

/* perf dates what it makes up, such as off-CPU samples, to the end of time. */
#define LATEST_NS (1ULL << 62)

static size_t words(uint64_t bits)
{
    return sizeof(uint64_t) * (size_t)__builtin_popcountll(bits);
}

static uint64_t word_if(Cursor *cursor, uint64_t is_present)
{
    return is_present ? cursor_unsigned(cursor, 8) : 0;
}

/* perf sees to it that all events have their id in the same place. Its own records have id 0. */
static const FileEvent *find_event(const PerfHeader *header, const FileRecord *record)
{
    const FileEvent *first = header->events->pdata[0];
    uint64_t type = first->attr.sample_type;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (header->events->len == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return first;
    uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    uint64_t after = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    uint64_t others = type & PERF_SAMPLE_IDENTIFIER ? 0 : type;
    Cursor place =
        cursor_from(record->body, is_sample ? words(others & before)
                                            : record->body.size - 8 - words(others & after));
    uint64_t id = cursor_unsigned(&place, 8);
    return perf_header_event(header, id) ?: is_sample && id != 0 ? NULL : first;
}

static void read_task_and_time(Cursor *cursor, uint64_t type, PerfFields *out)
{
    uint64_t task = word_if(cursor, type & PERF_SAMPLE_TID);
    uint64_t time_ns = word_if(cursor, type & PERF_SAMPLE_TIME);
    out->pid = (int32_t)task;
    out->tid = (int32_t)(task >> 32);
    out->time_ns = time_ns < LATEST_NS ? (int64_t)time_ns : 0;
}

static size_t size_of_times(uint64_t format)
{
    return words(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static Span read_readings(Cursor *body, uint64_t format)
{
    size_t each = 8 + words(format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
    if (!(format & PERF_FORMAT_GROUP))
        return cursor_split(body, each + size_of_times(format)).rest;
    uint64_t count = cursor_unsigned(body, 8);
    cursor_take(body, size_of_times(format));
    return cursor_split_items(body, count, each).rest;
}

bool perf_readings_next(const FileEvent *event, Cursor *readings, PerfReading *out)
{
    uint64_t format = event->attr.read_format;
    out->value = cursor_unsigned(readings, 8);
    cursor_take(readings, format & PERF_FORMAT_GROUP ? 0 : size_of_times(format));
    out->id = word_if(readings, format & PERF_FORMAT_ID);
    word_if(readings, format & READ_FORMAT_LOST);
    return !readings->failed;
}

static Span read_branches(Cursor *body, uint64_t kinds)
{
    uint64_t count = cursor_unsigned(body, 8);
    word_if(body, kinds & PERF_SAMPLE_BRANCH_HW_INDEX);
    Span branches = cursor_split_items(body, count, sizeof(struct perf_branch_entry)).rest;
    cursor_split_items(body, kinds & BRANCH_COUNTERS ? count : 0, 8);
    return branches;
}

/* What follows the stack is of no use here. */
static bool read_sample(Cursor body, const struct perf_event_attr *attr, PerfFields *out)
{
    uint64_t type = attr->sample_type;
    word_if(&body, type & PERF_SAMPLE_IDENTIFIER);
    out->ip = word_if(&body, type & PERF_SAMPLE_IP);
    read_task_and_time(&body, type, out);
    cursor_take(&body, words(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                     PERF_SAMPLE_CPU)));
    out->period = word_if(&body, type & PERF_SAMPLE_PERIOD);
    if (type & PERF_SAMPLE_READ)
        out->readings = read_readings(&body, attr->read_format);
    out->chain = cursor_split_items(&body, word_if(&body, type & PERF_SAMPLE_CALLCHAIN), 8).rest;
    if (type & PERF_SAMPLE_RAW)
        cursor_take(&body, cursor_unsigned(&body, 4));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        out->branches = read_branches(&body, attr->branch_sample_type);
    out->register_abi = word_if(&body, type & PERF_SAMPLE_REGS_USER);
    if (out->register_abi > PERF_SAMPLE_REGS_ABI_64) /* Nothing tells where the stack starts. */
        return !body.failed;
    out->registers =
        cursor_split(&body, out->register_abi ? words(attr->sample_regs_user) : 0).rest;
    out->stack = cursor_split(&body, word_if(&body, type & PERF_SAMPLE_STACK_USER)).rest;
    uint64_t filled = word_if(&body, out->stack.size);
    out->stack.size = MIN(out->stack.size, filled);
    return !body.failed;
}

bool perf_fields_read(const PerfHeader *header, const FileRecord *record, PerfFields *out)
{
    *out = (PerfFields){.event = find_event(header, record)};
    if (!out->event)
        return true;
    const struct perf_event_attr *attr = &out->event->attr;
    if (record->type == PERF_RECORD_SAMPLE)
        return read_sample((Cursor){record->body}, attr, out);
    uint64_t type = attr->sample_id_all ? attr->sample_type : 0;
    size_t size = words(type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER));
    Cursor stamp = cursor_from(record->body, record->body.size - size);
    read_task_and_time(&stamp, type, out);
    return !stamp.failed;
}

bool perf_fields_register(const PerfFields *sample, unsigned number, uint64_t *value)
{
    uint64_t present = sample->event->attr.sample_regs_user, bit = 1ULL << number;
    Cursor place = cursor_from(sample->registers, words(present & (bit - 1)));
    *value = word_if(&place, present & bit);
    return (present & bit) && !place.failed;
}
