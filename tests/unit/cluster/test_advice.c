/* What the front end says of nodes that it cannot hear, and when. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cluster/front/advice.h"
#include "record/clock.h"

static Advisor new_advisor(void)
{
    return (Advisor){.folder = "/work/dwell-nodes-abc", .launch_ns = NS_PER_SECOND};
}

/* Takes the text. With NULL for `part` there must be none. */
static void assert_says(char *text, const char *part)
{
    if (part ? !text || !strstr(text, part) : text != NULL)
        fail_msg("expected '%s', but got '%s'", part ?: "", text ?: "");
    g_free(text);
}

static char *advise_at(Advisor *advisor, Roll roll, int second)
{
    return advice_while_running(advisor, &roll, second * NS_PER_SECOND, &(AdviceKind){0});
}

static void silence_is_remarked_once_and_explains_a_cancelled_job(void **state)
{
    (void)state;
    Advisor advisor = new_advisor();
    assert_says(advise_at(&advisor, (Roll){0}, 9), NULL);
    assert_says(advice_on_no_result(&advisor, &(Roll){0}, "srun", 1), "srun ended with status 1");
    assert_says(advise_at(&advisor, (Roll){0}, 12), "--listen all");
    assert_says(advise_at(&advisor, (Roll){0}, 99), NULL);
    assert_says(advice_on_no_result(&advisor, &(Roll){0}, "srun", 130), "/dwell-nodes-abc-*/");
}

static void ranks_are_missed_only_once_no_more_come(void **state)
{
    (void)state;
    Advisor advisor = new_advisor();
    Roll roll = {.nodes = 1, .ranks = 64};
    for (int second = 1; second <= 8; second++) {
        roll.heard_ranks = second;
        assert_says(advise_at(&advisor, roll, second), NULL);
    }
    assert_says(advise_at(&advisor, roll, 13), "only 8 of 64 ranks");
    assert_says(advise_at(&advisor, roll, 14), NULL);
    assert_says(advice_on_absent_results(&advisor, &roll, 1), "only 8 of 64 ranks");
    assert_says(advice_on_absent_results(&advisor, &roll, 8), NULL);
}

static void a_moment_in_the_folder_goes_unremarked(void **state)
{
    (void)state;
    Advisor advisor = new_advisor();
    advisor.is_listening = true;
    Roll connected = {.nodes = 2}, cut = {.nodes = 2, .nodes_through_folder = 1};
    assert_says(advise_at(&advisor, cut, 20), NULL);
    assert_says(advise_at(&advisor, connected, 30), NULL);
    assert_says(advise_at(&advisor, cut, 31), NULL);
    assert_says(advise_at(&advisor, cut, 33), "firewall");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(silence_is_remarked_once_and_explains_a_cancelled_job),
        cmocka_unit_test(ranks_are_missed_only_once_no_more_come),
        cmocka_unit_test(a_moment_in_the_folder_goes_unremarked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
