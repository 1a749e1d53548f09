#include "debug/wrapper.h"

#include <fcntl.h>
#include <unistd.h>

#include "record/child.h"
#include "record/error.h"
#include "wire/preload.h"

bool wrapper_leave_ticket(const char *path, const WireTicket *ticket, GError **error)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool is_left = fd >= 0 && write(fd, ticket, sizeof *ticket) == sizeof *ticket;
    if (!is_left)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot write to %s: %s.", path,
                    g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return is_left;
}

static bool take_ticket(const char *path, WireTicket *ticket)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool is_there = read(fd, ticket, sizeof *ticket) == sizeof *ticket;
    close(fd);
    return is_there;
}

void wrapper_exec(const char *ticket_path, char **command, GError **error)
{
    WireTicket ticket;
    WireClass class = WIRE_64_BIT;
    g_autofree char **environment = NULL;
    if (take_ticket(ticket_path, &ticket) &&
        preload_obstacle(&ticket, AT_FDCWD, command[0], &class) == PRELOAD_POSSIBLE) {
        environment = g_new(char *, wire_environment_room(environ, &ticket));
        wire_environment_add(environ, &ticket, class, environment);
    }
    execve(command[0], command, environment ?: environ);
    child_explain_failure(command[0], errno, error);
}
