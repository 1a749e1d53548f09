/* From a node's glances to the front end's board, with and without a network in between. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cluster/front/board_intake.h"
#include "cluster/front/folder.h"
#include "cluster/front/follower.h"
#include "cluster/front/history.h"
#include "cluster/front/hub.h"
#include "cluster/link/outbox.h"
#include "cluster/link/uplink.h"
#include "replay/play.h"

static const Play small = {.nodes = 1,
                           .ranks_per_node = 4,
                           .peers = 2,
                           .rounds = 10,
                           .round_ns = 100 * NS_PER_MS,
                           .deadlock_ns = 10 * NS_PER_SECOND};

static GBytes *pack(Outbox *outbox)
{
    static uint64_t sequence;
    Link__Request envelope = LINK__REQUEST__INIT;
    envelope.sender = 1;
    envelope.sequence = ++sequence;
    GBytes *bytes = outbox_pack(outbox, envelope, (Link__Node)LINK__NODE__INIT);
    assert_in_range(g_bytes_get_size(bytes), 1, PROTOCOL_REPORT_BYTES);
    return bytes;
}

static void pass_report(Outbox *outbox, Board *board)
{
    g_autoptr(GBytes) bytes = pack(outbox);
    g_autoptr(Link__Request) request = board_take(board, bytes, false);
    assert_non_null(request);
    outbox_confirm(outbox);
}

static BoardWorld *world_of(Board *board)
{
    assert_int_equal(board->worlds->len, 1);
    return board->worlds->pdata[0];
}

static void all_ranks_and_pairs_arrive_in_bounded_reports_though_some_are_lost(void **state)
{
    (void)state;
    Play wide = small;
    wide.ranks_per_node = 1000;
    wide.peers = 20;
    g_autoptr(Board) board = board_new();
    Outbox *outbox = outbox_new();
    for (int round = 1; round <= wide.rounds; round++)
        outbox_put(outbox, play_glance(&wide, 0, round * wide.round_ns));
    pass_report(outbox, board);
    const BoardNode *node = board->nodes->pdata[0];
    const BoardWorld *world = world_of(board);
    assert_true(node->deferred_ranks > 0 && node->deferred_pairs > 0);
    assert_int_equal(world->heard + node->deferred_ranks, 1000);
    assert_int_equal(world->pairs->len + node->deferred_pairs, 20000);

    for (int i = 0; i < 40; i++) {
        if (i % 3 == 0)
            g_bytes_unref(pack(outbox));
        pass_report(outbox, board);
    }
    assert_int_equal(world->heard, 1000);
    assert_int_equal(node->deferred_pairs, 0);
    assert_int_equal(world->pairs->len, 20000);
    for (guint i = 0; i < world->pairs->len; i++)
        assert_int_equal(g_array_index(world->pairs, GlancePair, i).bytes, 10 * PLAY_HALO_BYTES);
    outbox_free(outbox);
}

static void a_stack_travels_only_once_its_call_has_lasted(void **state)
{
    (void)state;
    g_autoptr(Board) board = board_new();
    Outbox *outbox = outbox_new();
    outbox_put(outbox, play_glance(&small, 0, 1500 * NS_PER_MS));
    pass_report(outbox, board);
    const BoardRank *rank = world_of(board)->ranks[0];
    int64_t progressed_ns = rank->progressed_ns;
    assert_int_equal(rank->glance.open_calls->frame_count, 1);

    Glance *glance = play_glance(&small, 0, 2500 * NS_PER_MS);
    ((GlanceCall *)g_array_index(glance->ranks, RankGlance, 0).open_calls)->leeway =
        STORE_LEEWAY_ALL;
    outbox_put(outbox, glance);
    pass_report(outbox, board);
    pass_report(outbox, board);
    const GlanceCall *call = rank->glance.open_calls;
    assert_string_equal(call->call, "MPI_Recv");
    assert_string_equal(call->peers, "1");
    assert_int_equal(call->leeway, STORE_LEEWAY_ALL);
    assert_int_equal(call->frame_count, 2);
    assert_string_equal(call->frames[1].function, "main");
    assert_int_equal(rank->progressed_ns, progressed_ns);
    assert_int_equal(rank->lately_mpi_ns, NS_PER_SECOND);
    outbox_free(outbox);
}

static void a_stack_outside_mpi_travels_only_once_its_rank_stands_still(void **state)
{
    (void)state;
    g_autoptr(Board) board = board_new();
    Outbox *outbox = outbox_new();
    const int milliseconds[] = {10, 110, 120, 190}, depths[] = {1, 1, 2, 1};
    for (size_t i = 0; i < G_N_ELEMENTS(depths); i++) {
        outbox_put(outbox, play_glance(&small, 0, milliseconds[i] * NS_PER_MS));
        pass_report(outbox, board);
        const RankGlance *seen = &world_of(board)->ranks[1]->glance;
        assert_int_equal(seen->work_frame_count, depths[i]);
        assert_string_equal(seen->work_frames[depths[i] - 1].function,
                            depths[i] == 1 ? "solve" : "main");
    }
    outbox_free(outbox);
}

static void two_worlds_on_a_node_keep_their_own_pairs(void **state)
{
    (void)state;
    Play spawned = small;
    spawned.world = 7;
    Glance *glance = play_glance(&small, 0, 5 * small.round_ns);
    g_autoptr(Glance) other = play_glance(&spawned, 0, 2 * small.round_ns);
    g_array_append_vals(glance->ranks, other->ranks->data, other->ranks->len);
    g_array_append_vals(glance->pairs, other->pairs->data, other->pairs->len);
    g_autoptr(Board) board = board_new();
    Outbox *outbox = outbox_new();
    outbox_put(outbox, glance);
    pass_report(outbox, board);
    outbox_free(outbox);
    assert_int_equal(board->worlds->len, 2);
    for (guint i = 0; i < 2; i++) {
        const GArray *pairs = ((const BoardWorld *)board->worlds->pdata[i])->pairs;
        assert_int_equal(pairs->len, 8);
        assert_int_equal(g_array_index(pairs, GlancePair, 0).messages, i == 0 ? 5 : 2);
    }
}

static void the_largest_rank_is_cut_to_fit_and_says_so(void **state)
{
    (void)state;
    enum {
        CALLS = 20,
        DEPTH = 200
    };
    Play many = small;
    many.ranks_per_node = 64;
    Glance *glance = play_glance(&many, 0, NS_PER_SECOND);
    GString *name = g_string_new("\xff"), *peers = g_string_new("0");
    while (peers->len < PROTOCOL_PEERS_BYTES - 2) {
        g_string_append(name, "函");
        g_string_append(peers, ",1");
    }
    static GlanceFrame frames[CALLS][DEPTH];
    static GlanceCall calls[CALLS];
    for (int i = 0; i < CALLS; i++) {
        for (int depth = 0; depth < DEPTH; depth++)
            frames[i][depth] = (GlanceFrame){name->str, name->str, i * DEPTH + depth};
        calls[i] = (GlanceCall){name->str, NS_PER_SECOND, .peers = peers->str, .frames = frames[i],
                                .frame_count = DEPTH};
    }
    for (guint i = 0; i < glance->ranks->len; i++) {
        g_array_index(glance->ranks, RankGlance, i).open_calls = calls;
        g_array_index(glance->ranks, RankGlance, i).open_call_count = CALLS;
    }
    g_ptr_array_add(glance->memory, g_string_free(name, false));
    g_ptr_array_add(glance->memory, g_string_free(peers, false));

    g_autoptr(Board) board = board_new();
    Outbox *outbox = outbox_new();
    outbox_put(outbox, glance);
    pass_report(outbox, board);
    const RankGlance *seen = &world_of(board)->ranks[0]->glance;
    const GlanceCall *call = seen->open_calls;
    assert_true(seen->has_other_threads);
    assert_true(g_str_has_suffix(call->frames[0].function, "函..."));
    assert_string_equal(call->frames[call->frame_count - 1].function, STORE_TRUNCATED);
    assert_int_equal(world_of(board)->pairs->len, 128);
    outbox_free(outbox);
}

static bool is_taken(const Link__Request *request)
{
    g_autoptr(Board) board = board_new();
    g_autoptr(GBytes) bytes = protocol_pack(&request->base);
    g_autoptr(Link__Request) taken = board_take(board, bytes, false);
    assert_int_equal(board->malformed_messages, !taken);
    assert_int_equal(board->nodes->len, taken != NULL);
    return taken;
}

#define ASSERT_REFUSED(field, value)                                                               \
    do {                                                                                           \
        typeof(field) kept = field;                                                                \
        field = value;                                                                             \
        assert_false(is_taken(request));                                                           \
        field = kept;                                                                              \
    } while (false)

static void one_wrong_field_drops_a_report(void **state)
{
    (void)state;
    Outbox *outbox = outbox_new();
    outbox_put(outbox, play_glance(&small, 0, 3 * NS_PER_SECOND));
    g_autoptr(GBytes) bytes = pack(outbox);
    outbox_free(outbox);
    g_autoptr(Link__Request) request = protocol_unpack(&link__request__descriptor, bytes);
    Link__Report *report = request->report;
    Link__Rank *rank = report->ranks[0];
    Link__Call *call = rank->open_calls[0];
    ASSERT_REFUSED(request->sender, 0);
    ASSERT_REFUSED(report->node, NULL);
    ASSERT_REFUSED(report->node->name, "\xff");
    ASSERT_REFUSED(report->node->clock_offset_ns, INT64_MIN);
    ASSERT_REFUSED(report->age_ns, INT64_MAX);
    ASSERT_REFUSED(report->worlds[0]->size, INT32_MAX);
    ASSERT_REFUSED(report->frames[0]->file, "\xc3");
    ASSERT_REFUSED(report->pairs[0]->peer, 4);
    ASSERT_REFUSED(report->pairs[0]->world, 1);
    ASSERT_REFUSED(report->pairs[0]->bytes, -1);
    ASSERT_REFUSED(rank->rank, -1);
    ASSERT_REFUSED(rank->world, 1);
    ASSERT_REFUSED(rank->end, STORE_RANK_ENDS);
    ASSERT_REFUSED(rank->mpi_ns, rank->elapsed_ns + 1);
    ASSERT_REFUSED(rank->work_frames[0], report->n_frames);
    ASSERT_REFUSED(call->leeway, STORE_LEEWAY_ALL + 1);
    ASSERT_REFUSED(call->need, STORE_NEEDS);
    ASSERT_REFUSED(call->frames[0], report->n_frames);
    char *peers[] = {"4", "2-1", "1,", "-1", "1-", "1 ", "0-99999999999999999999999"};
    for (size_t i = 0; i < G_N_ELEMENTS(peers); i++)
        ASSERT_REFUSED(call->peers, peers[i]);
    assert_true(is_taken(request));
}

static void garbled_reports_are_taken_or_counted(void **state)
{
    (void)state;
    Outbox *outbox = outbox_new();
    outbox_put(outbox, play_glance(&small, 0, 3 * NS_PER_SECOND));
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autoptr(Board) board = board_new();
    int taken = 0;
    for (int i = 0; i < 2000; i++) {
        size_t size = 0;
        uint8_t *data = g_bytes_unref_to_data(pack(outbox), &size);
        data[g_rand_int_range(chance, 0, (int)size)] = g_rand_int(chance);
        g_autoptr(GBytes) bytes = g_bytes_new_take(data, size);
        g_autoptr(Link__Request) request = board_take(board, bytes, false);
        taken += request != NULL;
    }
    assert_in_range(taken, 1, 1999);
    assert_int_equal(board->malformed_messages, 2000 - taken);
    outbox_free(outbox);
}

static void history_keeps_its_sums_as_columns_widen(void **state)
{
    (void)state;
    g_autoptr(Board) board = board_new();
    Outbox *outbox = outbox_new();
    outbox_put(outbox, play_glance(&small, 0, 0));
    pass_report(outbox, board);
    outbox_free(outbox);
    BoardRank *rank = world_of(board)->ranks[0];
    for (int second = 1; second <= 3600; second++) {
        rank->heard_ns = board->start_ns + second * NS_PER_SECOND;
        rank->lately_ns = NS_PER_SECOND;
        rank->lately_mpi_ns = second > 2400 ? NS_PER_SECOND / 4 : 0;
        history_make_room(board, rank->heard_ns);
        history_add(board, rank, rank->heard_ns - NS_PER_SECOND);
    }
    assert_int_equal(board->column_ns, 16 * NS_PER_SECOND);
    for (int i = 0; i < BOARD_COLUMNS; i++) {
        assert_int_equal(rank->history[i].seen, i < 225 ? BOARD_CELL_FULL : 0);
        assert_float_equal(rank->history[i].in_mpi, i < 150 ? 0 : rank->history[i].seen / 4.0, 8);
    }
}

static void time_in_a_queue_takes_no_columns(void **state)
{
    (void)state;
    g_autoptr(Board) board = board_new();
    int64_t column_ns = board->column_ns;
    board->start_ns -= 3600 * NS_PER_SECOND;
    Outbox *outbox = outbox_new();
    outbox_put(outbox, play_glance(&small, 0, 0));
    pass_report(outbox, board);
    outbox_free(outbox);
    assert_int_equal(board->column_ns, column_ns);
}

static void traffic_is_bounded_however_fast_glances_come(void **state)
{
    (void)state;
    enum {
        MOST_PINGS = 8 * 8
    };
    Play busy = small;
    busy.ranks_per_node = 128;
    busy.peers = 127;
    busy.rounds = INT32_MAX;
    g_autoptr(Board) board = board_new();
    Hub *hub = hub_new(board, "/nowhere", NULL, NULL);
    int64_t start_ns = clock_now_ns();
    Uplink *uplink = uplink_new(hub_invitation(hub), &(StoreNode){.name = "one"}, NULL);
    for (int round = 1, pairs = 0; pairs < 10000; round++, g_usleep(10000)) {
        assert_true(round < 3000);
        uplink_report(uplink, play_glance(&busy, 0, round * busy.round_ns), NULL);
        board_lock(board);
        pairs = board->worlds->len ? (int)world_of(board)->pairs->len : 0;
        board_unlock(board);
    }
    uplink_free(uplink);
    hub_free(hub);
    int64_t reports = 2 + (clock_now_ns() - start_ns) / PROTOCOL_REPORT_PERIOD_NS;
    assert_in_range(board->received_messages, 2, reports + MOST_PINGS);
    assert_in_range(board->received_bytes, 1, reports * PROTOCOL_REPORT_BYTES);
}

static void await_pause(Board *board, Uplink *uplink, bool is_wanted)
{
    board_ask_for_pause(board, is_wanted);
    for (int i = 0; uplink_wants_pause(uplink) != is_wanted; i++, g_usleep(10000))
        assert_true(i < 3000);
}

/* Without its hub the invitation leads nowhere, which leaves the folder. */
static void pause_reaches_node(bool is_through_folder)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autoptr(Board) board = board_new();
    Hub *hub = hub_new(board, folder, NULL, NULL);
    g_autofree char *invitation = g_strdup(hub_invitation(hub));
    Follower *follower = is_through_folder ? follower_new(board, folder, NULL) : NULL;
    if (is_through_folder)
        g_clear_pointer(&hub, hub_free);

    Uplink *uplink = uplink_new(invitation, &(StoreNode){.name = "one"}, NULL);
    uplink_report(uplink, play_glance(&small, 0, NS_PER_SECOND), NULL);
    await_pause(board, uplink, true);
    await_pause(board, uplink, false);
    g_autoptr(GArray) readings = g_array_new(false, false, sizeof(StoreClockReading));
    uplink_take_readings(uplink, readings);
    uplink_free(uplink);
    for (int i = 0; !g_atomic_int_get(&board->worlds->len); i++, g_usleep(10000))
        assert_true(i < 3000);
    g_clear_pointer(&hub, hub_free);
    g_clear_pointer(&follower, follower_free);
    folder_remove(folder);

    const BoardNode *node = board->nodes->pdata[0];
    assert_int_equal(world_of(board)->heard, 4);
    assert_int_equal(node->is_through_folder, is_through_folder);
    assert_int_equal(readings->len == 0, is_through_folder);
    assert_int_equal(node->clock_error_ns == STORE_UNKNOWN, is_through_folder);
    assert_true(is_through_folder || llabs(node->clock_offset_ns) <= node->clock_error_ns);
}

static void pause_reaches_node_by_its_line(void **state)
{
    (void)state;
    pause_reaches_node(false);
}

static void pause_reaches_node_through_the_folder(void **state)
{
    (void)state;
    pause_reaches_node(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_ranks_and_pairs_arrive_in_bounded_reports_though_some_are_lost),
        cmocka_unit_test(a_stack_travels_only_once_its_call_has_lasted),
        cmocka_unit_test(a_stack_outside_mpi_travels_only_once_its_rank_stands_still),
        cmocka_unit_test(two_worlds_on_a_node_keep_their_own_pairs),
        cmocka_unit_test(the_largest_rank_is_cut_to_fit_and_says_so),
        cmocka_unit_test(one_wrong_field_drops_a_report),
        cmocka_unit_test(garbled_reports_are_taken_or_counted),
        cmocka_unit_test(history_keeps_its_sums_as_columns_widen),
        cmocka_unit_test(time_in_a_queue_takes_no_columns),
        cmocka_unit_test(traffic_is_bounded_however_fast_glances_come),
        cmocka_unit_test(pause_reaches_node_by_its_line),
        cmocka_unit_test(pause_reaches_node_through_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
