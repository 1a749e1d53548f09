/* The life of a process: joining the recording, forking and exiting. */
#include "agent/agent.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/envoy/envoy.h"
#include "agent/family.h"
#include "agent/linger.h"
#include "agent/modules.h"
#include "agent/next.h"
#include "agent/sampler.h"
#include "agent/sanitizer.h"
#include "agent/signals.h"
#include "agent/threads.h"

USES_NEXT(_exit)

Agent agent;

int64_t agent_clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    arch_syscall(SYS_clock_gettime, clock, (long)&now, 0, 0);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

WireHeader agent_header(WireType type)
{
    /* In this order, since reading the CPU clock may end the thread's time slice. */
    int64_t cpu_ns = agent_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    WireHeader header = agent_header_at(type, agent_clock_ns(CLOCK_MONOTONIC));
    header.thread_cpu_ns = cpu_ns;
    return header;
}

WireHeader agent_header_at(WireType type, int64_t time_ns)
{
    WireHeader header = {
        .type = type,
        .time_ns = time_ns,
        .pid_namespace = agent.pid_namespace,
        .pid = agent.pid,
    };
    if (current_thread) {
        header.tid = current_thread->tid;
        __builtin_memcpy(header.thread_name, current_thread->name, WIRE_NAME_SIZE);
    }
    return header;
}

void agent_note_obstacle(PreloadObstacle obstacle, const char *path)
{
    WireUnsampled record = {agent_header(WIRE_UNSAMPLED), obstacle};
    wire_send(agent.channel, &record.header, sizeof record, path, strnlen(path, PATH_MAX) + 1);
}

static void identify_process(void)
{
    struct stat64 namespace = {0};
    arch_syscall(SYSCALL_FSTATAT, -1, (long)"/proc/self/ns/pid", (long)&namespace, 0);
    agent.pid_namespace = (uint32_t) namespace.st_ino;
    agent.pid = (int32_t)arch_syscall(SYS_getpid, 0, 0, 0, 0);
}

static void tell_of_process(WireType type)
{
    WireProcess record = {
        .thread = thread_describe(type),
        .process_cpu_ns = agent_clock_ns(CLOCK_PROCESS_CPUTIME_ID),
        .parent_pid = (int32_t)arch_syscall(SYS_getppid, 0, 0, 0, 0),
        .is_32_bit = ARCH_WORD_SIZE == 4,
        .channel_address = (uintptr_t)agent.channel.shared,
    };
    arch_syscall(SYS_sched_getaffinity, 0, sizeof record.affinity, (long)record.affinity, 0);
    wire_send(agent.channel, &record.thread.header, sizeof record, NULL, 0);
}

static void after_fork_in_child(void)
{
    identify_process();
    if (!current_thread || !agent_is_recording())
        return;
    current_thread->creator_tid = current_thread->tid;
    tell_of_process(WIRE_FORKED);
    families_tell(FAMILY_FORKED);
    sampler_start(current_thread);
}

static bool attach_channel(void)
{
    long address = arch_syscall(SYS_shmat, (long)agent.ticket.segment, 0, 0, 0);
    if (arch_syscall_failed(address))
        return false;
    WireShared *shared = (WireShared *)address;
    if (shared->cookie != agent.ticket.cookie || shared->ring_count > WIRE_RING_LIMIT ||
        shared->closed) {
        arch_syscall(SYS_shmdt, address, 0, 0, 0);
        return false;
    }
    agent.channel = (WireChannel){shared, shared->ring_count};
    agent.period_ns = shared->period_ns;
    agent.analyses = shared->analyses;
    arch_syscall(SYS_madvise, address, (long)wire_shared_size(shared->ring_count), MADV_DONTDUMP,
                 0);
    return true;
}

/* The library is linked to be initialised first, so that others' constructors are sampled too.
 * That is before the C library's own, so `environ` is not set yet. */
__attribute__((constructor)) static void join_recording(int argc, char **argv, char **environment)
{
    (void)argc;
    int saved_errno = errno;
    sanitizer_stand_behind();
    if (wire_environment_take(environment, &agent.ticket) && attach_channel()) {
        identify_process();
        if (agent_samples())
            signals_take_over();
        if (threads_adopt_main((uintptr_t)environment)) {
            tell_of_process(WIRE_STARTED);
            modules_announce_loaded(current_thread->sample_walker.path);
            families_tell(FAMILY_JOINED);
            sampler_start(current_thread);
        }
        pthread_atfork(NULL, NULL, after_fork_in_child);
        envoy_start(argv, environment);
    }
    errno = saved_errno;
}

__attribute__((destructor)) static void tell_of_exit(void)
{
    if (!agent_is_recording() || !agent_owns_process())
        return;
    families_tell(FAMILY_EXITS);
    tell_of_process(WIRE_EXITING);
}

// NOLINTBEGIN(bugprone-reserved-identifier): these names are not ours to choose

/* Shells end this way, and so run no destructor. */
AGENT_HOOK void _exit(int status)
{
    tell_of_exit();
    linger_before_exit(status);
    NEXT(_exit)(status);
    __builtin_unreachable();
}

// NOLINTEND(bugprone-reserved-identifier)
