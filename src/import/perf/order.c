#include "import/perf/order.h"

enum {
    ROOM_WITHOUT_ROUNDS = 64 << 20,
    ROOM = 512 << 20,
};

struct PerfOrder {
    GSequence *held;
    size_t bytes;
    uint64_t added;
    bool has_rounds;
    int64_t newest_ns;
    int64_t newest_of_last_round_ns;
    int64_t due_ns;
};

PerfOrder *perf_order_new(void)
{
    PerfOrder *order = g_new(PerfOrder, 1);
    *order = (PerfOrder){.held = g_sequence_new(NULL)};
    return order;
}

void perf_order_free(PerfOrder *order)
{
    perf_order_end_input(order);
    for (HeldRecord *held = NULL; (held = perf_order_take(order));)
        g_free(held);
    g_sequence_free(order->held);
    g_free(order);
}

static int oldest_first(const void *left, const void *right, G_GNUC_UNUSED void *context)
{
    const HeldRecord *a = left, *b = right;
    if (a->fields.time_ns != b->fields.time_ns)
        return a->fields.time_ns < b->fields.time_ns ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

static void move_span(Span *span, const uint8_t *from, const uint8_t *to)
{
    span->bytes = span->size > 0 ? to + (span->bytes - from) : NULL;
}

void perf_order_add(PerfOrder *order, const FileRecord *record, const PerfFields *fields)
{
    /* Most of the room for a stack is often unused. */
    const uint8_t *from = record->body.bytes;
    size_t size = fields->stack.size > 0 ? (size_t)(fields->stack.bytes - from) + fields->stack.size
                                         : record->body.size;
    HeldRecord *held = g_malloc(sizeof *held + size);
    *held = (HeldRecord){*record, *fields, order->added++};
    held->record.body = (Span){memcpy(held->bytes, from, size), size};
    PerfFields *moved = &held->fields;
    Span *spans[] = {&moved->readings, &moved->chain, &moved->branches, &moved->registers,
                     &moved->stack};
    for (size_t i = 0; i < G_N_ELEMENTS(spans); i++)
        move_span(spans[i], from, held->bytes);

    order->bytes += sizeof *held + size;
    if (fields->time_ns >= order->newest_ns)
        g_sequence_append(order->held, held);
    else
        g_sequence_insert_sorted(order->held, held, oldest_first, NULL);
    order->newest_ns = MAX(order->newest_ns, fields->time_ns);
}

void perf_order_end_round(PerfOrder *order)
{
    order->has_rounds = true;
    order->due_ns = order->newest_of_last_round_ns;
    order->newest_of_last_round_ns = order->newest_ns;
}

void perf_order_end_input(PerfOrder *order)
{
    order->due_ns = INT64_MAX;
}

bool perf_order_is_full(const PerfOrder *order)
{
    return order->bytes > (order->has_rounds ? ROOM : ROOM_WITHOUT_ROUNDS);
}

HeldRecord *perf_order_take(PerfOrder *order)
{
    if (order->bytes == 0)
        return NULL;
    GSequenceIter *first = g_sequence_get_begin_iter(order->held);
    HeldRecord *held = g_sequence_get(first);
    if (held->fields.time_ns > order->due_ns && !perf_order_is_full(order))
        return NULL;
    g_sequence_remove(first);
    order->bytes -= sizeof *held + held->record.body.size;
    return held;
}
