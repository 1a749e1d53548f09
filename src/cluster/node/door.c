#include "cluster/node/door.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/kernel/perf_event.h"
#include "record/profile.h"
#include "wire/farewell.h"
#include "wire/job.h"

/* A descriptor that the door waits on. Each is read only once it is ready, so a rank that is
 * stopped at any point holds nothing up. */
typedef enum {
    ARRIVALS,
    REQUEST,
    DEATH, /* a pidfd */
    FAREWELLS,
    FAREWELL,
} Purpose;

typedef struct {
    int fd;
    Purpose purpose;
    pid_t pid;
} Watch;

struct Door {
    int epoll;
    int listener; /* its Watch owns it */
    GPtrArray *watches;
    GHashTable *ranks; /* the pids of those that have yet to leave */
    char **command;
    int lingerer; /* the line of the last to leave, or -1 */
    int failure;  /* the first status that was not 0 */
    int refused;
    bool lacks_status;
};

static void watch_free(void *data)
{
    Watch *watch = data;
    if (watch->fd >= 0)
        close(watch->fd);
    g_free(watch);
}

static void watch(Door *door, int fd, Purpose purpose, pid_t pid)
{
    if (fd < 0)
        return;
    Watch *watch = g_memdup2(&(Watch){fd, purpose, pid}, sizeof *watch);
    g_ptr_array_add(door->watches, watch);
    epoll_ctl(door->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.ptr = watch}});
}

static void forget(Door *door, Watch *watch)
{
    epoll_ctl(door->epoll, EPOLL_CTL_DEL, watch->fd, NULL);
    g_ptr_array_remove_fast(door->watches, watch);
}

/* An abstract socket has no permissions, so anyone may call. Returns -1 if nobody of ours has. */
static int accept_own_user(int listener, pid_t *pid)
{
    for (int line = 0; (line = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
        struct ucred peer;
        if (getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
            peer.uid == geteuid()) {
            *pid = peer.pid;
            return line;
        }
        close(line);
    }
    return -1;
}

/* Callers are let in one at a time, since those who wait outside take no descriptor. */
static bool let_in(Door *door, int listener, Purpose purpose)
{
    pid_t pid = 0;
    int line = accept_own_user(listener, &pid);
    watch(door, line, purpose, pid);
    return line >= 0;
}

static Watch *latest(const Door *door)
{
    return door->watches->pdata[door->watches->len - 1];
}

static char **peek_at_command(int line)
{
    char request[JOB_REQUEST_SIZE + 1] = {0};
    ssize_t size = recv(line, request, JOB_REQUEST_SIZE, MSG_PEEK);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(request + at) + 1)
        g_strv_builder_add(words, request + at);
    return size > 0 ? g_strv_builder_end(words) : NULL;
}

Door *door_new(int listener)
{
    g_autoptr(Door) door = g_new(Door, 1);
    *door = (Door){.epoll = epoll_create1(EPOLL_CLOEXEC),
                   .listener = listener,
                   .watches = g_ptr_array_new_with_free_func(watch_free),
                   .ranks = g_hash_table_new(NULL, NULL),
                   .lingerer = -1};
    fcntl(listener, F_SETFL, O_NONBLOCK);
    fcntl(listener, F_SETFD, FD_CLOEXEC);
    watch(door, listener, ARRIVALS, 0);
    /* The rank that started the daemon had asked by then. */
    while (!door->command && let_in(door, listener, REQUEST))
        door->command = peek_at_command(latest(door)->fd);
    return door->command ? g_steal_pointer(&door) : NULL;
}

static void let_lingerer_go(Door *door)
{
    if (door->lingerer >= 0)
        close(door->lingerer);
    door->lingerer = -1;
}

void door_free(Door *door)
{
    let_lingerer_go(door);
    g_ptr_array_unref(door->watches);
    g_hash_table_unref(door->ranks);
    g_strfreev(door->command);
    close(door->epoll);
    g_free(door);
}

char **door_command(const Door *door)
{
    return door->command;
}

int door_fd(const Door *door)
{
    return door->epoll;
}

static int listen_for_farewell(const WireTicket *ticket, pid_t pid)
{
    struct sockaddr_un address = farewell_address(ticket->cookie, pid);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (bind(listener, &address, sizeof address) == 0 && listen(listener, 1) == 0)
        return listener;
    close(listener);
    return -1;
}

static bool adopt(Door *door, Recording *recording, pid_t pid, GError **error)
{
    int death = (int)syscall(SYS_pidfd_open, pid, 0);
    if (death < 0) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot watch for its end: %s.",
                    g_strerror(errno));
        return false;
    }
    if (perf_event_is_near_limit(death)) {
        close(death);
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "the node's daemon may open no more files. Raise the hard `ulimit -n`.");
        return false;
    }
    watch(door, death, DEATH, pid);
    if (!recording_adopt(recording, pid, error))
        return false;
    g_hash_table_add(door->ranks, GINT_TO_POINTER(pid));
    const WireTicket *ticket = recording_ticket(recording);
    if (ticket)
        watch(door, listen_for_farewell(ticket, pid), FAREWELLS, pid);
    let_lingerer_go(door);
    return true;
}

/* A line that is closed with its request unread would be reset. */
static void answer(int line, const char *problem, const WireTicket *ticket)
{
    JobAnswer answer = {.daemon = getpid(), .has_ticket = ticket != NULL};
    g_strlcpy(answer.problem, problem, sizeof answer.problem);
    g_strdelimit(answer.problem, "\n\033", ' ');
    if (ticket)
        answer.ticket = *ticket;
    if (recv(line, &(char){0}, 1, 0) > 0)
        send(line, &answer, sizeof answer, MSG_NOSIGNAL);
}

static void take_request(Door *door, const Watch *request, Recording *recording)
{
    /* A rank that has given up waiting is running already, or is about to ask again. */
    if (poll(&(struct pollfd){request->fd, POLLRDHUP}, 1, 0) > 0)
        return;
    g_autoptr(GError) error = NULL;
    if (adopt(door, recording, request->pid, &error)) {
        answer(request->fd, "", recording_ticket(recording));
        return;
    }
    profile_warn(recording_profile(recording), "rank-refused",
                 "On %s, %d of the ranks ran unrecorded: %s", g_get_host_name(), ++door->refused,
                 error->message);
    answer(request->fd, error->message, NULL);
}

static void take_farewell(Door *door, Watch *farewell)
{
    int32_t status = 0;
    if (recv(farewell->fd, &status, sizeof status, 0) != sizeof status ||
        !g_hash_table_remove(door->ranks, GINT_TO_POINTER(farewell->pid)))
        return;
    door->failure = door->failure ?: status;
    if (g_hash_table_size(door->ranks) == 0)
        door->lingerer = fcntl(farewell->fd, F_DUPFD_CLOEXEC, 0);
}

/* Returns whether the watch has done its work. */
static bool serve(Door *door, Watch *watch, Recording *recording)
{
    switch (watch->purpose) {
    case ARRIVALS:
    case FAREWELLS:
        let_in(door, watch->fd, watch->purpose == ARRIVALS ? REQUEST : FAREWELL);
        return false;
    case REQUEST:
        take_request(door, watch, recording);
        break;
    case FAREWELL:
        take_farewell(door, watch);
        break;
    case DEATH:
        door->lacks_status |= g_hash_table_remove(door->ranks, GINT_TO_POINTER(watch->pid));
        break;
    }
    return true;
}

guint door_serve(Door *door, Recording *recording)
{
    /* One at a time: on a large node an adoption takes so long that the rings must be drained. */
    struct epoll_event event;
    if (epoll_wait(door->epoll, &event, 1, 0) == 1 && serve(door, event.data.ptr, recording))
        forget(door, event.data.ptr);
    guint waiting = poll(&(struct pollfd){door->listener, POLLIN}, 1, 0) > 0;
    for (guint i = 0; i < door->watches->len; i++)
        waiting += ((Watch *)door->watches->pdata[i])->purpose == REQUEST;
    return g_hash_table_size(door->ranks) + waiting;
}

void door_refuse(Door *door, const char *problem)
{
    while (let_in(door, door->listener, REQUEST))
        continue;
    for (guint i = 0; i < door->watches->len; i++) {
        const Watch *watch = door->watches->pdata[i];
        if (watch->purpose == REQUEST)
            answer(watch->fd, problem, NULL);
    }
}

void door_close(Door *door)
{
    g_ptr_array_set_size(door->watches, 0);
}

int door_exit_status(const Door *door)
{
    bool is_known = !door->lacks_status && g_hash_table_size(door->ranks) == 0;
    return door->failure != 0 || is_known ? door->failure : STORE_UNKNOWN;
}
