#include "agent/threads.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <threads.h>

#include "agent/family.h"
#include "agent/next.h"
#include "agent/sampler.h"
#include "agent/signal_stack.h"

USES_NEXT(pthread_create)
USES_NEXT(thrd_create)

enum {
    MAIN_STACK_LIMIT = 1 << 30,
    SMALLEST_SIGNAL_STACK = 64 << 10,
    LARGEST_SIGNAL_STACK = 8 << 20,
    STACK_SHARE_IN_32_BITS = 32,
};

AGENT_THREAD_LOCAL AgentThread *current_thread;

/* Its destructor runs however the thread ends, and after those of C++ thread-local objects. */
static pthread_key_t end_of_thread;

static uint64_t soft_limit(int resource)
{
    struct rlimit64 limit = {0};
    arch_syscall(SYS_prlimit64, 0, resource, 0, (long)&limit);
    return limit.rlim_cur;
}

/* A handler of the program's that asks for an alternate stack, and has set up none, would have run
 * on the thread's own stack. It runs on ours, so that is as large, unless addresses are scarce. */
static size_t signal_stack_size(uint64_t stack_size)
{
    bool is_main = !current_thread;
    if (ARCH_WORD_SIZE == 4 && !is_main)
        stack_size /= STACK_SHARE_IN_32_BITS;
    if (stack_size < SMALLEST_SIGNAL_STACK || soft_limit(RLIMIT_AS) != RLIM64_INFINITY)
        return SMALLEST_SIGNAL_STACK;
    return stack_size < LARGEST_SIGNAL_STACK ? stack_size & -arch_page_size()
                                             : LARGEST_SIGNAL_STACK;
}

/* Not from malloc, which would give the new thread an arena that it may never have needed. */
static AgentThread *thread_new(uint64_t stack_size)
{
    size_t below = agent_samples() ? signal_stack_size(stack_size) : 0;
    size_t size = below + sizeof(AgentThread);
    long address = arch_syscall6(SYSCALL_MMAP, 0, (long)size, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (arch_syscall_failed(address))
        return NULL;
    arch_syscall(SYS_madvise, address, (long)size, MADV_NOHUGEPAGE, 0);
    AgentThread *thread = (AgentThread *)(address + below);
    thread->signal_stack = (uint8_t *)address;
    thread->stack.size = stack_size;
    thread->creator_tid = current_thread ? current_thread->tid : 0;
    thread->inherited_block = signals_to_inherit();
    return thread;
}

static void thread_free(AgentThread *thread)
{
    arch_syscall(SYS_munmap, (long)thread->signal_stack,
                 (uint8_t *)(thread + 1) - thread->signal_stack, 0, 0);
}

void thread_identify(void)
{
    if (!current_thread)
        return;
    current_thread->tid = (int32_t)arch_syscall(SYS_gettid, 0, 0, 0, 0);
    arch_syscall(SYS_prctl, PR_GET_NAME, (long)current_thread->name, 0, 0);
}

/* The second of the three numbers in the file; -1 if it cannot be read. Opening it takes a
 * descriptor for a moment, so a thread that was never preempted is taken not to have waited. */
static int64_t read_ready_ns(void)
{
    struct rusage usage = {0};
    arch_syscall(SYS_getrusage, RUSAGE_THREAD, (long)&usage, 0, 0);
    if (usage.ru_nivcsw == 0)
        return 0;
    long fd = arch_syscall(SYS_openat, AT_FDCWD, (long)"/proc/thread-self/schedstat",
                           O_RDONLY | O_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    char text[64] = {0};
    arch_syscall(SYS_read, fd, (long)text, sizeof text - 1, 0);
    arch_syscall(SYS_close, fd, 0, 0, 0);

    const char *digit = text;
    while (*digit != '\0' && *digit++ != ' ')
        continue;
    int64_t ready_ns = 0;
    for (; *digit >= '0' && *digit <= '9'; digit++)
        ready_ns = 10 * ready_ns + (*digit - '0');
    return ready_ns;
}

WireThread thread_describe(WireType type)
{
    thread_identify();
    bool is_new = type == WIRE_THREAD_START || type == WIRE_FORKED;
    WireThread record = {
        .ready_ns = !is_new && (agent.analyses & WIRE_READY_TIME) ? read_ready_ns() : -1,
        .creator_tid = current_thread ? current_thread->creator_tid : 0,
    };
    record.header = agent_header(type);
    /* The recorder may go by who was on this CPU at this time, so the two must belong together. */
    for (uint32_t before = UINT32_MAX; before != record.header.cpu;) {
        if (arch_syscall(SYS_getcpu, (long)&before, 0, 0, 0) != 0)
            break; /* a seccomp filter forbids it, as man's does */
        record.header.time_ns = agent_clock_ns(CLOCK_MONOTONIC);
        arch_syscall(SYS_getcpu, (long)&record.header.cpu, 0, 0, 0);
    }
    return record;
}

static void tell_of_thread(WireType type)
{
    WireThread record = thread_describe(type);
    wire_send(agent.channel, &record.header, sizeof record, NULL, 0);
}

static void thread_adopt(AgentThread *thread, uint64_t stack_top)
{
    thread->stack.top = stack_top;
    thread->timer = -1;
    if (agent_samples())
        signal_stack_install(thread);
    current_thread = thread;
    pthread_setspecific(end_of_thread, thread);
    if (agent_samples())
        signals_adopt_thread(thread->inherited_block);
}

static void thread_end(void *data)
{
    AgentThread *thread = data;
    /* Ours is the first key, so it lets the program's destructors have a round before it. */
    if (!thread->is_ending) {
        thread->is_ending = true;
        pthread_setspecific(end_of_thread, thread);
        return;
    }
    if (agent_owns_process()) {
        sampler_stop_timer(thread);
        families_tell(FAMILY_THREAD_ENDS);
        tell_of_thread(WIRE_THREAD_END);
    }
    current_thread = NULL;
    atomic_signal_fence(memory_order_seq_cst);
    if (!agent_samples() || signal_stack_remove(thread))
        thread_free(thread);
}

bool threads_adopt_main(uint64_t stack_top)
{
    uint64_t limit = soft_limit(RLIMIT_STACK);
    AgentThread *thread = thread_new(limit < MAIN_STACK_LIMIT ? limit : MAIN_STACK_LIMIT);
    if (!thread || pthread_key_create(&end_of_thread, thread_end) != 0)
        return false;
    thread_adopt(thread, stack_top);
    return true;
}

static void thread_begin(AgentThread *thread)
{
    /* The C library keeps a thread's descriptor at the top of its stack. */
    thread_adopt(thread, pthread_self());
    tell_of_thread(WIRE_THREAD_START);
    families_tell(FAMILY_THREAD_BEGINS);
    sampler_start(thread);
}

/* Both end in a tail call, which keeps the agent out of the thread's stack. */
static void *run_thread(void *data)
{
    AgentThread *thread = data;
    thread_begin(thread);
    return thread->routine(thread->argument);
}

static int run_c11_thread(void *data)
{
    AgentThread *thread = data;
    thread_begin(thread);
    return thread->c11_routine(thread->argument);
}

/* NULL if the thread is to run unsampled. */
static AgentThread *thread_prepare(const pthread_attr_t *attributes, void *argument)
{
    if (!agent_is_recording())
        return NULL;
    pthread_attr_t defaults;
    pthread_attr_init(&defaults);
    size_t size = 0;
    pthread_attr_getstacksize(attributes ? attributes : &defaults, &size);
    pthread_attr_destroy(&defaults);

    /* The size includes the descriptor, which lies above what we take for the top. */
    AgentThread *thread = thread_new(size - ARCH_SMALLEST_PAGE);
    if (thread)
        thread->argument = argument;
    return thread;
}

AGENT_HOOK int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                              void *(*routine)(void *), void *argument)
{
    AgentThread *thread = thread_prepare(attributes, argument);
    if (!thread)
        return NEXT(pthread_create)(handle, attributes, routine, argument);
    thread->routine = routine;
    int error = NEXT(pthread_create)(handle, attributes, run_thread, thread);
    if (error != 0)
        thread_free(thread);
    return error;
}

AGENT_HOOK int thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    AgentThread *thread = thread_prepare(NULL, argument);
    if (!thread)
        return NEXT(thrd_create)(handle, routine, argument);
    thread->c11_routine = routine;
    int outcome = NEXT(thrd_create)(handle, run_c11_thread, thread);
    if (outcome != thrd_success)
        thread_free(thread);
    return outcome;
}
