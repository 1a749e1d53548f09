#include "record/agent/agent_waits.h"

#include "record/account/wait_ledger.h"

typedef struct {
    AgentRecords *records;
    WaitLedger *ledger;
    Thread *thread;
    const WireHeader *header;
    size_t size;
    int64_t shift_ns;
} Message;

/* No time in a record is later than its sending. */
static int64_t time_of(const Message *message, int64_t said_ns)
{
    int64_t shifted_ns = (int64_t)((uint64_t)said_ns + (uint64_t)message->shift_ns);
    return CLAMP(shifted_ns, 0, message->header->time_ns);
}

static WireObject object_of(const Message *message, WireObject said)
{
    return (WireObject){said.address, agent_records_location(message->records, said.variable),
                        agent_records_location(message->records, said.made_at)};
}

static uint32_t stack_after(const Message *message, size_t record_size, uint32_t unwind_end)
{
    return agent_records_stack(message->records, message->thread,
                               (CodeLocation *)((char *)message->header + record_size),
                               (message->size - record_size) / sizeof(CodeLocation), unwind_end);
}

static void take_begin(const Message *message, const WireWaitBegin *record)
{
    size_t name_size = record->name_size ? WIRE_LOCK_NAME_SIZE : 0;
    if (record->kind >= WAIT_OTHER || message->size < sizeof *record + name_size)
        return;
    const char *said = (const char *)(record + 1);
    g_autofree char *name =
        name_size ? g_utf8_make_valid(said, (gssize)strnlen(said, name_size)) : NULL;
    TaskId awaited = agent_records_task_id(message->records, message->header, record->awaited_tid);
    WaitStart start = {
        .kind = record->kind,
        .object = object_of(message, record->object),
        .name = name,
        .stack_id = stack_after(message, sizeof *record + name_size, record->unwind_end),
        .awaited = awaited,
        .since_ns = time_of(message, record->since_ns),
    };
    wait_ledger_begin(message->ledger, message->thread, &start);
}

static void take_end(const Message *message, const WireWaitEnd *record)
{
    WaitFinish finish = {
        .until_ns = time_of(message, record->until_ns),
        .busy_ns = record->busy_ns,
        .ready_pipe = record->ready_pipe,
        .reaped = agent_records_task_id(message->records, message->header, record->reaped_pid),
        .gave_up = record->gave_up,
    };
    wait_ledger_end(message->ledger, message->thread, &finish);
}

static void take_release(const Message *message, const WireRelease *record)
{
    if (record->kind >= WAIT_OTHER)
        return;
    bool has_stack = message->size > sizeof *record;
    wait_ledger_release(message->ledger, message->thread, record->kind, record->address,
                        has_stack ? stack_after(message, sizeof *record, record->unwind_end) : 0,
                        message->header->time_ns);
}

static void take_region(const Message *message, const WireRegion *record)
{
    WireObject region = object_of(message, record->object);
    wait_ledger_end_region(message->ledger, message->thread, &region,
                           time_of(message, record->since_ns),
                           CLAMP(record->threads, 1, UINT16_MAX), message->header->time_ns);
}

static void take_dropped(const Message *message, const WireDroppedWaits *record)
{
    for (WaitKind kind = 0; kind < WAIT_OTHER; kind++) {
        int64_t count = CLAMP(record->by_kind[kind].count, 0, INT32_MAX);
        if (count > 0)
            wait_ledger_add_dropped(message->ledger, message->thread, kind, count,
                                    MAX(record->by_kind[kind].wait_ns, 1),
                                    message->header->time_ns);
    }
}

void agent_waits_take(AgentRecords *records, Thread *thread, WireHeader *record, size_t size,
                      int64_t shift_ns)
{
    Message message = {records, records->tasks->waits, thread, record, size, shift_ns};
    const void *body = record;
    if (record->type == WIRE_WAIT_BEGIN && size >= sizeof(WireWaitBegin))
        take_begin(&message, body);
    else if (record->type == WIRE_WAIT_END && size >= sizeof(WireWaitEnd))
        take_end(&message, body);
    else if (record->type == WIRE_RELEASE && size >= sizeof(WireRelease))
        take_release(&message, body);
    else if (record->type == WIRE_REGION && size >= sizeof(WireRegion))
        take_region(&message, body);
    else if (record->type == WIRE_DROPPED_WAITS && size >= sizeof(WireDroppedWaits))
        take_dropped(&message, body);
}
