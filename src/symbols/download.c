/* libdebuginfod brings curl and some thirty other libraries, which would slow every start of
 * Dwell, so it is loaded on first use. */
#include "symbols/download.h"

#include "files/guarded.h"
#include "symbols/problem.h"
#include "symbols/symbols.h"

#include <stdatomic.h>

static atomic_bool is_cancelled;

void symbols_cancel_downloads(void)
{
    is_cancelled = true;
}

bool download_is_configured(void)
{
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

#ifdef HAVE_DEBUGINFOD

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#define LIBRARY_NAME "libdebuginfod.so.1"

static struct {
    typeof(debuginfod_begin) *begin;
    typeof(debuginfod_set_progressfn) *set_progressfn;
    typeof(debuginfod_find_debuginfo) *find_debuginfo;
    typeof(debuginfod_end) *end;
} library;

/* Why the servers were given up on: each further module would wait as long again. */
static atomic_int lasting_failure;

static void *load_library(void *unused)
{
    (void)unused;
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY);
    if (handle) {
        library.begin = dlsym(handle, "debuginfod_begin");
        library.set_progressfn = dlsym(handle, "debuginfod_set_progressfn");
        library.find_debuginfo = dlsym(handle, "debuginfod_find_debuginfo");
        library.end = dlsym(handle, "debuginfod_end");
    }
    return handle;
}

static int should_give_up(debuginfod_client *client, long done, long total)
{
    (void)client;
    (void)done;
    (void)total;
    return is_cancelled;
}

/* Returns zero or an errno value. */
static int fetch(const char *build_id, char **path)
{
    debuginfod_client *client = library.begin();
    if (!client)
        return ENOMEM;
    library.set_progressfn(client, should_give_up);
    int fd = library.find_debuginfo(client, (const unsigned char *)build_id, 0, path);
    library.end(client);
    if (fd < 0)
        return -fd;
    close(fd);
    return 0;
}

/* The library writes and removes files there. `sudo -E` keeps the user's own. */
static bool has_exposed_cache(void)
{
    const char *cache = g_getenv("DEBUGINFOD_CACHE_PATH");
    return cache
               ? guarded_is_exposed(cache)
               : guarded_is_exposed(g_get_home_dir()) || guarded_is_exposed(g_get_user_cache_dir());
}

static char *ask_servers(const char *build_id, GString *problem)
{
    if (has_exposed_cache()) {
        note_problem(problem, "root downloads no debug file into another user's folder: set "
                              "DEBUGINFOD_CACHE_PATH to one of root's");
        return NULL;
    }
    static GOnce loading = G_ONCE_INIT;
    if (!g_once(&loading, load_library, NULL)) {
        note_problem(problem, "DEBUGINFOD_URLS is set, but " LIBRARY_NAME " is not installed");
        return NULL;
    }
    char *path = NULL;
    int failure = lasting_failure ? lasting_failure : fetch(build_id, &path);
    if (failure == ETIME || failure == EHOSTUNREACH)
        lasting_failure = failure;
    if (failure && is_cancelled)
        note_problem(problem, "the download of its debug file was cancelled");
    else if (failure && failure != ENOENT)
        note_problem(problem, "its debug file could not be downloaded: %s", g_strerror(failure));
    return failure ? NULL : path;
}

#else

static char *ask_servers(const char *build_id, GString *problem)
{
    (void)build_id;
    note_problem(problem, "DEBUGINFOD_URLS is set, but Dwell was built without debuginfod");
    return NULL;
}

#endif

char *download_debug_file(const char *build_id, GString *problem)
{
    return download_is_configured() && !is_cancelled ? ask_servers(build_id, problem) : NULL;
}
