#include "record/trace/trace_calls.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "record/procfs.h"
#include "symbols/sections.h"

enum {
    LOCKED_WITH_WAITERS = 2,  /* in the locks of glibc, Rust and Go alike */
    FIRST_RESTART_CODE = 512, /* ERESTARTSYS to ERESTART_RESTARTBLOCK, which programs never see */
    LAST_RESTART_CODE = 516,
};

typedef enum {
    CALL_IGNORED,
    CALL_FUTEX,
    CALL_TRANSFER, /* its first argument is a descriptor */
    CALL_SLEEP,
    CALL_POLL,
    CALL_SELECT,
    CALL_CHILD,
    CALL_SIGNAL,
    CALL_FILE,
    CALL_SOCKET,
    CALL_OTHER,
    /* Of the rest only the entry matters. */
    CALL_CLOSE,
    CALL_REPLACE,
    CALL_CLOSE_MANY,
    CALL_EXIT,
} CallClass;

static const uint8_t classes[] = {
    [SYS_futex] = CALL_FUTEX,
    [SYS_read] = CALL_TRANSFER,
    [SYS_readv] = CALL_TRANSFER,
    [SYS_write] = CALL_TRANSFER,
    [SYS_writev] = CALL_TRANSFER,
    [SYS_preadv2] = CALL_TRANSFER,
    [SYS_pwritev2] = CALL_TRANSFER,
    [SYS_sendfile] = CALL_TRANSFER,
    [SYS_splice] = CALL_TRANSFER,
    [SYS_nanosleep] = CALL_SLEEP,
    [SYS_clock_nanosleep] = CALL_SLEEP,
    [SYS_ppoll] = CALL_POLL,
    [SYS_epoll_pwait] = CALL_POLL,
    [SYS_epoll_pwait2] = CALL_POLL,
    [SYS_io_uring_enter] = CALL_POLL,
    [SYS_pselect6] = CALL_SELECT,
    [SYS_wait4] = CALL_CHILD,
    [SYS_waitid] = CALL_CHILD,
    [SYS_rt_sigsuspend] = CALL_SIGNAL,
    [SYS_rt_sigtimedwait] = CALL_SIGNAL,
    [SYS_openat] = CALL_FILE,
    [SYS_pread64] = CALL_FILE,
    [SYS_pwrite64] = CALL_FILE,
    [SYS_preadv] = CALL_FILE,
    [SYS_pwritev] = CALL_FILE,
    [SYS_copy_file_range] = CALL_FILE,
    [SYS_fsync] = CALL_FILE,
    [SYS_fdatasync] = CALL_FILE,
    [SYS_msync] = CALL_FILE,
    [SYS_flock] = CALL_FILE,
    [SYS_fcntl] = CALL_FILE,
    [SYS_io_getevents] = CALL_FILE,
    [SYS_accept] = CALL_SOCKET,
    [SYS_accept4] = CALL_SOCKET,
    [SYS_connect] = CALL_SOCKET,
    [SYS_recvfrom] = CALL_SOCKET,
    [SYS_recvmsg] = CALL_SOCKET,
    [SYS_recvmmsg] = CALL_SOCKET,
    [SYS_sendto] = CALL_SOCKET,
    [SYS_sendmsg] = CALL_SOCKET,
    [SYS_sendmmsg] = CALL_SOCKET,
    [SYS_semop] = CALL_OTHER,
    [SYS_semtimedop] = CALL_OTHER,
    [SYS_msgrcv] = CALL_OTHER,
    [SYS_mq_timedreceive] = CALL_OTHER,
    [SYS_restart_syscall] = CALL_OTHER,
    [SYS_close] = CALL_CLOSE,
    [SYS_dup3] = CALL_REPLACE,
    [SYS_close_range] = CALL_CLOSE_MANY,
    [SYS_exit] = CALL_EXIT,
    [SYS_exit_group] = CALL_EXIT,
#ifdef SYS_open /* newer processors have only the more general forms of these */
    [SYS_poll] = CALL_POLL,
    [SYS_epoll_wait] = CALL_POLL,
    [SYS_select] = CALL_SELECT,
    [SYS_vfork] = CALL_CHILD,
    [SYS_pause] = CALL_SIGNAL,
    [SYS_open] = CALL_FILE,
    [SYS_dup2] = CALL_REPLACE,
#endif
};

static CallClass class_of(int64_t number)
{
    return (uint64_t)number < G_N_ELEMENTS(classes) ? classes[number] : CALL_IGNORED;
}

/* The kernel tries the terms in turn, so runs of numbers are joined. */
static char *filter_up_to(CallClass last_class)
{
    GString *filter = g_string_new(NULL);
    for (int first = 0, end = 0; first < (int)G_N_ELEMENTS(classes); first = ++end) {
        while (class_of(end) != CALL_IGNORED && class_of(end) <= last_class)
            end++;
        if (end > first && filter->len > 0)
            g_string_append(filter, "||");
        if (end == first + 1)
            g_string_append_printf(filter, "id==%d", first);
        else if (end > first)
            g_string_append_printf(filter, "(id>=%d&&id<%d)", first, end);
    }
    return g_string_free(filter, false);
}

char *trace_calls_entry_filter(void)
{
    return filter_up_to(CALL_EXIT);
}

char *trace_calls_return_filter(void)
{
    return filter_up_to(CALL_OTHER);
}

char *trace_calls_wake_filter(void)
{
    static const int wakes[] = {FUTEX_WAKE, FUTEX_WAKE_BITSET, FUTEX_WAKE_OP, FUTEX_CMP_REQUEUE,
                                FUTEX_UNLOCK_PI};
    GString *filter = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(wakes); i++)
        g_string_append_printf(filter, "%sop==%d||op==%d", i > 0 ? "||" : "",
                               wakes[i] | FUTEX_PRIVATE_FLAG, wakes[i]);
    return g_string_free(filter, false);
}

bool trace_calls_may_block(int64_t number)
{
    return class_of(number) != CALL_IGNORED && class_of(number) <= CALL_OTHER;
}

void trace_calls_enter(Tasks *tasks, TraceDescriptors *descriptors, Thread *thread,
                       const SystemCall *call)
{
    CallClass class = class_of(call->number);
    uint32_t first = (uint32_t)call->arguments[0];
    uint32_t second = (uint32_t)call->arguments[1];
    if (class == CALL_CLOSE || class == CALL_REPLACE || class == CALL_CLOSE_MANY) {
        trace_descriptors_close(descriptors, thread, class == CALL_REPLACE ? second : first,
                                class == CALL_CLOSE ? first : second, call->entered_ns);
    } else if (class == CALL_TRANSFER && tasks->waits) {
        const Descriptor *file = trace_descriptors_find(descriptors, thread, first);
        if (file->kind == WAIT_PIPE)
            wait_ledger_release(tasks->waits, thread, WAIT_PIPE, file->inode, 0, call->entered_ns);
    } else if (class == CALL_EXIT && tasks->waits) {
        wait_ledger_note_exit(tasks->waits, thread, call->number == SYS_exit_group,
                              call->entered_ns);
    }
}

static const Thread *sibling(const Tasks *tasks, const Thread *thread, pid_t tid)
{
    const Thread *found = tasks_thread(tasks, (TaskId){.id = tid});
    return found && found->process == thread->process ? found : NULL;
}

const Thread *trace_calls_mutex_owner(const Tasks *tasks, const Thread *thread, uint64_t address)
{
    pthread_mutex_t mutex;
    if (procfs_read_memory(thread->id.id, address, &mutex, sizeof mutex) != sizeof mutex ||
        mutex.__data.__lock == 0 || mutex.__data.__nusers == 0)
        return NULL;
    return sibling(tasks, thread, mutex.__data.__owner);
}

static CodeLocation locate_variable(const Process *process, uint64_t address)
{
    uint64_t bias = 0;
    const Module *module = address_space_module_below(process->space, address, &bias);
    const ElfImage *image = module ? module->file.image : NULL;
    const ElfSection *section = NULL;
    for (size_t i = 1; image && (section = elf_image_section_at(image, i)); i++) {
        if ((section->header.sh_flags & SHF_ALLOC) &&
            address - bias - section->header.sh_addr < section->header.sh_size)
            return location_make(module->id, address - bias);
    }
    return 0;
}

static WaitStart futex_wait(const Tasks *tasks, const Thread *thread, const SystemCall *call)
{
    uint64_t address = call->arguments[0];
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    pid_t expected = (pid_t)call->arguments[2];
    WaitStart start = {.kind = WAIT_FUTEX,
                       .object = {address, locate_variable(thread->process, address)}};
    if (operation == FUTEX_LOCK_PI || expected == LOCKED_WITH_WAITERS) {
        start.kind = WAIT_FUTEX_LOCK;
        return start;
    }
    /* The kernel clears a dying thread's id with a wake that is not private. */
    const Thread *joined = sibling(tasks, thread, expected);
    if (joined && joined != thread && !(call->arguments[1] & FUTEX_PRIVATE_FLAG))
        return (WaitStart){.kind = WAIT_JOIN, .awaited = joined->id};
    return start;
}

/* Where the kernel has no pause, the C library polls nothing for ever. */
static bool is_pause(const SystemCall *call)
{
    return call->number == SYS_ppoll && call->arguments[1] == 0 && call->arguments[2] == 0;
}

static WaitStart describe(const Tasks *tasks, TraceDescriptors *descriptors, const Thread *thread,
                          const SystemCall *call)
{
    switch (class_of(call->number)) {
    case CALL_FUTEX:
        return futex_wait(tasks, thread, call);
    case CALL_TRANSFER: {
        const Descriptor *file =
            trace_descriptors_find(descriptors, thread, (uint32_t)call->arguments[0]);
        return (WaitStart){file->kind, {.address = file->kind == WAIT_PIPE ? file->inode : 0}};
    }
    case CALL_SELECT:
        return (WaitStart){(int)call->arguments[0] == 0 ? WAIT_SLEEP : WAIT_POLL};
    case CALL_POLL:
        return (WaitStart){is_pause(call) ? WAIT_SIGNAL : WAIT_POLL};
    case CALL_SLEEP:
        return (WaitStart){WAIT_SLEEP};
    case CALL_CHILD:
        return (WaitStart){WAIT_CHILD};
    case CALL_SIGNAL:
        return (WaitStart){WAIT_SIGNAL};
    case CALL_FILE:
        return (WaitStart){WAIT_FILE};
    case CALL_SOCKET:
        return (WaitStart){WAIT_SOCKET};
    default:
        return (WaitStart){WAIT_OTHER};
    }
}

WaitStart trace_calls_wait(const Tasks *tasks, TraceDescriptors *descriptors, const Thread *thread,
                           const SystemCall *call)
{
    WaitStart start = describe(tasks, descriptors, thread, call);
    start.since_ns = call->entered_ns;
    return start;
}

WaitFinish trace_calls_finish(const SystemCall *call, int64_t result, int64_t time_ns)
{
    WaitFinish finish = {.until_ns = time_ns, .gave_up = result < 0};
    if (call->number == SYS_wait4 && result > 0)
        finish.reaped.id = (pid_t)result;
    else if (call->number == SYS_waitid && result == 0 && call->arguments[0] == P_PID)
        finish.reaped.id = (pid_t)call->arguments[1];
    return finish;
}

bool trace_calls_is_suspended(int64_t result)
{
    return result <= -FIRST_RESTART_CODE && result >= -LAST_RESTART_CODE;
}
