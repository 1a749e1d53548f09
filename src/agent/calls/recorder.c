#include "agent/calls/recorder.h"

#include <linux/futex.h>
#include <sys/mman.h>

#define NAP_NS INT64_C(20000000)
#define LONGEST_SILENCE_NS (100 * NAP_NS) /* after which the recorder is taken to be gone */
#define LONGEST_WAIT_NS (3000 * NAP_NS)

WireCounts *recorder_counts;
uint32_t recorder_page_count;
static const uint8_t *plans;
static uint32_t plan_bytes;

bool recorder_attach(void)
{
    const WireCallsShared *shared = recorder_shared();
    long address = arch_syscall(SYS_shmat, shared->segment, 0, 0, 0);
    if (address < 0)
        return false;
    recorder_counts = (WireCounts *)address;
    recorder_page_count = shared->page_count;
    plans = (const uint8_t *)address + wire_plans_offset(recorder_page_count);
    plan_bytes = shared->plan_bytes;
    /* One process's wild pointer must not become the next one's code. */
    arch_syscall(SYS_mprotect, (long)plans, plan_bytes, PROT_READ, 0);
    arch_syscall(SYS_madvise, address, (long)plans + plan_bytes - address, MADV_DONTDUMP, 0);
    return true;
}

typedef struct {
    uint32_t pulse; /* as it was before the caller last looked */
    int64_t silent_ns;
    int64_t waited_ns;
} Patience;

static Patience patience_new(void)
{
    return (Patience){.pulse = recorder_shared()->pulse};
}

/* Sleeps until the recorder has done something. False if there is no point in waiting. */
static bool wait_a_little(Patience *patience)
{
    WireCallsShared *shared = recorder_shared();
    if (!agent_is_recording() || shared->stopped_pulse == shared->pulse ||
        patience->waited_ns > LONGEST_WAIT_NS)
        return false;
    shared->waiters = 1;
    int64_t start_ns = agent_clock_ns(CLOCK_MONOTONIC);
    arch_syscall(SYS_futex, (long)&shared->pulse, FUTEX_WAIT, patience->pulse,
                 (long)&(struct timespec){0, NAP_NS});
    /* A signal cuts a nap short. Ctrl-Z draws it out, and stops the recorder just as long. */
    int64_t slept_ns = agent_clock_ns(CLOCK_MONOTONIC) - start_ns;
    slept_ns = slept_ns < NAP_NS ? slept_ns : NAP_NS;
    uint32_t pulse = shared->pulse;
    patience->waited_ns += slept_ns;
    patience->silent_ns = pulse == patience->pulse ? patience->silent_ns + slept_ns : 0;
    patience->pulse = pulse;
    if (patience->silent_ns >= LONGEST_SILENCE_NS)
        shared->stopped_pulse = pulse;
    return true;
}

bool recorder_send(WireHeader *record, size_t size)
{
    Patience patience = patience_new();
    while (!wire_send(agent.channel, record, size, NULL, 0))
        if (!wait_a_little(&patience))
            return false;
    return true;
}

bool recorder_await_plan(uint32_t module, const WirePlan **plan)
{
    Patience patience = patience_new();
    uint32_t answer = WIRE_NO_ANSWER;
    while ((answer = recorder_counts->answers[module]) == WIRE_NO_ANSWER)
        if (!wait_a_little(&patience))
            return false;
    bool is_plan = answer != WIRE_LEAVE_ALONE && answer < plan_bytes;
    *plan = is_plan ? (const WirePlan *)(plans + answer) : NULL;
    return true;
}
