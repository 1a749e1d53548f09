/* Which stretches of a thread's life get spans of their own, and how many spans there can be. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "record/account/lane.h"
#include "record/clock.h"

#define MS NS_PER_MS
#define US (NS_PER_MS / 1000)
#define RUNNING STORE_STATE_RUNNING
#define READY STORE_STATE_READY
#define BLOCKED STORE_STATE_BLOCKED

typedef struct {
    Lane lane;
    int64_t now_ns;
    int64_t ns[STORE_STATES];
} Life;

static LaneCrowd crowd;
static GArray *spans;

static int set_up(G_GNUC_UNUSED void **state)
{
    crowd = (LaneCrowd){0};
    spans = g_array_new(false, false, sizeof(StoreSpan));
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    g_array_unref(spans);
    return 0;
}

static Life life_of(uint32_t thread_id)
{
    return (Life){.lane = lane_new(thread_id, READY, 0)};
}

static void spend(Life *life, StoreState state, int64_t ns)
{
    lane_enter(&life->lane, &crowd, state, life->now_ns, spans);
    life->now_ns += ns;
    life->ns[state] += ns;
}

static void alternate(Life *life, int64_t running_ns, StoreState other, int64_t other_ns,
                      int64_t for_ns)
{
    for (int64_t until_ns = life->now_ns + for_ns; life->now_ns < until_ns;) {
        spend(life, RUNNING, running_ns);
        spend(life, other, other_ns);
    }
}

/* Checks that its spans follow one another, and hold all its time. Returns their number. */
static unsigned end_life(Life *life)
{
    spend(life, STORE_STATE_UNKNOWN, 0);
    lane_flush(&life->lane, spans);
    int64_t at_ns = 0, ns[STORE_STATES] = {0};
    unsigned count = 0;
    for (unsigned i = 0; i < spans->len; i++) {
        const StoreSpan *span = &g_array_index(spans, StoreSpan, i);
        if (span->thread_id != life->lane.gathered.thread_id)
            continue;
        assert_int_equal(span->start_ns, at_ns);
        for (int state = 0; state < STORE_STATES; state++) {
            ns[state] += span->ns[state];
            at_ns += span->ns[state];
        }
        assert_true(span->end_ns == at_ns && span->end_ns > span->start_ns);
        count++;
    }
    assert_memory_equal(ns, life->ns, sizeof ns);
    return count;
}

static unsigned count_exact(StoreState state, int64_t ns)
{
    unsigned count = 0;
    for (unsigned i = 0; i < spans->len; i++) {
        const StoreSpan *span = &g_array_index(spans, StoreSpan, i);
        count += span->ns[state] == ns && span->end_ns - span->start_ns == ns;
    }
    return count;
}

static void a_modest_rate_is_exact(G_GNUC_UNUSED void **state)
{
    Life life = life_of(1);
    for (int i = 0; i < 100; i++) {
        spend(&life, RUNNING, 20 * US);
        spend(&life, BLOCKED, 200 * MS);
        spend(&life, RUNNING, MS);
        spend(&life, BLOCKED, 300 * US);
        spend(&life, RUNNING, 500 * US);
        spend(&life, READY, 4 * MS);
    }
    assert_int_equal(end_life(&life), 600);
    assert_int_equal(count_exact(BLOCKED, 300 * US), 100);
    assert_int_equal(count_exact(RUNNING, 20 * US), 100);
}

static void a_state_that_is_entered_again_goes_on(G_GNUC_UNUSED void **state)
{
    Life life = life_of(1);
    spend(&life, BLOCKED, 5 * MS);
    spend(&life, BLOCKED, 7 * MS);
    assert_int_equal(end_life(&life), 1);
}

static void fast_switches_merge_and_longer_waits_stand_out(G_GNUC_UNUSED void **state)
{
    Life life = life_of(1);
    for (int i = 0; i < 10; i++) {
        alternate(&life, 150 * US, BLOCKED, 150 * US, 50 * MS);
        alternate(&life, 2 * US, BLOCKED, 3 * US, 50 * MS);
        spend(&life, READY, 4 * MS);
        spend(&life, RUNNING, US);
        spend(&life, BLOCKED, 3 * MS);
    }
    assert_in_range(end_life(&life), 50, 250);
    assert_int_equal(count_exact(READY, 4 * MS), 10);
    assert_int_equal(count_exact(BLOCKED, 3 * MS), 10);
}

static void brief_interruptions_cost_few_spans(G_GNUC_UNUSED void **state)
{
    Life life = life_of(1);
    alternate(&life, 2 * MS, READY, 30 * US, 10 * NS_PER_SECOND);
    assert_in_range(end_life(&life), 500, 1200);
}

static void a_crowd_shares_one_budget(G_GNUC_UNUSED void **state)
{
    enum {
        THREADS = 1000,
        BATCHES = 10
    };
    g_autofree Life *lives = g_new(Life, THREADS);
    for (uint32_t i = 0; i < THREADS; i++)
        lives[i] = life_of(i + 1);
    for (int step = 1; step <= 80 * BATCHES; step++) {
        for (int i = 0; i < THREADS; i++)
            alternate(&lives[i], 10 * US, BLOCKED, 4990 * US, 5 * MS);
        if (step % 80 == 0)
            lane_crowd_end_batch(&crowd);
    }
    assert_in_range(spans->len, THREADS, 4 * 10000);
    assert_in_range(end_life(&lives[0]), 4, 40);

    lane_crowd_end_batch(&crowd);
    alternate(&lives[1], 10 * US, BLOCKED, 3 * MS, 300 * MS);
    end_life(&lives[1]);
    assert_int_equal(count_exact(BLOCKED, 3 * MS), 100);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(a_modest_rate_is_exact),
        TEST(a_state_that_is_entered_again_goes_on),
        TEST(fast_switches_merge_and_longer_waits_stand_out),
        TEST(brief_interruptions_cost_few_spans),
        TEST(a_crowd_shares_one_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
