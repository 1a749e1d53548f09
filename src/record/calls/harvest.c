#include "record/calls/harvest.h"

#include <errno.h>

#include "record/agent/agent_tasks.h"

typedef struct {
    uint32_t program;
    TaskId task;
    uint32_t process_id; /* 0 if the process is not known */
    bool has_ended;
} Counter;

/* What has been taken of one tally. */
typedef struct {
    uint64_t calls;
    uint32_t caller_id;
    uint32_t callee_id; /* 0 if its calls are not to be kept */
    bool was_seen;
    bool is_named;
} Taken;

struct Harvest {
    AgentRecords *records;
    WireCallsShared *shared;
    WireCounts *counts;
    uint32_t page_count;
    Programs *programs;
    GHashTable *counters;
    Taken **taken; /* by page */
    uint64_t ownerless_calls;
};

Harvest *harvest_new(AgentRecords *records, WireCallsShared *shared, WireCounts *counts,
                     Programs *programs)
{
    Harvest *harvest = g_new(Harvest, 1);
    *harvest = (Harvest){records,
                         shared,
                         counts,
                         shared->page_count,
                         programs,
                         g_hash_table_new_full(NULL, NULL, NULL, g_free),
                         g_new0(Taken *, shared->page_count)};
    return harvest;
}

void harvest_free(Harvest *harvest)
{
    for (uint32_t page = 0; page < harvest->page_count; page++)
        g_free(harvest->taken[page]);
    g_free((void *)harvest->taken);
    g_hash_table_unref(harvest->counters);
    g_free(harvest);
}

void harvest_note_counter(Harvest *harvest, const WireCounter *record)
{
    const Thread *thread = agent_tasks_sender(harvest->records, &record->header);
    Counter counter = {record->program};
    if (thread)
        counter = (Counter){record->program, thread->process->id, thread->process->row.id};
    g_hash_table_insert(harvest->counters, GUINT_TO_POINTER(record->counter),
                        g_memdup2(&counter, sizeof counter));
}

/* A process may be taken for ended while its last destructors run, or after records were lost. */
static bool has_ended(const Harvest *harvest, const Counter *counter)
{
    if (counter->process_id == 0)
        return false;
    const Process *process = tasks_process(harvest->records->tasks, counter->task);
    if (process)
        return process->row.id != counter->process_id;
    return counter->task.namespace != 0 || (kill(counter->task.id, 0) != 0 && errno == ESRCH);
}

static void put_calls(Harvest *harvest, const Counter *counter, const WirePair *tally, Taken *taken,
                      uint64_t calls)
{
    StoreCall row = {counter->process_id, taken->caller_id, taken->callee_id, (int64_t)calls};
    if (!taken->is_named) {
        programs_name_pair(harvest->programs, counter->program,
                           agent_records_location(harvest->records, tally->caller), tally->probe,
                           &row);
        *taken = (Taken){taken->calls, row.caller_id, row.callee_id, true, true};
    }
    if (row.callee_id != 0 && row.process_id != 0)
        g_array_append_val(harvest->records->tasks->profile->batch->calls, row);
    else if (row.callee_id != 0)
        harvest->ownerless_calls += calls;
}

static void take_page(Harvest *harvest, const Counter *counter, uint32_t page, HarvestMode mode)
{
    /* No thread makes this many, so a larger number was scribbled, and would overflow a total. */
    const uint64_t most_calls = UINT64_C(1) << 52;
    if (!harvest->taken[page])
        harvest->taken[page] = g_new0(Taken, WIRE_PAGE_TALLIES);
    for (size_t i = 0; i < WIRE_PAGE_TALLIES; i++) {
        const WirePair *tally = &harvest->counts->pages[page].tallies[i];
        Taken *taken = &harvest->taken[page][i];
        uint64_t calls = __atomic_load_n(&tally->calls, __ATOMIC_ACQUIRE);
        if (calls <= taken->calls || calls > most_calls)
            continue;
        /* The records that say what it stands for may be in the rings until the next time. */
        bool is_too_new = !taken->was_seen && mode == HARVEST_SO_FAR && !counter->has_ended;
        taken->was_seen = true;
        if (is_too_new)
            continue;
        if (mode != HARVEST_DISCARD)
            put_calls(harvest, counter, tally, taken, calls - taken->calls);
        taken->calls = calls;
    }
}

static void release_page(Harvest *harvest, uint32_t page)
{
    harvest->counts->pages[page] = (WirePage){0};
    g_clear_pointer(&harvest->taken[page], g_free);
    harvest->counts->owners[page] = 0;
}

static gboolean is_finished(G_GNUC_UNUSED void *number, void *counter, G_GNUC_UNUSED void *context)
{
    return ((const Counter *)counter)->has_ended;
}

uint64_t harvest_take(Harvest *harvest, HarvestMode mode)
{
    /* First, so that what is then read of an ended process is final. */
    GHashTableIter counters;
    g_hash_table_iter_init(&counters, harvest->counters);
    for (Counter *counter = NULL; g_hash_table_iter_next(&counters, NULL, (void **)&counter);)
        counter->has_ended = has_ended(harvest, counter);

    for (uint32_t page = 0; page < harvest->page_count; page++) {
        uint32_t owner = harvest->counts->owners[page];
        const Counter *counter =
            owner ? g_hash_table_lookup(harvest->counters, GUINT_TO_POINTER(owner)) : NULL;
        if (counter)
            take_page(harvest, counter, page, mode);
        if (counter && counter->has_ended)
            release_page(harvest, page);
    }
    g_hash_table_foreach_remove(harvest->counters, is_finished, NULL);
    harvest->shared->first_free_page = 0;
    return harvest->ownerless_calls;
}
