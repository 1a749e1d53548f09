#include <errno.h>
#include <sys/file.h>

#include "agent/next.h"
#include "agent/wait.h"

USES_NEXT(flock)

/* Its holder is another process, as a rule, so this is a wait for the file and not for a lock. */
AGENT_HOOK int flock(int fd, int operation)
{
    if (operation & (LOCK_NB | LOCK_UN) || !wait_is_wanted())
        return NEXT(flock)(fd, operation);
    int saved_errno = errno;
    if (NEXT(flock)(fd, operation | LOCK_NB) == 0)
        return 0;
    errno = saved_errno;
    return WAIT_DURING(WAIT_FILE, NEXT(flock)(fd, operation));
}
