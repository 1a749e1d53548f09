/* What the displays make of a board whose every figure and time is chosen. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "output/text.h"
#include "ui/monitor/metrics.h"
#include "ui/monitor/sketch.h"
#include "ui/monitor/standstill.h"

#define SECOND INT64_C(1000000000)
#define PATIENCE_NS (5 * SECOND)

enum {
    SIZE = 1024
};

/* At first, all ranks are computing and getting on. The odd ones are on the second node. */
static struct {
    int64_t now_ns;
    Board board;
    BoardWorld world;
    BoardNode nodes[2];
    BoardRank ranks[SIZE], *listed[SIZE];
    GlanceCall calls[SIZE];
} job;

static int make_job(G_GNUC_UNUSED void **state)
{
    memset(&job, 0, sizeof job);
    /* A report from the future cannot grow old while the test runs. */
    int64_t now_ns = job.now_ns = picture_now_ns() + 1000 * SECOND;
    job.board = (Board){picture_now_ns(), 1000 * SECOND, g_ptr_array_new(), g_ptr_array_new()};
    job.world = (BoardWorld){
        .size = SIZE, .ranks = job.listed, .pairs = g_array_new(false, false, sizeof(GlancePair))};
    g_ptr_array_add(job.board.worlds, &job.world);
    for (int i = 0; i < 2; i++) {
        job.nodes[i] = (BoardNode){i ? "node2" : "node1", .heard_ns = now_ns};
        g_ptr_array_add(job.board.nodes, &job.nodes[i]);
    }
    for (int rank = 0; rank < SIZE; rank++) {
        job.ranks[rank] = (BoardRank){.glance = {.elapsed_ns = 10 * SECOND, .mpi_ns = 9 * SECOND},
                                      .node = &job.nodes[rank % 2],
                                      .heard_ns = now_ns,
                                      .progressed_ns = now_ns,
                                      .history = {{1000, 900}}};
        job.listed[rank] = &job.ranks[rank];
    }
    return 0;
}

static int free_job(G_GNUC_UNUSED void **state)
{
    g_ptr_array_unref(job.board.nodes);
    g_ptr_array_unref(job.board.worlds);
    g_array_unref(job.world.pairs);
    return 0;
}

static void receive(int rank, const char *peer, int64_t for_ns)
{
    job.calls[rank] = (GlanceCall){"MPI_Recv", for_ns, STORE_NEEDS_ALL, peer};
    job.ranks[rank].glance.open_calls = &job.calls[rank];
    job.ranks[rank].glance.open_call_count = 1;
    job.ranks[rank].progressed_ns = job.ranks[rank].heard_ns - for_ns;
}

static void stop_progress(void)
{
    for (int rank = 0; rank < SIZE; rank++)
        job.ranks[rank].progressed_ns = job.now_ns - 2 * PATIENCE_NS;
}

static const char *verdict(void)
{
    g_autoptr(Stall) stall = standstill_find(&job.world, job.now_ns, PATIENCE_NS);
    return stall ? stall_verdict_name(stall->verdict) : "none";
}

static void a_wait_is_a_stall_only_once_no_rank_gets_on(G_GNUC_UNUSED void **state)
{
    receive(0, "1", PATIENCE_NS);
    assert_string_equal(verdict(), "none");
    stop_progress();
    assert_string_equal(verdict(), "held_up");
    receive(0, "1", PATIENCE_NS - 1);
    assert_string_equal(verdict(), "none");
}

static void a_sure_deadlock_is_named_though_others_get_on(G_GNUC_UNUSED void **state)
{
    receive(0, "1", PATIENCE_NS);
    receive(1, "0", PATIENCE_NS);
    assert_string_equal(verdict(), "deadlock");
    job.calls[1].leeway = STORE_LEEWAY_THREADS;
    assert_string_equal(verdict(), "none");
    stop_progress();
    assert_string_equal(verdict(), "possible_deadlock");
}

static void old_reports_make_no_deadlock(G_GNUC_UNUSED void **state)
{
    stop_progress();
    receive(0, "1", PATIENCE_NS);
    receive(1, "0", 2 * PATIENCE_NS);
    job.nodes[1].heard_ns = job.ranks[1].heard_ns = job.now_ns - 2 * SECOND;
    assert_string_equal(verdict(), "none");
    job.nodes[1].heard_ns = job.now_ns - 4 * SECOND;
    assert_string_equal(verdict(), "held_up");
}

static void one_slow_rank_shows_in_a_row_of_many(G_GNUC_UNUSED void **state)
{
    job.ranks[701].history[0].in_mpi = 100;
    job.ranks[701].glance.mpi_ns = SECOND;
    job.listed[700] = NULL;
    g_autoptr(RankMap) map = rank_map_take(&job.board, (Window){0}, 8, 1);
    int slow_row = 701 / 128;
    for (int row = 0; row < 8; row++)
        assert_float_equal(map->mpi_shares[row], row == slow_row ? 0.1 : 0.9, 1e-6);
    assert_int_equal(map->leaders[slow_row].rank, 701);
    assert_string_equal(map->leaders[slow_row].node, "node2");
}

static void a_program_that_has_ended_does_not_hide_one_that_runs(G_GNUC_UNUSED void **state)
{
    BoardRank rank = {.glance.end = STORE_RANK_FINALIZED, .node = job.nodes}, *listed = &rank;
    BoardWorld later = {.size = 1, .ranks = &listed};
    g_ptr_array_add(job.board.worlds, &later);
    assert_ptr_equal(picture_world(&job.board), &job.world);
    job.nodes[0].is_finished = job.nodes[1].is_finished = true;
    assert_ptr_equal(picture_world(&job.board), &later);
}

static void silence_and_lag_are_warned_of(G_GNUC_UNUSED void **state)
{
    job.nodes[0].deferred_pairs = 1;
    job.nodes[1].heard_ns = picture_now_ns() - 4 * SECOND;
    g_autoptr(Picture) picture = picture_take(&job.board, PATIENCE_NS);
    g_autoptr(GPtrArray) warnings = picture_warnings(picture);
    assert_int_equal(warnings->len, 2);
    assert_true(g_str_has_prefix(warnings->pdata[0], "No word from node2 for "));
    assert_non_null(strstr(warnings->pdata[1], "lag"));
    assert_string_equal(picture_activity(picture, 0)->what, "computing");
    assert_string_equal(picture_activity(picture, 1)->what, "silent");
}

static void a_name_cannot_forge_a_metric(G_GNUC_UNUSED void **state)
{
    job.nodes[0].name = "a\\\"} 1\nforged";
    g_autoptr(GBytes) bytes = metrics_write(&job.board, PATIENCE_NS);
    g_autofree char *text = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    assert_non_null(strstr(
        text, "\ndwell_rank_mpi_seconds_total{node=\"a\\\\\\\"} 1\\nforged\",rank=\"0\"} 9\n"));
    assert_null(strstr(text, "\nforged"));
}

static void sketch_all(Terminal *out, const Picture *picture, Window window)
{
    g_autoptr(RankMap) strip =
        rank_map_take(&job.board, (Window){0}, sketch_strip_columns(out->width), 1);
    g_autoptr(RankMap) map = rank_map_take(&job.board, window, 10, sketch_map_columns(out->width));
    g_autoptr(Matrix) matrix =
        matrix_take(&job.board, window, window, 10, sketch_matrix_columns(out->width));
    sketch_totals(out, picture);
    sketch_strip(out, strip);
    sketch_gist(out, picture);
    sketch_activities(out, picture);
    sketch_nodes(out, picture);
    sketch_map(out, map, picture);
    sketch_matrix(out, matrix);
}

/* A line that wrapped would push the job's output about. */
static void no_line_is_too_wide_or_has_control_characters(G_GNUC_UNUSED void **state)
{
    const char *name =
        "\033[2J\n宽宽宽宽宽宽宽宽宽宽宽宽::a_method_with_a_long_name<of<templates>>";
    job.nodes[0].name = name;
    receive(0, "1", SECOND);
    job.calls[0].frames = &(GlanceFrame){name, name, 12345};
    job.calls[0].frame_count = 1;
    g_autoptr(Picture) picture = picture_take(&job.board, PATIENCE_NS);
    for (int width = 40; width <= 130; width++) {
        g_autoptr(Terminal) out = terminal_new_kept(width);
        sketch_all(out, picture, (Window){0, width % 2 ? 0 : 7});
        for (unsigned i = 0; i < out->spans->len; i++) {
            const TerminalSpan *span = &g_array_index(out->spans, TerminalSpan, i);
            assert_in_range(span->column + text_width(span->text), 1, width);
            assert_null(strpbrk(span->text, "\033\n"));
        }
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_job, free_job)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_wait_is_a_stall_only_once_no_rank_gets_on),
        TEST(a_sure_deadlock_is_named_though_others_get_on),
        TEST(old_reports_make_no_deadlock),
        TEST(one_slow_rank_shows_in_a_row_of_many),
        TEST(a_program_that_has_ended_does_not_hide_one_that_runs),
        TEST(silence_and_lag_are_warned_of),
        TEST(a_name_cannot_forge_a_metric),
        TEST(no_line_is_too_wide_or_has_control_characters),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
