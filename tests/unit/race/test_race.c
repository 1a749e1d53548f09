/* Whole races on made-up machines, with seeded noise: how often the verdict is wrong. */
#include <math.h>

#include "../results/unit.h"
#include "race/rounds.h"
#include "race/standings.h"
#include "race/words.h"

#define SEED 8
#define TRIALS 1000
#define RUN_NS 1e8

typedef struct {
    const char *name;
    double scatter;  /* of each run's logarithm */
    double stalls;   /* the share of runs that take several times as long */
    double wander;   /* the step of a random walk in the machine's speed */
    double trend;    /* how much slower each run is than the one before */
    double seesaw;   /* how much slower every other run is, whichever it is */
    double shell_ns; /* that each run includes */
} Machine;

static const Machine machines[] = {
    {"quiet", 0.01},
    {"just precise enough to stop", 0.02},
    {"noisy", 0.2},
    {"stalling", 0.05, .stalls = 0.3},
    {"wandering", 0.02, .wander = 0.1},
    {"heating", 0.02, .trend = 0.02},
    {"unfair to the second", 0.02, .seesaw = 0.3},
};

typedef struct {
    Machine machine;
    const Race *race;
    double factor; /* of the last command's time */
    GRand *dice;
    double slowness, now_ns;
    unsigned runs;
} Simulation;

static double normal(GRand *dice)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(dice)));
    return radius * cos(2 * M_PI * g_rand_double(dice));
}

static bool run(void *context, const Entrant *entrant, G_GNUC_UNUSED const RaceProgress *progress,
                Timing *timing)
{
    Simulation *its = context;
    const Machine *machine = &its->machine;
    double ns = entrant == &its->race->shell                            ? 0
                : entrant == &its->race->entrants[its->race->count - 1] ? RUN_NS * its->factor
                                                                        : RUN_NS;
    its->slowness += machine->trend + machine->wander * normal(its->dice);
    ns = (ns + machine->shell_ns) * exp(its->slowness + machine->scatter * normal(its->dice));
    ns *= 1 + its->runs++ % 2 * machine->seesaw;
    if (g_rand_double(its->dice) < machine->stalls)
        ns *= g_rand_double_range(its->dice, 2, 6);
    its->now_ns += ns;
    *timing = (Timing){llround(ns), llround(ns)};
    return true;
}

static int64_t now_ns(void *context)
{
    return llround(((Simulation *)context)->now_ns);
}

static GRand *dice;

/* Of automatic length. */
static Race *race_on(Machine machine, unsigned count, double factor)
{
    static char *commands[] = {"./a", "./b", "./c", "./d", NULL};
    Race *race = race_new(&(RaceEntries){commands + G_N_ELEMENTS(commands) - 1 - count,
                                         .shell = machine.shell_ns > 0 ? "sh" : NULL});
    Simulation simulation = {machine, race, factor, dice};
    assert_true(rounds_run(race, (RaceLength){0}, &(Track){run, now_ns, &simulation, dice}));
    return race;
}

typedef struct {
    unsigned alarms; /* races with any verdict of slower or faster */
    unsigned misses; /* where the last command's interval leaves out the truth */
} Tally;

static Tally tally(Machine machine, unsigned count, double factor, unsigned trials)
{
    Tally tally = {0};
    for (unsigned trial = 0; trial < trials; trial++) {
        g_autoptr(Race) race = race_on(machine, count, factor);
        Standings standings = standings_of(race);
        bool has_alarm = false;
        for (unsigned i = 1; i < count; i++)
            has_alarm |= standings.of[i].outcome != OUTCOME_NO_DIFFERENT;
        tally.alarms += has_alarm;
        Interval ratio = standings.of[count - 1].ratio;
        tally.misses += ratio.low > factor || ratio.high < factor;
    }
    print_message("%s, %u commands, factor %g: %u different and %u missed of %u\n", machine.name,
                  count, factor, tally.alarms, tally.misses, trials);
    return tally;
}

TEST(a_command_is_no_different_from_itself)
{
    unsigned alarms = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
        Tally counted = tally(machines[i], 2, 1, TRIALS);
        assert_in_range(counted.misses, 0, TRIALS / 50);
        alarms += counted.alarms;
    }
    assert_in_range(alarms, 0, G_N_ELEMENTS(machines) * TRIALS / 100);
}

TEST(comparisons_share_the_risk)
{
    assert_in_range(tally(machines[2], 4, 1, TRIALS).alarms, 0, TRIALS * 15 / 1000);
}

TEST(a_difference_is_found_on_every_machine)
{
    for (size_t i = 0; i < G_N_ELEMENTS(machines); i++) {
        Tally counted = tally(machines[i], 2, machines[i].stalls > 0 ? 3 : 1.3, 100);
        assert_in_range(counted.alarms, 80, 100);
        assert_in_range(counted.misses, 0, 4);
    }
    assert_in_range(tally(machines[0], 2, 1.03, 100).alarms, 95, 100);
}

TEST(noise_decides_the_length)
{
    g_autoptr(Race) steady = race_on((Machine){.scatter = 0.001}, 2, 1);
    g_autoptr(Race) noisy = race_on(machines[2], 2, 1);
    g_autoptr(Race) slow = race_on(machines[2], 2, 1000);
    assert_int_equal(race_rounds(steady), 10);
    assert_in_range(race_rounds(noisy), 45, 55);
    assert_int_equal(race_rounds(slow), 10);
}

static bool warns_of(const Race *race, const char *words)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    Standings standings = standings_of(race);
    standings_warn(&standings, warnings);
    g_ptr_array_add(warnings, NULL);
    g_autofree char *all = g_strjoinv("\n", (char **)warnings->pdata);
    return strstr(all, words);
}

TEST(the_shell_is_taken_off_unless_it_is_most)
{
    g_autoptr(Race) race = race_on((Machine){.shell_ns = RUN_NS / 2}, 2, 2);
    Standings standings = standings_of(race);
    assert_int_equal(standings.of[0].wall_ns, RUN_NS);
    assert_int_equal(standings.of[1].user_ns, 2 * RUN_NS);
    assert_float_equal(standings.of[1].ratio.centre, 2, 1e-6);

    g_autoptr(Race) brief = race_on((Machine){.shell_ns = 2 * RUN_NS}, 2, 2);
    assert_int_equal(standings_of(brief).of[0].wall_ns, 3 * RUN_NS);
    assert_true(warns_of(brief, "include the 200 ms that sh takes"));
}

TEST(each_kind_of_noise_has_its_warning)
{
    g_autoptr(Race) quiet = race_on(machines[0], 2, 1);
    assert_false(warns_of(quiet, "."));
    quiet->others_share = 0.5;
    quiet->stolen_share = 0.1;
    assert_true(warns_of(quiet, "processes took 50%") && warns_of(quiet, "hypervisor took 10%"));
    g_autoptr(Race) noisy = race_on(machines[2], 2, 1);
    assert_true(warns_of(noisy, "middle half") && warns_of(noisy, "could hide"));
    assert_false(warns_of(noisy, "drifted"));
    g_autoptr(Race) heating = race_on(machines[5], 2, 1);
    assert_true(warns_of(heating, "more than its earlier ones"));
}

static Interval interval_of_squares(unsigned count, double risk)
{
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    for (unsigned i = count; i > 0; i--)
        g_array_append_vals(values, &(double){i * i}, 1);
    return interval_of(values, risk);
}

/* Tables of the signed-rank test give 3 for ten values at 1%: the ends are the fourth of the 55
 * means from either side. */
TEST(intervals_are_those_of_the_tables)
{
    Interval ten = interval_of_squares(10, 0.01);
    assert_float_equal(ten.low, (1 + 9) / 2.0, 1e-6);
    assert_float_equal(ten.high, (81 + 81) / 2.0, 1e-6);
    Interval three = interval_of_squares(3, 0.01);
    assert_float_equal(three.centre, 4.5, 1e-6);
    assert_float_equal(three.high - three.low, 8, 1e-6);
    assert_float_equal(three.confidence, 0.75, 1e-6);
}

TEST(only_shell_syntax_takes_a_shell)
{
    const char *plain[] = {"true", "./new 'a|b' \"c;d\" '$x' --n=1", "true \"it's\""};
    for (size_t i = 0; i < G_N_ELEMENTS(plain); i++) {
        g_auto(GStrv) words = words_without_shell(plain[i]);
        assert_non_null(words);
    }
    const char *others[] = {"true|true", "true \"$x\"", "true *", "X=/a true", "exit 0", "true 'a"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_null(words_without_shell(others[i]));
}

static int seed(G_GNUC_UNUSED void **state)
{
    g_rand_set_seed(dice, SEED);
    return 0;
}

int main(void)
{
    g_autoptr(GRand) own_dice = dice = g_rand_new();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_command_is_no_different_from_itself, seed),
        cmocka_unit_test_setup(comparisons_share_the_risk, seed),
        cmocka_unit_test_setup(a_difference_is_found_on_every_machine, seed),
        cmocka_unit_test_setup(noise_decides_the_length, seed),
        cmocka_unit_test_setup(the_shell_is_taken_off_unless_it_is_most, seed),
        cmocka_unit_test_setup(each_kind_of_noise_has_its_warning, seed),
        cmocka_unit_test(intervals_are_those_of_the_tables),
        cmocka_unit_test(only_shell_syntax_takes_a_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
