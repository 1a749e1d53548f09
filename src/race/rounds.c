#include "race/rounds.h"

#include <math.h>

#include "record/clock.h"

#define LEAST_ROUNDS 10
#define LEAST_NS NS_PER_SECOND
#define MOST_NS_PER_COMMAND (5 * NS_PER_SECOND)
#define PRECISE_ENOUGH 1.02 /* an interval's high end over its low end */

/* The order is drawn afresh each time. So whatever the machine does, and whatever one run leaves to
 * the next, it is a coin's toss which of two equal commands wins a round. */
static bool run_round(Race *race, const Track *track, RaceProgress progress, bool counts)
{
    unsigned order[RACE_MOST_COMMANDS + 1] = {0}; /* by turn; the shell has turn 0 */
    for (unsigned turn = 1; turn <= race->count; turn++) {
        unsigned other = g_rand_int_range(track->dice, 1, (int)turn + 1);
        order[turn] = order[other];
        order[other] = turn - 1;
    }
    for (unsigned turn = race->shell.words ? 0 : 1; turn <= race->count; turn++) {
        Entrant *entrant = turn ? &race->entrants[order[turn]] : &race->shell;
        Lap lap = {.turn = turn};
        if (!track->run(track->context, entrant, &progress, &lap.timing))
            return false;
        if (counts)
            g_array_append_val(entrant->laps, lap);
    }
    return true;
}

static bool is_narrow(Interval ratio)
{
    return ratio.high / ratio.low <= PRECISE_ENOUGH;
}

/* By the intervals' width alone: to stop once one leaves out 1 would find false differences. */
static bool is_precise(const Race *race)
{
    if (race->count == 1)
        return is_narrow(race_drift(race, race->entrants));
    for (unsigned i = 1; i < race->count; i++)
        if (!is_narrow(race_ratio(race, &race->entrants[i], timing_wall_ns, 0)))
            return false;
    return true;
}

bool rounds_run(Race *race, RaceLength length, const Track *track)
{
    for (unsigned round = 0; round < race->warmups; round++) {
        RaceProgress progress = {"warming up", round + 1, (double)round / race->warmups};
        if (!run_round(race, track, progress, false))
            return false;
    }
    bool is_automatic = !length.rounds && !length.duration_ns;
    int64_t most_ns = is_automatic ? race->count * MOST_NS_PER_COMMAND : length.duration_ns;
    unsigned least =
        (unsigned)length.rounds ?: MAX(LEAST_ROUNDS, interval_least_count(race_risk(race)));
    int64_t began_ns = track->now_ns(track->context);
    for (unsigned round = 0, next_look = least; round < RACE_MOST_ROUNDS; round++) {
        int64_t spent_ns = track->now_ns(track->context) - began_ns;
        if (round >= least && spent_ns >= most_ns)
            break;
        if (is_automatic && round >= next_look && spent_ns >= LEAST_NS) {
            if (is_precise(race))
                break;
            next_look = round + round / 8;
        }
        RaceProgress progress = {"timing", round + 1};
        if (round > 0) {
            double whole_ns = fmax((double)most_ns, (double)spent_ns * least / round);
            progress.done = (double)spent_ns / whole_ns;
            progress.left_ns = llround(whole_ns) - spent_ns;
        }
        if (!run_round(race, track, progress, true))
            return false;
    }
    return true;
}
