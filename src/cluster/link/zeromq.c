#include "cluster/link/zeromq.h"

#include <dlfcn.h>

#include "record/error.h"

#define LIBRARY_NAME "libzmq.so.5"

ZeroMq zmq;

/* Returns what is wrong, or NULL. */
static void *load_library(G_GNUC_UNUSED void *unused)
{
    void *handle = dlopen(LIBRARY_NAME, RTLD_LAZY);
    if (!handle)
        return g_strdup(dlerror());
#define FIND(name) zmq.name = dlsym(handle, "zmq_" #name);
    ZEROMQ_FUNCTIONS(FIND)
    return NULL;
}

bool zeromq_load(GError **error)
{
    static GOnce once = G_ONCE_INIT;
    const char *obstacle = g_once(&once, load_library, NULL);
    if (obstacle)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot load ZeroMQ: %s.\nInstall it (Debian: libzmq5).", obstacle);
    return !obstacle;
}
