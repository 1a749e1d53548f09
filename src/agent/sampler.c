#include "agent/sampler.h"

enum {
    /* After a sample the thread runs undisturbed for this long per frame, which is several times
     * what a frame costs. So no depth and no rate can starve it. */
    REST_NS_PER_FRAME = 50,
    LONG_WALK = 256,
    SAMPLES_BETWEEN_NAME_CHECKS = 32,
    PATIENCE_FOR_RECORDER_MS = 200,
};

/* Its address marks the signals of our timers. */
static char timer_mark;

static void start_timer(AgentThread *thread)
{
    thread->stands_aside = false;
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = WIRE_SAMPLE_SIGNAL,
        .sigev_value.sival_ptr = &timer_mark,
        ._sigev_un._tid = thread->tid,
    };
    thread->timer = -1;
    if (arch_syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, (long)&event, (long)&thread->timer,
                     0) != 0)
        return;
    struct timespec period = {agent.period_ns / 1000000000, agent.period_ns % 1000000000};
    arch_syscall(SYS_timer_settime, thread->timer, 0, (long)&(struct itimerspec){period, period},
                 0);
}

void sampler_start(AgentThread *thread)
{
    if (!agent_samples())
        return;
    thread->samples = 0;
    thread->rest_until_cpu_ns = 0;
    thread->has_no_pacer = false;
    start_timer(thread);
}

void sampler_stop_timer(AgentThread *thread)
{
    int timer = __atomic_exchange_n(&thread->timer, -1, __ATOMIC_RELAXED);
    if (timer >= 0)
        arch_syscall(SYS_timer_delete, timer, 0, 0, 0);
}

static void wait_until_read(uint64_t sequence)
{
    for (int waited_ms = 0; waited_ms < PATIENCE_FOR_RECORDER_MS; waited_ms++) {
        if (agent.channel.shared->sequence_read > sequence || !agent_is_recording())
            return;
        arch_syscall(SYS_nanosleep, (long)&(struct timespec){.tv_nsec = 1000000}, 0, 0, 0);
    }
}

/* Takes out a sample signal that is on its way, and leaves any other. */
static void discard_pending(void)
{
    uint64_t mask = 1ULL << (WIRE_SAMPLE_SIGNAL - 1);
    siginfo_t info = {0};
    long number = arch_syscall(SYS_rt_sigtimedwait, (long)&mask, (long)&info,
                               (long)&(struct timespec){0}, sizeof mask);
    if (number > 0 && !sampler_owns(&info))
        arch_syscall(SYS_kill, agent.pid, number, 0, 0);
}

void sampler_step_aside(void)
{
    AgentThread *thread = current_thread;
    if (!thread || thread->stands_aside || !agent_owns_process())
        return;
    thread->stands_aside = true;
    sampler_stop_timer(thread);
    WireHeader header = agent_header(WIRE_STEPS_ASIDE);
    /* The recorder then takes the thread's pacer away, for good. */
    if (wire_send(agent.channel, &header, sizeof header, NULL, 0) && !thread->has_no_pacer)
        wait_until_read(header.sequence);
    thread->has_no_pacer = true;
    discard_pending();
}

void sampler_resume(void)
{
    AgentThread *thread = current_thread;
    if (!thread || !thread->stands_aside || !agent_owns_process())
        return;
    WireHeader header = agent_header(WIRE_RESUMES);
    wire_send(agent.channel, &header, sizeof header, NULL, 0);
    start_timer(thread);
}

bool sampler_owns(const siginfo_t *info)
{
    return info->si_code == POLL_IN ||
           (info->si_code == SI_TIMER && info->si_value.sival_ptr == &timer_mark);
}

/* A slow or emulated processor takes longer for a frame, so a long walk is timed as well. */
static int64_t end_of_rest(int64_t start_ns, size_t frames)
{
    int64_t rest_ns = (int64_t)frames * REST_NS_PER_FRAME;
    int64_t walk_ns = frames > LONG_WALK ? agent_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns : 0;
    return start_ns + (rest_ns > 2 * walk_ns ? rest_ns : 2 * walk_ns);
}

void sampler_take(const siginfo_t *info, const ucontext_t *context)
{
    AgentThread *thread = current_thread;
    if (!thread)
        return;
    bool paced = info->si_code == POLL_IN;
    bool recording = agent_is_recording();
    if (paced || !recording)
        sampler_stop_timer(thread);
    if (!recording)
        return;

    thread->paced_ticks += paced;
    if (thread->samples % SAMPLES_BETWEEN_NAME_CHECKS == 0 || thread->samples < 4)
        thread_identify();
    WireSample record = {.header = agent_header(WIRE_SAMPLE), .paced_ticks = thread->paced_ticks};
    if (record.header.thread_cpu_ns < thread->rest_until_cpu_ns)
        return;

    Registers registers;
    arch_registers_from_context(context, &registers);
    UnwindResult unwound = walker_walk(&thread->sample_walker, &registers, thread->stack);
    record.unwind_end = unwound.end;
    if (!wire_send(agent.channel, &record.header, sizeof record, thread->sample_walker.frames,
                   unwound.count * sizeof(CodeLocation)))
        atomic_fetch_add(&agent.channel.shared->lost_samples, 1);
    thread->samples++;
    thread->paced_ticks = 0;
    thread->rest_until_cpu_ns = end_of_rest(record.header.thread_cpu_ns, unwound.count);
}
