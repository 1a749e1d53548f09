/* Leads ittnotify to the collector by answering its getenv, so that the environment stays as it is
 * and each module gets its own answer. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/next.h"
#include "agent/timing/probe.h"
#include "wire/itt.h"

USES_NEXT(getenv)

static char collector_path[PATH_MAX + sizeof ITT_COLLECTOR_FILE];

/* Threads that come at once write the same bytes. */
static void name_collector(void)
{
    const char *libraries = agent.ticket.agent_path;
    size_t folder_size = 0;
    for (size_t i = 0; libraries[i] != '\0' && libraries[i] != ':'; i++)
        if (libraries[i] == '/')
            folder_size = i + 1;
    memcpy(collector_path, libraries, folder_size);
    memcpy(collector_path + folder_size, ITT_COLLECTOR_FILE, sizeof ITT_COLLECTOR_FILE);
}

/* A sanitizer may ask for a variable before its strcmp is ready. */
static bool is_itt_variable(const char *name)
{
    for (size_t i = 0; i < sizeof ITT_VARIABLE; i++)
        if (name[i] != ITT_VARIABLE[i])
            return false;
    return true;
}

/* A collector that fails to load makes ittnotify free domains that the program still holds. */
static bool is_invited(void *asking_code)
{
    struct dl_find_object asker;
    name_collector();
    return agent_is_recording() && _dl_find_object(asking_code, &asker) == 0 &&
           !itt_is_runtime(asker.dlfo_link_map->l_name) &&
           arch_syscall(SYS_faccessat, AT_FDCWD, (long)collector_path, R_OK, 0) == 0;
}

AGENT_HOOK char *getenv(const char *name)
{
    if (!is_itt_variable(name))
        return NEXT(getenv)(name);
    void *asking_code = (void *)probe_true_return((uint64_t)__builtin_return_address(0));
    return NEXT(getenv)(name) ?: is_invited(asking_code) ? collector_path : NULL;
}
