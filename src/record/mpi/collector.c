#include "record/mpi/collector.h"

#include "record/agent/agent_tasks.h"
#include "record/agent/collector.h"
#include "record/clock.h"
#include "record/mpi/node_meter.h"
#include "record/mpi/rank.h"

#define LONGEST_RUN_NS (100 * NS_PER_MS)     /* of polls in one step */
#define LONGEST_SILENCE_NS (400 * NS_PER_MS) /* of a thread that counts as polling */

struct MpiCollector {
    Collector base;
    WireMpiShared *shared;
    RankContext context;
    NodeMeter meter;
    GHashTable *ranks; /* by segment */
    Glance *farewells; /* the last sight of the ranks that have gone since the last glance */
    bool is_watched;
    bool is_asked_to_pause;
    bool has_seen_rank;
    int64_t ranks_out_of_reach;
};

static void warn_of_lost_rank(MpiCollector *collector)
{
    profile_warn(
        collector->context.profile, "mpi-reach",
        "The MPI calls of %" G_GINT64_FORMAT " of the processes were not recorded: their "
        "shared memory could not be attached (%s). A rank must be in Dwell's IPC namespace; "
        "see `ulimit -v` too.",
        ++collector->ranks_out_of_reach, g_strerror(errno));
}

static void take_thread(MpiCollector *collector, const WireMpiJoined *record)
{
    Thread *thread = agent_tasks_sender(collector->context.records, &record->header);
    if (!thread)
        return;
    Rank *rank = g_hash_table_lookup(collector->ranks, GINT_TO_POINTER(record->segment));
    if (!rank && record->thread == 1) {
        rank = rank_new(&collector->context, record, thread);
        if (!rank)
            warn_of_lost_rank(collector);
        else
            g_hash_table_insert(collector->ranks, GINT_TO_POINTER(record->segment), rank);
    }
    if (rank && rank->row.process_id == thread->row.process_id)
        g_hash_table_insert(rank->thread_ids, GUINT_TO_POINTER(record->thread),
                            GUINT_TO_POINTER(thread->row.id));
}

static void take(Collector *self, WireHeader *record, size_t size)
{
    MpiCollector *collector = (MpiCollector *)self;
    if (record->type == WIRE_MPI_JOINED && size >= sizeof(WireMpiJoined)) {
        take_thread(collector, (const WireMpiJoined *)record);
    } else if (record->type == WIRE_MPI_WARNING && size > sizeof(WireMpiWarning)) {
        const WireMpiWarning *warning = (const WireMpiWarning *)record;
        g_autofree char *message = g_utf8_make_valid((const char *)(warning + 1), -1);
        profile_warn(collector->context.profile, rank_text(warning->topic), "%s", message);
        collector->has_seen_rank = true;
    }
}

static void for_each_rank(MpiCollector *collector, void (*act)(Rank *))
{
    GHashTableIter ranks;
    g_hash_table_iter_init(&ranks, collector->ranks);
    for (Rank *rank = NULL; g_hash_table_iter_next(&ranks, NULL, (void **)&rank);)
        act(rank);
}

static void look(MpiCollector *collector)
{
    RankContext *context = &collector->context;
    context->patience_ns = NS_PER_SECOND;
    for_each_rank(collector, rank_prepare_look);
    context->now = tick_map_read(&context->ticks);
    for_each_rank(collector, rank_look);
    bool is_delayed = context->now.time_ns < context->profile->start_ns;
    bool is_paused = collector->is_asked_to_pause || is_delayed;
    if (is_paused != context->is_paused) {
        for_each_rank(collector, rank_turn_pause);
        context->resumed_tick = is_paused ? context->resumed_tick : context->now.tick;
        collector->shared->is_paused = context->is_paused = is_paused;
    }
    context->is_delayed = is_delayed;
}

static int64_t poll_ranks(Collector *self, int64_t now_ns)
{
    MpiCollector *collector = (MpiCollector *)self;
    Profile *profile = collector->context.profile;
    look(collector);
    node_meter_read(&collector->meter, profile, now_ns, false);
    return now_ns < profile->start_ns ? profile->start_ns - now_ns : collector->context.patience_ns;
}

static void warn_of_losses(Profile *profile, const Rank *rank)
{
    static const struct {
        WireMpiLoss loss;
        const char *topic, *message;
    } texts[] = {
        {WIRE_MPI_NO_STACKS, "mpi-stacks",
         "A rank called MPI from too many different stacks, so its later ones count under "
         "[no stack]. Record a shorter run to see them."},
        {WIRE_MPI_NO_PAIRS, "mpi-pairs",
         "A rank sent to too many others, so some of its messages count under no receiver."},
        {WIRE_MPI_NO_COMMUNICATORS, "mpi-communicators",
         "A rank used too many communicators, so waits on its later ones are not explained. "
         "Record a shorter run to see them."},
        {WIRE_MPI_NO_ORDINALS, "mpi-tags",
         "A rank used too many different tags, so some of its later messages may not be matched. "
         "The totals are exact. Record a shorter run to see them all."},
        {WIRE_MPI_CALLS_UNSEEN, "mpi-unseen",
         "Some MPI calls are missing from the totals: a rank ran out of memory, or a signal "
         "stopped one of its threads inside Dwell. Record it again."},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        if (rank->counts.losses & texts[i].loss)
            profile_warn(profile, texts[i].topic, "%s", texts[i].message);
    }
    if (rank->was_damaged)
        profile_warn(profile, "mpi-damage",
                     "The program wrote over Dwell's memory, so the MPI figures of some ranks end "
                     "early, and may be wrong. Look for a wild pointer.");
}

/* Returns whether all has been read from it that ever will be. */
static gboolean settle_rank(void *segment, void *value, void *context)
{
    (void)segment;
    MpiCollector *collector = context;
    Rank *rank = value;
    collector->has_seen_rank |= rank_has_begun(rank) || rank->was_damaged;
    bool is_done = rank_settle(rank);
    warn_of_losses(collector->context.profile, rank);
    if (is_done && collector->is_watched)
        rank_glance(rank, collector->farewells);
    return is_done;
}

static void settle(Collector *self, int64_t now_ns, bool last)
{
    MpiCollector *collector = (MpiCollector *)self;
    RankContext *context = &collector->context;
    Profile *profile = context->profile;
    context->is_last_look = last;
    look(collector);
    g_hash_table_foreach_remove(collector->ranks, settle_rank, collector);
    node_meter_read(&collector->meter, profile, now_ns, last);
    node_meter_describe(&collector->meter, profile, context->now.time_ns);
    collector->meter.node.is_finished = last;
    g_array_append_val(profile->batch->mpi.nodes, collector->meter.node);
    if (!profile->batch->mpi.names)
        profile->batch->mpi.names = stack_names_ref(context->names);
    if (last && !collector->has_seen_rank && collector->ranks_out_of_reach == 0)
        profile_warn(profile, "mpi-none",
                     "No MPI calls were recorded: no process here got through MPI_Init in a shared "
                     "MPI library. For ranks on other machines, use dwell monitor.");
}

static void collector_free(Collector *self)
{
    MpiCollector *collector = (MpiCollector *)self;
    g_hash_table_unref(collector->ranks);
    glance_free(collector->farewells);
    stack_names_unref(collector->context.names);
    tick_map_deinit(&collector->context.ticks);
    g_free(collector);
}

Collector *mpi_collector_new(AgentRecords *records, WireShared *shared, const Analyses *analyses)
{
    MpiCollector *collector = g_new(MpiCollector, 1);
    Profile *profile = records->tasks->profile;
    *collector = (MpiCollector){
        .base = {WIRE_FAMILY_MPI, take, poll_ranks, settle, collector_free},
        .shared = &shared->mpi,
        .context = {.records = records,
                    .profile = profile,
                    .names = stack_names_new(),
                    .cookie = shared->cookie,
                    .trace_budget = analyses->trace_budget,
                    .is_delayed = profile->run.delay_ns > 0,
                    .is_paused = profile->run.delay_ns > 0},
        .ranks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)rank_free),
        .farewells = glance_new(),
    };
    RankContext *context = &collector->context;
    node_meter_init(&collector->meter);
    context->node_id = collector->meter.node.id;
    tick_map_init(&context->ticks);
    double tick_ns = context->ticks.clock.tick_ns;
    context->longest_silence_ticks = (uint64_t)(LONGEST_SILENCE_NS / tick_ns);
    shared->mpi.counts_cycles = context->ticks.clock.counts_cycles;
    shared->mpi.is_paused = context->is_paused;
    shared->mpi.longest_run_ticks = (uint64_t)(LONGEST_RUN_NS / tick_ns);
    shared->mpi.longest_silence_ticks = context->longest_silence_ticks;
    shared->mpi.trace_budget = analyses->trace_budget;
    return &collector->base;
}

Glance *mpi_collector_glance(MpiCollector *collector)
{
    Glance *glance = collector->farewells;
    collector->farewells = glance_new();
    collector->is_watched = true;
    look(collector);
    GHashTableIter ranks;
    g_hash_table_iter_init(&ranks, collector->ranks);
    for (Rank *rank = NULL; g_hash_table_iter_next(&ranks, NULL, (void **)&rank);)
        rank_glance(rank, glance);
    return glance;
}

void mpi_collector_pause(MpiCollector *collector, bool is_paused)
{
    collector->is_asked_to_pause = is_paused;
    look(collector);
}

void mpi_collector_add_clock_reading(MpiCollector *collector, const StoreClockReading *reading)
{
    g_array_append_val(collector->context.profile->batch->mpi.clock_readings, *reading);
}

const StoreNode *mpi_collector_node(MpiCollector *collector)
{
    node_meter_describe(&collector->meter, collector->context.profile, clock_now_ns());
    return &collector->meter.node;
}

const StoreNodeLoad *mpi_collector_load(const MpiCollector *collector)
{
    return &collector->meter.load;
}
