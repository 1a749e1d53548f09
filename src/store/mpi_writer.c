/* The writer's part for the tables of mpi.sql. */
#include "store/mpi_writer.h"

#include "store/optional_tables.h"

static Connection *tables_of(StoreWriter *writer)
{
    return store_writer_tables(writer, OPTIONAL_MPI);
}

static Value amount_if_known(int64_t value)
{
    return value < 0 ? (Value){0} : amount(value);
}

void store_writer_put_node(StoreWriter *writer, const StoreNode *row)
{
    PUT(tables_of(writer), "REPLACE INTO nodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        number(row->id), text(row->name), amount(row->cpus), amount(row->memory_bytes),
        amount(row->start_ns), amount(MAX(row->end_ns, row->start_ns)), number(row->is_finished),
        number(row->monotonic_ns), number(row->realtime_ns), number(row->clock_source),
        number(row->clock_offset_ns), number(row->clock_drift_ppb),
        amount_if_known(row->clock_error_ns));
}

void store_writer_put_clock_reading(StoreWriter *writer, const StoreClockReading *row)
{
    PUT(tables_of(writer), "REPLACE INTO clock_readings VALUES (?, ?, ?)", number(row->asked_ns),
        number(row->answered_ns), number(row->front_ns));
}

void store_writer_put_rank(StoreWriter *writer, const StoreRank *row)
{
    PUT(tables_of(writer), "REPLACE INTO ranks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        number(row->process_id), number(row->node_id), number((int64_t)row->world),
        amount(row->rank), amount(row->size), text(row->library), number(row->end),
        amount(row->start_ns), amount(MAX(row->end_ns, row->start_ns)), amount(row->mpi_ns),
        amount(row->paused_ns), amount(row->untraced_calls), amount(row->untraced_ns),
        amount_if_known(row->budget_spent_ns));
}

void store_writer_put_mpi_site(StoreWriter *writer, const StoreMpiSite *row)
{
    PUT(tables_of(writer), "REPLACE INTO mpi_sites VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        number(row->id), number(row->process_id), number(row->stack_id), text(row->call),
        number(row->kind), amount(row->calls), amount(row->sent_bytes), amount(row->received_bytes),
        amount(row->total_ns), amount(row->longest_ns));
}

void store_writer_put_mpi_size(StoreWriter *writer, const StoreMpiSize *row)
{
    PUT(tables_of(writer), "REPLACE INTO mpi_sizes VALUES (?, ?, ?, ?)", number(row->site_id),
        amount(row->from_bytes), amount(row->messages), amount(row->bytes));
}

void store_writer_put_mpi_pair(StoreWriter *writer, const StoreMpiPair *row)
{
    PUT(tables_of(writer), "REPLACE INTO mpi_pairs VALUES (?, ?, ?, ?, ?)", number(row->process_id),
        number(MAX(row->peer, STORE_UNKNOWN)), number(row->deed), amount(row->messages),
        amount(row->bytes));
}

void store_writer_put_mpi_member(StoreWriter *writer, const StoreMpiMember *row)
{
    PUT(tables_of(writer), "REPLACE INTO mpi_members VALUES (?, ?, ?, ?)", number(row->process_id),
        number((int64_t)row->communicator), amount(row->position), amount(row->size));
}

void store_writer_put_mpi_open_call(StoreWriter *writer, const StoreMpiOpenCall *row)
{
    if (row->site_id)
        PUT(tables_of(writer), "REPLACE INTO mpi_open_calls VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            number(row->thread_id), number(row->site_id), amount(row->since_ns), number(row->need),
            text(row->peers), number((int64_t)row->communicator), amount(row->ordinal),
            number(row->leeway));
    else
        PUT(tables_of(writer), "DELETE FROM mpi_open_calls WHERE thread = ?",
            number(row->thread_id));
}

void store_writer_add_mpi_wait_total(StoreWriter *writer, const StoreMpiWaitTotal *row)
{
    PUT(tables_of(writer),
        "INSERT INTO mpi_wait_totals VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE"
        " SET waits = waits + ?4, wait_ns = wait_ns + ?5, longest_ns = max(longest_ns, ?6)",
        number(row->site_id), number(row->late_site_id), number(row->pattern), amount(row->waits),
        amount(row->wait_ns), amount(row->longest_ns));
}

void store_writer_add_mpi_delay(StoreWriter *writer, const StoreMpiDelay *row)
{
    PUT(tables_of(writer),
        "INSERT INTO mpi_delays VALUES (?1, ?2, ?3)"
        " ON CONFLICT DO UPDATE SET wait_ns = wait_ns + ?3",
        number(row->late_site_id), number(row->stack_id), amount(row->wait_ns));
}

static void add_event(StoreWriter *writer, EventKind kind, const void *row)
{
    tables_of(writer);
    activity_writer_add_plain(store_writer_activity(writer), kind, row);
}

void store_writer_add_node_load(StoreWriter *writer, const StoreNodeLoad *row)
{
    add_event(writer, EVENTS_NODE_LOADS, row);
}

void store_writer_add_mpi_slice(StoreWriter *writer, const StoreMpiSlice *row)
{
    add_event(writer, EVENTS_MPI_SLICES, row);
}

void store_writer_add_mpi_step(StoreWriter *writer, const StoreMpiStep *row)
{
    StoreMpiStep step = *row;
    if (step.deed == STORE_DEED_NONE) /* It means nothing then, and is cheapest so. */
        step.posted_ns = step.start_ns;
    add_event(writer, EVENTS_MPI_STEPS, &step);
}

void store_writer_add_mpi_message(StoreWriter *writer, const StoreMpiMessage *row)
{
    add_event(writer, EVENTS_MPI_MESSAGES, row);
}

void store_writer_add_mpi_wait(StoreWriter *writer, const StoreMpiWait *row)
{
    add_event(writer, EVENTS_MPI_WAITS, row);
}

StoreMpiStepBlock store_mpi_step_block_pack(GArray *steps)
{
    GBytes *entries = events_encode(EVENTS_MPI_STEPS, steps);
    EventSpan extent = events_extent(EVENTS_MPI_STEPS, steps);
    return (StoreMpiStepBlock){extent.start_ns, extent.end_ns, entries};
}

void store_mpi_step_block_clear(void *block)
{
    g_bytes_unref(((StoreMpiStepBlock *)block)->entries);
}

void store_writer_add_mpi_step_block(StoreWriter *writer, const StoreMpiStepBlock *block)
{
    tables_of(writer);
    activity_writer_add_plain_block(store_writer_activity(writer), EVENTS_MPI_STEPS,
                                    (EventSpan){block->start_ns, block->end_ns}, block->entries);
}
