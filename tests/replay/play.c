#include "play.h"

const PlayCode play_code[PLAY_PHASES] = {
    [PLAY_SOLVE] = {NULL, {{"solve", "halo.c", 21}, {"main", "halo.c", 55}}},
    [PLAY_SEND] = {"MPI_Send", {{"exchange", "halo.c", 31}, {"main", "halo.c", 56}}},
    [PLAY_RECEIVE] = {"MPI_Recv", {{"exchange", "halo.c", 33}, {"main", "halo.c", 56}}},
    [PLAY_REDUCE] = {"MPI_Allreduce", {{"converged", "halo.c", 41}, {"main", "halo.c", 57}}},
};

static int offset_of(int index)
{
    return (index / 2 + 1) * (index % 2 ? -1 : 1);
}

int play_target(const Play *play, int rank, int index)
{
    return (rank + offset_of(index) + play_size(play)) % play_size(play);
}

int play_source(const Play *play, int rank, int index)
{
    return (rank - offset_of(index) + play_size(play)) % play_size(play);
}

/* What a call takes if it need not wait. */
static int64_t call_ns(const Play *play)
{
    return play->round_ns / 100 / play->peers;
}

int64_t play_send_ns(const Play *play, int rank, int index)
{
    int64_t thousandths = rank == play->slow_rank ? 850 : 500 + rank * 37 % 50;
    return play->round_ns * thousandths / 1000 + index * call_ns(play);
}

int64_t play_received_ns(const Play *play, int rank, int index, int64_t start_ns)
{
    int64_t sent_ns = play_send_ns(play, play_source(play, rank, index), index + 1);
    return MAX(start_ns, sent_ns) + call_ns(play);
}

int64_t play_phase_ns(const Play *play, int rank, PlayPhase phase)
{
    if (phase == PLAY_SOLVE)
        return 0;
    int64_t time_ns = play_send_ns(play, rank, phase == PLAY_SEND ? 0 : play->peers);
    for (int i = 0; phase == PLAY_REDUCE && i < play->peers; i++)
        time_ns = play_received_ns(play, rank, i, time_ns);
    return time_ns;
}

static GlanceCall open_call(const Play *play, PlayPhase phase, int peer, int64_t round)
{
    bool is_collective = phase == PLAY_REDUCE;
    return (GlanceCall){
        .call = play_code[phase].call,
        .need = is_collective ? STORE_NEEDS_COLLECTIVE : STORE_NEEDS_ALL,
        .peers = is_collective ? g_strdup_printf("0-%d", play_size(play) - 1)
                               : g_strdup_printf("%d", peer),
        .communicator = is_collective,
        .ordinal = is_collective ? round + 1 : 0,
        .frames = play_code[phase].frames,
        .frame_count = PLAY_CODE_DEPTH,
    };
}

GlanceCall play_stuck_call(const Play *play, int rank, PlayPhase *phase)
{
    int slow = play->slow_rank, next = play_target(play, slow, 0);
    *phase = rank == slow || rank == next ? PLAY_RECEIVE : PLAY_REDUCE;
    return open_call(play, *phase, rank == slow ? next : slow, play->rounds);
}

/* Within a round, a rank is only ever caught in its last call. */
static RankGlance glance_at_rank(const Play *play, int rank, int64_t time_ns, GPtrArray *memory)
{
    int64_t round = MIN(time_ns / play->round_ns, play->rounds);
    int64_t within_ns = time_ns - round * play->round_ns;
    int64_t solve_ns = play_phase_ns(play, rank, PLAY_SEND);
    bool is_stuck = round == play->rounds && play->deadlock_ns > 0;
    RankGlance glance = {
        .world = play->world,
        .rank = rank,
        .size = play_size(play),
        .pid = 1000 + rank % play->ranks_per_node,
        .elapsed_ns = time_ns,
        .mpi_ns = round * (play->round_ns - solve_ns) + MAX(within_ns - !is_stuck * solve_ns, 0),
        .calls = round * (2 * play->peers + 1),
        .sent_messages = round * play->peers,
        .sent_bytes = round * play->peers * PLAY_HALO_BYTES,
        .progress = round * (2 * play->peers + 1),
        .work_frames = play_code[PLAY_SOLVE].frames,
        .work_frame_count = PLAY_CODE_DEPTH,
    };
    if (time_ns == play_length_ns(play))
        glance.end = is_stuck ? STORE_RANK_DIED : STORE_RANK_FINALIZED;
    if (!is_stuck && within_ns <= solve_ns)
        return glance;

    PlayPhase phase = PLAY_REDUCE;
    GlanceCall call =
        is_stuck ? play_stuck_call(play, rank, &phase) : open_call(play, phase, rank, round);
    call.for_ns = within_ns - !is_stuck * solve_ns;
    glance.open_calls = g_memdup2(&call, sizeof call);
    glance.open_call_count = 1;
    g_ptr_array_add(memory, (void *)call.peers);
    g_ptr_array_add(memory, (void *)glance.open_calls);
    return glance;
}

Glance *play_glance(const Play *play, int node, int64_t time_ns)
{
    Glance *glance = glance_new();
    for (int rank = node * play->ranks_per_node; rank < (node + 1) * play->ranks_per_node; rank++) {
        RankGlance seen = glance_at_rank(play, rank, time_ns, glance->memory);
        g_array_append_val(glance->ranks, seen);
        for (int i = 0; seen.sent_messages > 0 && i < play->peers; i++) {
            GlancePair pair = {.rank = rank,
                               .peer = play_target(play, rank, i),
                               .messages = seen.sent_messages / play->peers,
                               .bytes = seen.sent_bytes / play->peers,
                               .world = play->world};
            g_array_append_val(glance->pairs, pair);
        }
    }
    return glance;
}

StoreNodeLoad play_load(const Play *play, int64_t start_ns, int64_t end_ns)
{
    int64_t bytes = (end_ns - start_ns) / play->round_ns * play->peers * PLAY_HALO_BYTES;
    return (StoreNodeLoad){
        .start_ns = start_ns,
        .end_ns = end_ns,
        .node_id = 1,
        .busy_ns = (end_ns - start_ns) * play->ranks_per_node,
        .used_bytes = (int64_t)play->ranks_per_node << 29,
        .received_bytes = bytes,
        .sent_bytes = bytes,
    };
}

StoreNode play_node(const Play *play, int node)
{
    return (StoreNode){
        .id = 1,
        .name = g_strdup_printf("sim%03d", node + 1),
        .cpus = play->ranks_per_node,
        .memory_bytes = (int64_t)play->ranks_per_node << 31,
        .end_ns = play_length_ns(play),
        .is_finished = true,
        .monotonic_ns = play->start_ns + node * play->skew_ns,
        .realtime_ns = play->start_realtime_ns,
        .clock_source = STORE_CLOCK_OWN,
    };
}
