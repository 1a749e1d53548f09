/* Has CoreCLR write a perf map. It takes its settings from a copy of the environment, made as it
 * starts, while programs and their children see the real one. So ours are there only for that
 * moment, which begins and ends with a getenv of the runtime's. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/envoy/descriptor.h"
#include "agent/envoy/divert.h"
#include "agent/envoy/envoy.h"
#include "wire/environment.h"

#define FOLDER_SETTING "DOTNET_PerfMapJitDumpPath="

static char folder_setting[sizeof FOLDER_SETTING + WIRE_FOLDER_SIZE] = FOLDER_SETTING;
static char *const folder = folder_setting + sizeof FOLDER_SETTING - 1;
static char **users_environment, **own_environment;
static _Atomic pthread_t starter; /* the thread that is to put the user's back, or 0 */

static bool asks_for_stack_size(const char *name)
{
    return strcmp(name, "DOTNET_Thread_DefaultStackSize") == 0 ||
           strcmp(name, "COMPlus_Thread_DefaultStackSize") == 0 ||
           strcmp(name, "DOTNET_DefaultStackSize") == 0 ||
           strcmp(name, "COMPlus_DefaultStackSize") == 0;
}

/* An application in a single file has the runtime within it. */
static bool is_coreclr(const void *code)
{
    bool is_built_in = dlsym(RTLD_DEFAULT, "DotNetRuntimeInfo") != NULL;
    dlerror();
    return is_built_in || envoy_is_in(code, "libcoreclr");
}

static int open_out_of_the_way(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    bool has_mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    int fd = open64(path, flags, mode);
    return fd >= 0 && strncmp(path, folder, strlen(folder)) == 0 ? envoy_move_up(fd) : fd;
}

static bool lend_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    /* Never freed, since another thread may be looking through it. */
    char **next = own_environment = calloc(count + 4, sizeof *next);
    if (!next)
        return false;
    *next++ = "DOTNET_PerfMapEnabled=3";
    *next++ = folder_setting;
    /* Stubs one by one. Early releases of .NET 10 can deadlock as they log a whole block. */
    if (!envoy_users_value("DOTNET_PerfMapStubGranularity") &&
        !envoy_users_value("COMPlus_PerfMapStubGranularity"))
        *next++ = "DOTNET_PerfMapStubGranularity=2";
    for (size_t i = 0; i < count; i++)
        next[i] = environ[i];
    users_environment = environ;
    environ = own_environment;
    starter = pthread_self();
    return true;
}

static void switch_on(const void *runtime, const char *place)
{
    const char *users =
        envoy_users_value("DOTNET_PerfMapEnabled") ?: envoy_users_value("COMPlus_PerfMapEnabled");
    if (users && *users) {
        if (strtol(users, NULL, 16) == 0)
            envoy_report(&(EnvoyReport){
                RUNTIME_DOTNET, .obstacle = ".NET methods that are compiled at run time are not "
                                            "named, since PerfMapEnabled is 0. Unset it."});
        return;
    }
    snprintf(folder, WIRE_FOLDER_SIZE, "%s", place);
    envoy_make_room_above();
    envoy_divert(runtime, "open64", open_out_of_the_way);
    /* Before version 7 the map is in /tmp, whatever the setting. */
    if (lend_environment())
        envoy_report(&(EnvoyReport){RUNTIME_DOTNET, .switched_on = "perf map", .owns_perf_map = true});
}

static const char *answer(const char *name, const void *asker)
{
    static atomic_flag was_asked = ATOMIC_FLAG_INIT;
    if (starter == pthread_self() && !asks_for_stack_size(name)) {
        starter = 0;
        environ = environ == own_environment ? users_environment : environ;
    }
    if (!asks_for_stack_size(name) || !is_coreclr(asker) || atomic_flag_test_and_set(&was_asked))
        return NULL;
    const char *place = envoy_folder();
    if (place)
        switch_on(asker, place);
    return NULL;
}

ENVOY_RUNTIME(dotnet) = {.answer = answer};
