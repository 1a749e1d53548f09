#include "agent/sampler.h"

#include "agent/memory.h"
#include "agent/modules.h"

enum {
    /* After a sample the thread runs undisturbed for this long per frame, which is several times
     * what a frame costs. So no depth and no rate can starve it. */
    REST_NS_PER_FRAME = 50,
    SAMPLES_BETWEEN_NAME_CHECKS = 32,
};

static RuleCache rule_cache;

void sampler_start(AgentThread *thread)
{
    thread->unwinder.cache = &rule_cache;
    thread->unwinder.find_module = modules_find;
    thread->unwinder.context = thread;
    thread->samples = 0;
    thread->rest_until_cpu_ns = 0;

    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID,
        .sigev_signo = WIRE_SAMPLE_SIGNAL,
        .sigev_value.sival_ptr = &rule_cache,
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

void sampler_stop_timer(AgentThread *thread)
{
    int timer = __atomic_exchange_n(&thread->timer, -1, __ATOMIC_RELAXED);
    if (timer >= 0)
        arch_syscall(SYS_timer_delete, timer, 0, 0, 0);
}

bool sampler_owns(const siginfo_t *info)
{
    return info->si_code == POLL_IN ||
           (info->si_code == SI_TIMER && info->si_value.sival_ptr == &rule_cache);
}

static UnwindResult unwind_context(AgentThread *thread, const ucontext_t *context)
{
    Registers registers;
    arch_registers_from_context(context, &registers);
    LiveStack stack;
    live_stack_init(&stack, registers.value[ARCH_STACK_POINTER], thread->stack_top,
                    thread->stack_size);
    return unwind_stack(&thread->unwinder, &registers, &stack.reader, thread->frames,
                        UNWIND_FRAME_LIMIT);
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

    UnwindResult unwound = unwind_context(thread, context);
    record.unwind_end = unwound.end;
    if (!wire_send(agent.channel, &record.header, sizeof record, thread->frames,
                   unwound.count * sizeof(CodeLocation)))
        atomic_fetch_add(&agent.channel.shared->lost_samples, 1);
    thread->samples++;
    thread->paced_ticks = 0;
    thread->rest_until_cpu_ns =
        record.header.thread_cpu_ns + (int64_t)unwound.count * REST_NS_PER_FRAME;
}
