#include "agent/calls/recorder.h"

#include <linux/futex.h>
#include <sys/mman.h>

enum {
    NAP_NS = 20000000,
    SILENT_NAPS = 100, /* after so many with no pulse, the recorder is taken to be gone */
    LONGEST_WAIT_SECONDS = 60,
};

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
    int silent_naps;
    int64_t deadline_ns;
} Patience;

static Patience patience_new(void)
{
    return (Patience){.pulse = recorder_shared()->pulse};
}

/* Sleeps until the recorder has done something. False if there is no point in waiting. */
static bool wait_a_little(Patience *patience)
{
    WireCallsShared *shared = recorder_shared();
    int64_t now_ns = agent_clock_ns(CLOCK_MONOTONIC);
    patience->deadline_ns = patience->deadline_ns ?: now_ns + LONGEST_WAIT_SECONDS * 1000000000L;
    if (!agent_is_recording() || shared->stopped_pulse == shared->pulse ||
        now_ns > patience->deadline_ns)
        return false;
    shared->waiters = 1;
    arch_syscall(SYS_futex, (long)&shared->pulse, FUTEX_WAIT, patience->pulse,
                 (long)&(struct timespec){0, NAP_NS});
    uint32_t pulse = shared->pulse;
    patience->silent_naps = pulse == patience->pulse ? patience->silent_naps + 1 : 0;
    patience->pulse = pulse;
    if (patience->silent_naps == SILENT_NAPS)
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
