#include "record/ptrace/hold.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/procfs.h"

enum {
    YAMA_ONLY_ROOT = 2,
    YAMA_NOBODY = 3,
};

/* They are this thread's tracees whatever becomes of the recording, and so outlive it. */
static GSList *abandoned;

const char *hold_denial(void)
{
    char byte = 0;
    int64_t scope = 0;
    /* No process has the id 0. */
    if ((ptrace(PTRACE_SEIZE, 0, NULL, NULL) != 0 && errno != ESRCH) ||
        procfs_read_memory(getpid(), (uintptr_t)&byte, &byte, 1) != 1)
        return "a seccomp filter forbids it";
    procfs_setting("kernel/yama/ptrace_scope", &scope);
    if (scope >= (geteuid() == 0 ? YAMA_NOBODY : YAMA_ONLY_ROOT))
        return "kernel.yama.ptrace_scope is above 1";
    if (access("/proc/thread-self/schedstat", R_OK) != 0)
        return "/proc does not give threads' CPU time";
    return NULL;
}

int hold_begin(Hold *hold, pid_t pid, pid_t tid, bool is_child, bool is_go)
{
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
        return errno;
    *hold = (Hold){pid, tid, is_child, is_go};
    /* A thread that calls exec takes over the id of the process. */
    if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0 &&
        ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) == 0)
        hold->tid = pid;
    return 0;
}

/* The news is left in place, so that the kernel passes a signal on if Dwell dies here. */
static bool peek(pid_t tid, siginfo_t *news)
{
    *news = (siginfo_t){0};
    return waitid(P_PID, (id_t)tid, news, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/* Waiting would not tell, since a child can be waited for whether it is traced or not. */
static bool is_tracer_of(pid_t pid)
{
    g_autofree char *tracer = procfs_status_field(pid, "TracerPid");
    return tracer && strtol(tracer, NULL, 10) == gettid();
}

HoldState hold_poll(Hold *hold)
{
    siginfo_t news;
    bool is_there = peek(hold->tid, &news);
    if (!is_there && hold->tid != hold->pid && is_tracer_of(hold->pid)) {
        hold->tid = hold->pid;
        is_there = peek(hold->tid, &news);
    }
    if (is_there && news.si_pid == 0)
        return HOLD_PENDING;
    if (is_there && news.si_code == CLD_TRAPPED) {
        bool is_for_signal = news.si_status >> 8 == 0;
        hold->signal = is_for_signal ? news.si_status : 0;
        hold->is_suspended = !is_for_signal && (news.si_status & 0xff) != SIGTRAP;
        return HOLD_STOPPED;
    }
    /* Its parent learns of its end only once its tracer has. */
    if (is_there && !(hold->is_child && hold->tid == hold->pid))
        waitid(P_PID, (id_t)hold->tid, &news, WEXITED | WNOHANG | __WALL);
    hold->tid = 0;
    return HOLD_OVER;
}

void hold_abandon(Hold *hold)
{
    if (hold->tid != 0)
        abandoned = g_slist_prepend(abandoned, g_memdup2(hold, sizeof *hold));
    hold->tid = 0;
}

void hold_end_if_vain(Hold *hold)
{
    g_autofree char *state = procfs_status_field(hold->tid, "State");
    if (hold->tid != hold->pid || !state)
        return;
    if (!is_tracer_of(hold->tid))
        hold->tid = 0;
    else if (state[0] == 'Z')
        hold_abandon(hold);
}

Mending hold_release(Hold *hold)
{
    Mending mending =
        hold->is_suspended ? MENDING_NEEDLESS : stop_mend(hold->tid, hold->signal, hold->is_go);
    /* It fails for a thread that has been killed meanwhile, which is then yet to be reaped. */
    if (ptrace(PTRACE_DETACH, hold->tid, NULL, (uintptr_t)hold->signal) != 0)
        hold_abandon(hold);
    hold->tid = 0;
    return mending;
}

bool holds_tend(void)
{
    GSList *waiting = g_steal_pointer(&abandoned);
    for (GSList *link = waiting; link; link = link->next) {
        if (hold_poll(link->data) == HOLD_STOPPED)
            hold_release(link->data);
        hold_abandon(link->data);
    }
    g_slist_free_full(waiting, g_free);
    return abandoned != NULL;
}
