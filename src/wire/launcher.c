#include "wire/launcher.h"

#include <fcntl.h>
#include <string.h>

static bool starts_runtime(const char *word)
{
    static const char *const names[] = {"node", "nodejs", "npm",  "npx",
                                        "java", "dotnet", "mono", "python"};
    const char *name = basename(word);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        size_t length = strlen(names[i]);
        if (strncmp(name, names[i], length) == 0 &&
            name[length + strspn(name + length, "0123456789.")] == '\0')
            return true;
    }
    return false;
}

/* After any other word, such as a user or a root, the loader might not find the envoy, and say so.
 */
static const char *command_in(char *const *arguments)
{
    if (!arguments || !*arguments)
        return NULL;
    for (arguments++; *arguments; arguments++)
        if (**arguments != '-' && strcmp(*arguments, "run") != 0 && strcmp(*arguments, "exec") != 0)
            break;
    return *arguments;
}

/* Apart, so that other programs start without its buffer on the stack. */
__attribute__((noinline)) static PreloadObstacle
obstacle_on_path(const WireTicket *ticket, const char *name, WireClass *class)
{
    char buffer[PATH_MAX];
    return preload_obstacle(ticket, AT_FDCWD, preload_search_path(name, buffer), class);
}

bool launcher_needs_envoy(const WireTicket *ticket, const char *path, char *const *arguments,
                          WireClass *class)
{
    const char *command = ticket->segment == WIRE_NO_SEGMENT ? command_in(arguments) : NULL;
    return command && starts_runtime(command) &&
           obstacle_on_path(ticket, path, class) == PRELOAD_STATIC &&
           obstacle_on_path(ticket, command, class) == PRELOAD_POSSIBLE;
}
