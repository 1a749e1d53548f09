/* These hooks may run after vfork: they allocate only on the stack, and change no variable. */
#include "agent/exec.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/envoy/envoy.h"
#include "agent/family.h"
#include "agent/next.h"
#include "agent/signals.h"
#include "agent/threads.h"
#include "wire/go_note.h"
#include "wire/launcher.h"

USES_NEXT(execve)
USES_NEXT(execveat)
USES_NEXT(execvpe)
USES_NEXT(fexecve)
USES_NEXT(posix_spawn)
USES_NEXT(posix_spawnp)

typedef enum {
    BY_EXECVE,
    BY_EXECVPE,
    BY_EXECVEAT,
    BY_FEXECVE,
    BY_SPAWN,
    BY_SPAWNP,
} Way;

typedef struct {
    Way way;
    int folder;
    const char *path;
    char *const *arguments;
    int flags;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
} Request;

bool exec_should_follow(int folder, const char *path, char *const *environment, WireClass *class)
{
    /* A ticket is that of a Dwell inside the program. The other is ldd's, which would list us. */
    if (!(agent_is_recording() || envoy_is_wanted()) || !path ||
        wire_environment_find(environment, WIRE_TICKET_PREFIX) ||
        wire_environment_find(environment, "LD_TRACE_LOADED_OBJECTS="))
        return false;
    int saved_errno = errno;
    PreloadObstacle obstacle = preload_obstacle(&agent.ticket, folder, path, class);
    if (obstacle == PRELOAD_POSSIBLE && (agent.analyses & WIRE_LEAVES_GO) &&
        go_note_is_in(folder, path))
        obstacle = PRELOAD_GO;
    errno = saved_errno;
    if (obstacle == PRELOAD_POSSIBLE)
        return true;
    agent_note_obstacle(obstacle, path);
    return false;
}

/* Apart, so that its buffer is off the stack again during the call itself. */
__attribute__((noinline)) static bool
should_follow_on_path(const char *name, char *const *environment, WireClass *class)
{
    char buffer[PATH_MAX];
    int saved_errno = errno;
    const char *path = preload_search_path(name, buffer);
    errno = saved_errno;
    return exec_should_follow(AT_FDCWD, path, environment, class);
}

static bool is_launcher(const Request *request, char *const *environment, WireClass *class)
{
    int saved_errno = errno;
    bool needs_envoy =
        request->path && !wire_environment_find(environment, WIRE_TICKET_PREFIX) &&
        envoy_is_wanted() &&
        launcher_needs_envoy(&agent.ticket, request->path, request->arguments, class);
    errno = saved_errno;
    return needs_envoy;
}

static int call_next(const Request *request, char *const *environment)
{
    switch (request->way) {
    case BY_EXECVE:
        return NEXT(execve)(request->path, request->arguments, environment);
    case BY_EXECVPE:
        return NEXT(execvpe)(request->path, request->arguments, environment);
    case BY_EXECVEAT:
        return NEXT(execveat)(request->folder, request->path, request->arguments, environment,
                              request->flags);
    case BY_FEXECVE:
        return NEXT(fexecve)(request->folder, request->arguments, environment);
    default:
        return (request->way == BY_SPAWN ? NEXT(posix_spawn) : NEXT(posix_spawnp))(
            request->child, request->path, request->actions, request->attributes,
            request->arguments, environment);
    }
}

static int start_program(Request request, char *const *environment)
{
    WireClass class = WIRE_64_BIT;
    bool follow = request.way == BY_EXECVPE || request.way == BY_SPAWNP
                      ? should_follow_on_path(request.path, environment, &class)
                      : exec_should_follow(request.folder, request.path, environment, &class);
    follow = follow || is_launcher(&request, environment, &class);
    char *room[follow ? wire_environment_room(environment, &agent.ticket) : 1];
    if (follow)
        environment = wire_environment_add(environment, &agent.ticket, class, room);
    bool replaces = request.way != BY_SPAWN && request.way != BY_SPAWNP && agent_owns_process();
    if (replaces)
        families_tell(FAMILY_EXECS);
    signals_hand_over();
    int outcome = call_next(&request, environment);
    signals_take_back();
    if (replaces)
        families_tell(FAMILY_EXEC_FAILED);
    return outcome;
}

static int exec_by(Way way, int folder, const char *path, char *const *arguments,
                   char *const *environment)
{
    return start_program(
        (Request){.way = way, .folder = folder, .path = path, .arguments = arguments}, environment);
}

AGENT_HOOK int execve(const char *path, char *const arguments[], char *const environment[])
{
    return exec_by(BY_EXECVE, AT_FDCWD, path, arguments, environment);
}

AGENT_HOOK int execv(const char *path, char *const arguments[])
{
    return exec_by(BY_EXECVE, AT_FDCWD, path, arguments, environ);
}

AGENT_HOOK int execvpe(const char *name, char *const arguments[], char *const environment[])
{
    return exec_by(BY_EXECVPE, AT_FDCWD, name, arguments, environment);
}

AGENT_HOOK int execvp(const char *name, char *const arguments[])
{
    return exec_by(BY_EXECVPE, AT_FDCWD, name, arguments, environ);
}

AGENT_HOOK int fexecve(int fd, char *const arguments[], char *const environment[])
{
    return exec_by(BY_FEXECVE, fd, "", arguments, environment);
}

AGENT_HOOK int execveat(int folder, const char *path, char *const arguments[],
                        char *const environment[], int flags)
{
    return start_program((Request){BY_EXECVEAT, folder, path, arguments, flags, NULL, NULL, NULL},
                         environment);
}

static int exec_list(Way way, const char *path, const char *first, va_list rest,
                     bool environment_follows)
{
    size_t count = 0;
    va_list counting;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);

    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    char *const *environment = environment_follows ? va_arg(rest, char *const *) : environ;
    return exec_by(way, AT_FDCWD, path, arguments, environment);
}

#define DEFINE_LIST_HOOK(name, way, environment_follows)                                           \
    AGENT_HOOK int name(const char *path, const char *first, ...)                                  \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int outcome = exec_list(way, path, first, rest, environment_follows);                      \
        va_end(rest);                                                                              \
        return outcome;                                                                            \
    }

DEFINE_LIST_HOOK(execl, BY_EXECVE, false)
DEFINE_LIST_HOOK(execle, BY_EXECVE, true)
DEFINE_LIST_HOOK(execlp, BY_EXECVPE, false)

AGENT_HOOK int posix_spawn(pid_t *child, const char *path,
                           const posix_spawn_file_actions_t *actions,
                           const posix_spawnattr_t *attributes, char *const arguments[],
                           char *const environment[])
{
    return start_program(
        (Request){BY_SPAWN, AT_FDCWD, path, arguments, 0, child, actions, attributes}, environment);
}

AGENT_HOOK int posix_spawnp(pid_t *child, const char *name,
                            const posix_spawn_file_actions_t *actions,
                            const posix_spawnattr_t *attributes, char *const arguments[],
                            char *const environment[])
{
    return start_program(
        (Request){BY_SPAWNP, AT_FDCWD, name, arguments, 0, child, actions, attributes},
        environment);
}
