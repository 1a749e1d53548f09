/* Nothing is written into a program. A hardware breakpoint on the loader's hook sends its thread a
 * SIGSTOP, which cannot be blocked and which the tracer discards. So if Dwell dies, no trap is left
 * behind. */
#include "record/watch/scout.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/attach.h"
#include "record/clock.h"
#include "record/procfs.h"
#include "record/watch/watchpoint.h"

/* A thread may be in an uninterruptible wait. It is let go when Dwell ends. */
#define PATIENCE_TO_LEAVE_NS NS_PER_SECOND

enum {
    OPTIONS = PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE,
};

/* What the threads of a process share. */
typedef struct {
    pid_t pid;
    ScoutOrder order;
    LoaderHook loader;
    ScoutNotes notes;
} Subject;

typedef struct {
    pid_t tid;
    Subject *subject;
    int trap;           /* or -1 */
    uint64_t traps_met; /* whose signals have come */
} Tracee;

struct Scout {
    Modules *modules;
    pid_t child;
    ScoutLook *look;
    void *context;
    GHashTable *tracees; /* by tid */
    bool is_leaving;
};

static long trace(int request, pid_t tid, uintptr_t data)
{
    return ptrace(request, tid, NULL, data);
}

static void remove_trap(Tracee *tracee)
{
    if (tracee->trap >= 0)
        close(tracee->trap);
    tracee->trap = -1;
    tracee->traps_met = 0;
}

static void set_trap(Tracee *tracee)
{
    const Subject *subject = tracee->subject;
    if (subject->order == SCOUT_AWAIT_LIBRARIES && subject->loader.hook)
        tracee->trap = watchpoint_open_trap(tracee->tid, subject->loader.hook);
}

static void tracee_free(void *data)
{
    Tracee *tracee = data;
    remove_trap(tracee);
    g_rc_box_release(tracee->subject);
    g_free(tracee);
}

static Tracee *find_tracee(const Scout *scout, pid_t tid)
{
    return g_hash_table_lookup(scout->tracees, GINT_TO_POINTER(tid));
}

bool scout_traces(const Scout *scout, pid_t tid)
{
    return find_tracee(scout, tid) != NULL;
}

/* Takes a reference to `subject`. */
static Tracee *add_tracee(Scout *scout, pid_t tid, Subject *subject)
{
    Tracee *tracee = g_new(Tracee, 1);
    *tracee = (Tracee){tid, subject, .trap = -1};
    g_hash_table_insert(scout->tracees, GINT_TO_POINTER(tid), tracee);
    return tracee;
}

static Subject *subject_new(pid_t pid, const Subject *parent)
{
    Subject *subject = g_rc_box_new(Subject);
    *subject = parent ? *parent : (Subject){.order = SCOUT_AWAIT_PROGRAMS};
    subject->pid = pid;
    return subject;
}

Scout *scout_new(Modules *modules, pid_t child, ScoutLook *look, void *context)
{
    if (trace(PTRACE_SEIZE, child, OPTIONS) != 0)
        return NULL;
    Scout *scout = g_new(Scout, 1);
    *scout = (Scout){modules, child, look, context,
                     g_hash_table_new_full(NULL, NULL, NULL, tracee_free)};
    add_tracee(scout, child, subject_new(child, NULL));
    return scout;
}

/* A new thread's first stop may come before its creator's, so /proc is asked whose it is. */
static Tracee *welcome(Scout *scout, pid_t tid)
{
    pid_t pid = attach_process_of(tid);
    g_autofree char *parent = pid == tid ? procfs_status_field(pid, "PPid") : NULL;
    const Tracee *kin = find_tracee(scout, parent ? (pid_t)strtol(parent, NULL, 10) : pid);
    Subject *subject = kin && pid != tid ? g_rc_box_acquire(kin->subject)
                                         : subject_new(pid, kin ? kin->subject : NULL);
    Tracee *tracee = add_tracee(scout, tid, subject);
    if (!scout->is_leaving)
        set_trap(tracee);
    return tracee;
}

static void for_each_thread(const Scout *scout, const Subject *subject, void (*act)(Tracee *))
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, scout->tracees);
    for (Tracee *tracee = NULL; g_hash_table_iter_next(&all, NULL, (void **)&tracee);)
        if (tracee->subject == subject)
            act(tracee);
}

/* The traps give up their registers meanwhile. No other thread can be in the loader now. */
static void look_at(Scout *scout, Subject *subject, const GArray *loaded)
{
    for_each_thread(scout, subject, remove_trap);
    subject->order = scout->look(scout->context, subject->pid, loaded, &subject->notes);
    for_each_thread(scout, subject, set_trap);
}

static void take_exec(Scout *scout, Tracee *tracee)
{
    g_autoptr(GArray) loaded = loaded_list(scout->modules, tracee->tid);
    Subject *subject = tracee->subject;
    *subject = (Subject){tracee->tid, SCOUT_AWAIT_LIBRARIES, loaded_hook(loaded)};
    remove_trap(tracee);
    set_trap(tracee);
    if (tracee->trap < 0)
        look_at(scout, subject, loaded);
}

static void take_trap(Scout *scout, Tracee *tracee)
{
    Subject *subject = tracee->subject;
    int state = 0;
    tracee->traps_met++;
    if (subject->loader.state)
        procfs_read_memory(tracee->tid, subject->loader.state, &state, sizeof state);
    if (state != 0)
        return;
    g_autoptr(GArray) loaded = loaded_list(scout->modules, tracee->tid);
    look_at(scout, subject, loaded);
}

static bool is_from_trap(pid_t tid, int signal)
{
    siginfo_t details;
    return signal == SIGSTOP && trace(PTRACE_GETSIGINFO, tid, (uintptr_t)&details) == 0 &&
           details.si_code == POLL_IN;
}

/* Threads that are left are let go at their next stop, since making one could cause an EINTR. */
static void take_stop(Scout *scout, pid_t tid, int status)
{
    Tracee *tracee = find_tracee(scout, tid) ?: welcome(scout, tid);
    int event = status >> 8, signal = status & 0xff;
    bool is_trapped = event == 0 && is_from_trap(tid, signal);
    unsigned long born = 0;
    if (event >= PTRACE_EVENT_FORK && event <= PTRACE_EVENT_CLONE &&
        trace(PTRACE_GETEVENTMSG, tid, (uintptr_t)&born) == 0 && !find_tracee(scout, (pid_t)born))
        welcome(scout, (pid_t)born);
    if (event == PTRACE_EVENT_EXEC && !scout->is_leaving)
        take_exec(scout, tracee);
    if (is_trapped && !scout->is_leaving)
        take_trap(scout, tracee);

    int passed = event == 0 && !is_trapped ? signal : 0;
    if (scout->is_leaving || tracee->subject->order == SCOUT_LEAVE) {
        g_hash_table_remove(scout->tracees, GINT_TO_POINTER(tid));
        trace(PTRACE_DETACH, tid, (uintptr_t)passed);
    } else {
        bool is_suspended = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
        trace(is_suspended ? PTRACE_LISTEN : PTRACE_CONT, tid, (uintptr_t)passed);
    }
}

/* A process's parent learns of its end only once its tracer has. */
static gboolean has_ended(void *key, void *value, void *context)
{
    const Scout *scout = context;
    const Tracee *tracee = value;
    siginfo_t news = {0};
    (void)key;
    if (waitid(P_PID, (id_t)tracee->tid, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        return true;
    if (news.si_pid == 0 || news.si_code == CLD_TRAPPED)
        return false;
    if (tracee->tid != scout->child)
        waitid(P_PID, (id_t)tracee->tid, &news, WEXITED | WNOHANG | __WALL);
    return true;
}

bool scout_tend(Scout *scout)
{
    /* A tracee's stops are told whatever is asked for, and nobody else asks for WCONTINUED. */
    for (siginfo_t news = {0};
         waitid(P_ALL, 0, &news, WCONTINUED | WNOHANG | __WALL) == 0 && news.si_pid != 0;
         news.si_pid = 0)
        if (news.si_code == CLD_TRAPPED)
            take_stop(scout, news.si_pid, news.si_status);
    g_hash_table_foreach_remove(scout->tracees, has_ended, scout);
    return g_hash_table_size(scout->tracees) > 0;
}

/* A trap's signal that is on its way must be discarded, and makes a stop by itself. */
static void ask_to_stop(void *key, void *value, void *context)
{
    const Tracee *tracee = value;
    uint64_t fired = 0;
    (void)key;
    (void)context;
    bool is_coming = tracee->trap >= 0 && perf_event_disable(tracee->trap) &&
                     read(tracee->trap, &fired, sizeof fired) > 0 && fired > tracee->traps_met;
    if (!is_coming)
        trace(PTRACE_INTERRUPT, tracee->tid, 0);
}

void scout_free(Scout *scout)
{
    scout->is_leaving = true;
    g_hash_table_foreach(scout->tracees, ask_to_stop, NULL);
    int64_t end_ns = clock_now_ns() + PATIENCE_TO_LEAVE_NS;
    while (scout_tend(scout) && clock_now_ns() < end_ns)
        g_usleep(G_TIME_SPAN_MILLISECOND);
    g_hash_table_unref(scout->tracees);
    g_free(scout);
}
