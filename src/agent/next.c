#include "agent/next.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/calls/tallies.h"

void *hook_find_next(const char *name, const char *version)
{
    int saved_errno = errno;
    tallies_are_muted = true;
    void *next = version ? dlvsym(RTLD_NEXT, name, version) : dlsym(RTLD_NEXT, name);
    tallies_are_muted = false;
    errno = saved_errno;
    return next;
}
