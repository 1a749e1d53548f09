/* What a node's daemon would have kept of the play. A rank is a process with one thread, and both
 * have its place on the node, from 1, as their id. */
#include "play.h"
#include "record/run_facts.h"
#include "store/mpi_writer.h"

enum {
    PROGRAM = 1,
    LIBRARY,
    /* Each phase has a chain of stacks: its own frames, and then the library's. */
    CHAIN = PLAY_CODE_DEPTH + 1,
};

typedef struct {
    const Play *play;
    StoreWriter *writer;
    int first_rank;
    StoreMpiSite *sites;
} Scribe;

static uint32_t stack_of(PlayPhase phase, bool is_in_library)
{
    return phase * CHAIN + PLAY_CODE_DEPTH + is_in_library;
}

static uint32_t id_of(const Scribe *scribe, int rank)
{
    return rank - scribe->first_rank + 1;
}

static StoreMpiSite *site_of(const Scribe *scribe, int rank, PlayPhase phase)
{
    uint32_t index = (rank - scribe->first_rank) * (PLAY_PHASES - 1) + phase - 1;
    StoreMpiSite *site = &scribe->sites[index];
    if (!site->id)
        *site = (StoreMpiSite){
            .id = index + 1,
            .process_id = id_of(scribe, rank),
            .stack_id = stack_of(phase, false),
            .call = play_code[phase].call,
            .kind = phase == PLAY_REDUCE ? STORE_MPI_ALL_TO_ALL : STORE_MPI_POINT_TO_POINT,
        };
    return site;
}

static void write_code(StoreWriter *writer)
{
    store_writer_put_module(writer, &(StoreModule){PROGRAM, "halo", "/opt/halo", .names = "dwarf"});
    store_writer_put_module(
        writer, &(StoreModule){LIBRARY, "libmpi.so.40", "/lib/libmpi.so.40", .names = "symbols"});
    for (uint32_t id = 1; id <= PLAY_PHASES * CHAIN; id++) {
        const PlayCode *code = &play_code[(id - 1) / CHAIN];
        uint32_t depth = (id - 1) % CHAIN;
        bool is_in_library = depth == PLAY_CODE_DEPTH;
        GlanceFrame place = is_in_library ? (GlanceFrame){code->call ?: "MPI_Wtime"}
                                          : code->frames[PLAY_CODE_DEPTH - 1 - depth];
        StoreFrame frame = {.function = place.function,
                            .function_file = place.file,
                            .file = place.file,
                            .line = place.line};
        store_writer_put_location(writer, id, is_in_library ? LIBRARY : PROGRAM,
                                  0x1000 + 16 * (is_in_library ? id : place.line), &frame, 1);
        store_writer_add_stack(writer, id, depth ? id - 1 : 0, id);
    }
}

static void write_step(Scribe *scribe, int rank, PlayPhase phase, int64_t round, StoreMpiStep step)
{
    StoreMpiSite *site = site_of(scribe, rank, phase);
    site->calls++;
    site->sent_bytes += step.sent_bytes;
    site->received_bytes += step.received_bytes;
    site->total_ns += step.end_ns - step.start_ns;
    site->longest_ns = MAX(site->longest_ns, step.end_ns - step.start_ns);

    step.posted_ns = step.start_ns += round * scribe->play->round_ns;
    step.end_ns += round * scribe->play->round_ns;
    step.thread_id = id_of(scribe, rank);
    step.posted_site_id = step.site_id = site->id;
    step.calls = step.begins = step.ends = 1;
    step.communicator = 1;
    step.ordinal = round + 1;
    store_writer_add_mpi_step(scribe->writer, &step);
}

static void write_round(Scribe *scribe, int rank, int64_t round)
{
    const Play *play = scribe->play;
    for (int i = 0; i < play->peers; i++)
        write_step(scribe, rank, PLAY_SEND, round,
                   (StoreMpiStep){play_send_ns(play, rank, i), play_send_ns(play, rank, i + 1),
                                  .deed = STORE_DEED_SEND, .peer = play_target(play, rank, i),
                                  .tag = i, .sent_bytes = PLAY_HALO_BYTES});
    int64_t time_ns = play_phase_ns(play, rank, PLAY_RECEIVE);
    for (int i = 0; i < play->peers; i++) {
        int64_t end_ns = play_received_ns(play, rank, i, time_ns);
        write_step(scribe, rank, PLAY_RECEIVE, round,
                   (StoreMpiStep){time_ns, end_ns, .deed = STORE_DEED_RECEIVE,
                                  .peer = play_source(play, rank, i), .tag = i,
                                  .received_bytes = PLAY_HALO_BYTES});
        time_ns = end_ns;
    }
    write_step(scribe, rank, PLAY_REDUCE, round,
               (StoreMpiStep){time_ns, play->round_ns, .deed = STORE_DEED_COLLECTIVE,
                              .peer = STORE_UNKNOWN, .tag = STORE_UNKNOWN,
                              .sent_bytes = PLAY_REDUCED_BYTES,
                              .received_bytes = PLAY_REDUCED_BYTES});
    StoreMpiSlice slice = {
        .start_ns = round * play->round_ns,
        .end_ns = (round + 1) * play->round_ns,
        .process_id = id_of(scribe, rank),
        .mpi_ns = play->round_ns - play_phase_ns(play, rank, PLAY_SEND),
        .calls = 2 * play->peers + 1,
        .sent_bytes = (int64_t)play->peers * PLAY_HALO_BYTES,
    };
    store_writer_add_mpi_slice(scribe->writer, &slice);
}

static PlayPhase phase_at(const Play *play, int rank, int64_t time_ns)
{
    PlayPhase phase = PLAY_SOLVE;
    if (time_ns >= play->rounds * play->round_ns)
        g_free((void *)play_stuck_call(play, rank, &phase).peers);
    else
        while (phase < PLAY_REDUCE &&
               play_phase_ns(play, rank, phase + 1) <= time_ns % play->round_ns)
            phase++;
    return phase;
}

static void write_samples(Scribe *scribe)
{
    const Play *play = scribe->play;
    int64_t period_ns = NS_PER_SECOND / play->frequency;
    int count = play->ranks_per_node;
    g_autofree StoreSample *samples = g_new(StoreSample, count);
    g_autoptr(GRand) chance = g_rand_new_with_seed(scribe->first_rank);
    for (int64_t end_ns = period_ns; end_ns <= play_length_ns(play); end_ns += period_ns) {
        for (int i = 0; i < count; i++) {
            /* Anywhere in its period, or samples would keep in step with the rounds. */
            int64_t time_ns = end_ns - 1 - g_rand_int_range(chance, 0, (int)period_ns);
            PlayPhase phase = phase_at(play, scribe->first_rank + i, time_ns);
            samples[i] = (StoreSample){end_ns, period_ns, i + 1,
                                       stack_of(phase, phase != PLAY_SOLVE), .is_sample = true};
        }
        store_writer_add_samples(scribe->writer, samples, count);
    }
}

static void write_deadlock(Scribe *scribe, int rank)
{
    const Play *play = scribe->play;
    PlayPhase phase = PLAY_SOLVE;
    GlanceCall call = play_stuck_call(play, rank, &phase);
    g_autofree char *peers = (char *)call.peers;
    int64_t since_ns = play->rounds * play->round_ns;
    store_writer_put_mpi_open_call(scribe->writer,
                                   &(StoreMpiOpenCall){.thread_id = id_of(scribe, rank),
                                                       .site_id = site_of(scribe, rank, phase)->id,
                                                       .since_ns = since_ns,
                                                       .need = call.need,
                                                       .peers = peers,
                                                       .communicator = call.communicator,
                                                       .ordinal = call.ordinal});
    store_writer_add_mpi_slice(scribe->writer,
                               &(StoreMpiSlice){since_ns, play_length_ns(play), id_of(scribe, rank),
                                                .mpi_ns = play->deadlock_ns});
}

static void write_rank(Scribe *scribe, const RankGlance *rank)
{
    StoreWriter *writer = scribe->writer;
    uint32_t id = id_of(scribe, rank->rank);
    int64_t end_ns = rank->elapsed_ns;
    store_writer_put_process(
        writer, &(StoreProcess){.id = id, .pid = rank->pid, .name = "halo", .end_ns = end_ns});
    store_writer_put_thread(writer,
                            &(StoreThread){id, id, rank->pid, "halo", .end_ns = end_ns,
                                           .ready_ns = STORE_UNKNOWN, .blocked_ns = STORE_UNKNOWN});
    store_writer_put_rank(writer,
                          &(StoreRank){id, 1, rank->world, rank->rank, rank->size, "a replay",
                                       rank->end, .end_ns = end_ns, .mpi_ns = rank->mpi_ns,
                                       .budget_spent_ns = STORE_UNKNOWN});
    store_writer_put_mpi_member(writer, &(StoreMpiMember){id, 1, rank->rank, rank->size});
    for (PlayPhase phase = PLAY_SEND; phase < PLAY_PHASES; phase++) {
        const StoreMpiSite *site = site_of(scribe, rank->rank, phase);
        int64_t bytes = phase == PLAY_REDUCE ? PLAY_REDUCED_BYTES : PLAY_HALO_BYTES;
        store_writer_put_mpi_site(writer, site);
        if (site->calls > 0)
            store_writer_put_mpi_size(
                writer, &(StoreMpiSize){site->id, bytes, site->calls, site->calls * bytes});
    }
    if (scribe->play->deadlock_ns > 0)
        write_deadlock(scribe, rank->rank);
}

static void write_node(Scribe *scribe, int number, const GArray *readings)
{
    const Play *play = scribe->play;
    StoreNode node = play_node(play, number);
    g_autofree char *name = (char *)node.name;
    store_writer_put_node(scribe->writer, &node);
    for (guint i = 0; i < readings->len; i++) {
        StoreClockReading reading = g_array_index(readings, StoreClockReading, i);
        reading.asked_ns += number * play->skew_ns;
        reading.answered_ns += number * play->skew_ns;
        store_writer_put_clock_reading(scribe->writer, &reading);
    }
    for (int64_t time_ns = 0; time_ns < node.end_ns; time_ns += NS_PER_SECOND) {
        StoreNodeLoad load = play_load(play, time_ns, MIN(time_ns + NS_PER_SECOND, node.end_ns));
        store_writer_add_node_load(scribe->writer, &load);
    }

    StoreRun run = {
        .program = "halo",
        .sampler = "kernel",
        .cpu_time_grade = "precise",
        .frequency = play->frequency,
        .sees_kernel = true,
        .finished = true,
        .elapsed_ns = node.end_ns,
        .trace_budget = play->rounds * (2 * play->peers + 1),
    };
    run.rusage_user_ns = run.rusage_system_ns = run.major_faults = run.stolen_ns = STORE_UNKNOWN;
    run.machine_busy_ns = run.recorder_pid = STORE_UNKNOWN;
    run.unmatched_messages = run.early_messages = STORE_UNKNOWN;
    g_autoptr(GStringChunk) text = g_string_chunk_new(256);
    run_facts_describe(&run, text, (char *[]){"./halo", NULL}, (Analyses){.mpi = true});
    run.cpus = node.cpus;
    run.usable_millicpus = node.cpus * 1000;
    store_writer_put_run(scribe->writer, &run);
}

bool play_write_result(const Play *play, int node, const GArray *readings, const char *path,
                       GError **error)
{
    g_autoptr(StoreWriter) writer = store_writer_new(path, "halo", error);
    if (!writer)
        return false;
    g_autofree StoreMpiSite *sites = g_new0(StoreMpiSite, play->ranks_per_node * PLAY_PHASES);
    Scribe scribe = {play, writer, node * play->ranks_per_node, sites};
    write_node(&scribe, node, readings);
    write_code(writer);
    write_samples(&scribe);
    for (int64_t round = 0; round < play->rounds; round++) {
        for (int i = 0; i < play->ranks_per_node; i++)
            write_round(&scribe, scribe.first_rank + i, round);
    }

    g_autoptr(Glance) last = play_glance(play, node, play_length_ns(play));
    for (guint i = 0; i < last->ranks->len; i++)
        write_rank(&scribe, &g_array_index(last->ranks, RankGlance, i));
    for (guint i = 0; i < last->pairs->len; i++) {
        GlancePair pair = g_array_index(last->pairs, GlancePair, i);
        store_writer_put_mpi_pair(writer,
                                  &(StoreMpiPair){id_of(&scribe, pair.rank), pair.peer,
                                                  STORE_DEED_SEND, pair.messages, pair.bytes});
    }
    return store_writer_publish(writer, error);
}
