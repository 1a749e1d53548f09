/* One CPU reads its counter, asks another for a reading, and reads again. The answer was read
 * between the two, so how far it lies from each bounds the difference between the counters. */
#include "clocks/skew.h"

#include <glib.h>
#include <pthread.h>
#include <sched.h>

enum {
    QUESTIONS = 200,
    PATIENCE_US = 20000, /* on a busy machine, the two may seldom run at once */
};

typedef enum {
    ANSWERED,
    ASKED,
    DISMISSED,
} Turn;

typedef struct {
    ClockReader *read;
    _Atomic Turn turn;
    uint64_t answer;
} Exchange;

static cpu_set_t only(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    return set;
}

static void *answer_questions(void *data)
{
    Exchange *exchange = data;
    for (Turn turn; (turn = exchange->turn) != DISMISSED;) {
        if (turn == ASKED) {
            exchange->answer = exchange->read(DWELL_CLOCK_CYCLES);
            exchange->turn = ANSWERED;
        }
    }
    return NULL;
}

static bool start_on(int cpu, Exchange *exchange, pthread_t *thread)
{
    cpu_set_t set = only(cpu);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    bool started = pthread_attr_setaffinity_np(&attributes, sizeof set, &set) == 0 &&
                   pthread_create(thread, &attributes, answer_questions, exchange) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

static void compare_with(int cpu, ClockReader *read, CounterSkew *skew)
{
    Exchange exchange = {read};
    pthread_t thread;
    if (!start_on(cpu, &exchange, &thread))
        return;
    int64_t lowest = -INT64_MAX; /* by which the other may be ahead */
    int64_t highest = INT64_MAX;
    int64_t deadline_us = INT64_MAX;
    for (int i = 0; i < QUESTIONS && g_get_monotonic_time() < deadline_us; i++) {
        uint64_t before = read(DWELL_CLOCK_CYCLES);
        exchange.turn = ASKED;
        while (exchange.turn == ASKED)
            continue;
        uint64_t after = read(DWELL_CLOCK_CYCLES);
        lowest = MAX(lowest, (int64_t)(exchange.answer - after));
        highest = MIN(highest, (int64_t)(exchange.answer - before));
        if (i == 0)
            deadline_us = g_get_monotonic_time() + PATIENCE_US;
    }
    exchange.turn = DISMISSED;
    pthread_join(thread, NULL);
    skew->cpus++;
    skew->least_ticks = MAX(skew->least_ticks, MAX(lowest, -highest));
    skew->most_ticks = MAX(skew->most_ticks, MAX(-lowest, highest));
}

CounterSkew counter_skew_measure(ClockReader *read)
{
    CounterSkew skew = {0};
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return skew;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &allowed))
            continue;
        cpu_set_t set = only(cpu);
        if (skew.cpus > 0)
            compare_with(cpu, read, &skew);
        else if (sched_setaffinity(0, sizeof set, &set) == 0)
            skew.cpus = 1;
    }
    sched_setaffinity(0, sizeof allowed, &allowed);
    return skew;
}
