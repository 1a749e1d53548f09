/* Leads ittnotify to the collector by answering its getenv, so that the environment stays as it is
 * and each module gets its own answer. */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/envoy/envoy.h"
#include "agent/next.h"
#include "agent/timing/probe.h"
#include "wire/itt.h"

USES_NEXT(getenv)

static char collector_path[PATH_MAX + sizeof ITT_COLLECTOR_FILE];

/* A collector that fails to load makes ittnotify free domains that the program still holds. */
static bool is_invited(void *asking_code)
{
    struct dl_find_object asker;
    /* Threads that come at once write the same bytes. */
    return agent_is_recording() && _dl_find_object(asking_code, &asker) == 0 &&
           !itt_is_runtime(asker.dlfo_link_map->l_name) &&
           envoy_find_file(ITT_COLLECTOR_FILE, collector_path, sizeof collector_path);
}

AGENT_HOOK char *getenv(const char *name)
{
    void *asking_code = (void *)probe_true_return((uint64_t)__builtin_return_address(0));
    if (strcmp(name, ITT_VARIABLE) != 0)
        return envoy_answer(name, asking_code) ?: NEXT(getenv)(name);
    return NEXT(getenv)(name) ?: is_invited(asking_code) ? collector_path : NULL;
}
