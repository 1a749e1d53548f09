#include "agent/next.h"

#include <dlfcn.h>
#include <errno.h>

#include "agent/calls/tallies.h"

/* A sanitizer may call a hook before its strcmp is ready. */
static bool is_same(const char *a, const char *b)
{
    for (; *a != '\0' && *a == *b; b++)
        a++;
    return *a == *b;
}

/* On i386, glibc 2.0 had other structures for these. Before 2.36, dlsym finds those versions. */
static const char *version_after_first(const char *name)
{
    static const char *const changed[][2] = {
        {"_IO_file_write", "GLIBC_2.1"},
        {"_IO_proc_close", "GLIBC_2.1"},
        {"fopen", "GLIBC_2.1"},
        {"pclose", "GLIBC_2.1"},
        {"popen", "GLIBC_2.1"},
        {"pthread_create", "GLIBC_2.1"},
        {"sem_init", "GLIBC_2.1"},
        {"sem_post", "GLIBC_2.1"},
        {"sem_wait", "GLIBC_2.1"},
        {"pthread_cond_broadcast", "GLIBC_2.3.2"},
        {"pthread_cond_destroy", "GLIBC_2.3.2"},
        {"pthread_cond_init", "GLIBC_2.3.2"},
        {"pthread_cond_signal", "GLIBC_2.3.2"},
        {"pthread_cond_timedwait", "GLIBC_2.3.2"},
        {"pthread_cond_wait", "GLIBC_2.3.2"},
    };
    for (size_t i = 0; i < sizeof changed / sizeof *changed; i++)
        if (is_same(name, changed[i][0]))
            return changed[i][1];
    return NULL;
}

static void *find_default(const char *name)
{
    void *next = dlsym(RTLD_NEXT, name);
    const char *newer = ARCH_WORD_SIZE == 4 ? version_after_first(name) : NULL;
    return newer && next == dlvsym(RTLD_NEXT, name, "GLIBC_2.0") ? dlvsym(RTLD_NEXT, name, newer)
                                                                 : next;
}

void *hook_find_next(const char *name, const char *version)
{
    int saved_errno = errno;
    tallies_are_muted = true;
    void *next = version ? dlvsym(RTLD_NEXT, name, version) : find_default(name);
    tallies_are_muted = false;
    errno = saved_errno;
    return next;
}
