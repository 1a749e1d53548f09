/* system and popen start their shell inside the C library, past the exec hooks and with `environ`
 * as it is. Changing `environ` would show in other threads, so the shell is told instead to start
 * itself again, with the agent:
 *
 *     LD_PRELOAD='...' DWELL_AGENT='...' exec /bin/sh -c 'COMMAND' sh
 */
#include <fcntl.h>
#include <paths.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/exec.h"
#include "agent/next.h"
#include "agent/wait.h"

USES_NEXT(popen)
USES_NEXT(system)

enum {
    ARGUMENT_LIMIT = 32 * ARCH_SMALLEST_PAGE, /* the kernel's for one argument, at least */
};

static void put_quoted(FILE *out, const char *text)
{
    fputc('\'', out);
    for (; *text != '\0'; text++) {
        if (*text == '\'')
            fputs("'\\'", out);
        fputc(*text, out);
    }
    fputs("' ", out);
}

static void put_agent_variables(FILE *out, WireClass class)
{
    char *own[] = {wire_environment_find(environ, WIRE_PRELOAD_PREFIX), NULL};
    char *room[wire_environment_room(own, &agent.ticket)];
    for (char **entry = wire_environment_add(own, &agent.ticket, class, room); *entry; entry++) {
        size_t name_length = strcspn(*entry, "=") + 1;
        fwrite(*entry, 1, name_length, out);
        put_quoted(out, *entry + name_length);
    }
}

/* To be freed. NULL if the command must run as it is. */
static char *with_agent(const char *command)
{
    WireClass class = WIRE_64_BIT;
    if (!command || !exec_should_follow(AT_FDCWD, _PATH_BSHELL, environ, &class))
        return NULL;
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    put_agent_variables(out, class);
    fputs("exec " _PATH_BSHELL " -c ", out);
    put_quoted(out, command);
    fputs("sh", out);
    if (fclose(out) == 0 && length < ARGUMENT_LIMIT)
        return text;
    free(text);
    return NULL;
}

AGENT_HOOK int system(const char *command)
{
    char *wrapped = with_agent(command);
    int status = WAIT_DURING(WAIT_CHILD, NEXT(system)(wrapped ? wrapped : command));
    free(wrapped);
    return status;
}

AGENT_HOOK FILE *popen(const char *command, const char *mode)
{
    char *wrapped = with_agent(command);
    FILE *stream = NEXT(popen)(wrapped ? wrapped : command, mode);
    free(wrapped);
    return stream;
}
