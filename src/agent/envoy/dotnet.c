/* Has CoreCLR write a perf map, by settings that neither the program nor its children get to see.
 *
 * The runtime copies the environment as it starts, between two of its calls of getenv, so ours are
 * in the real one only for that moment. In the copy they are struck out once the map is open. */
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

enum {
    MOST_SETTINGS = 3,
};

static char folder_setting[sizeof FOLDER_SETTING + WIRE_FOLDER_SIZE] = FOLDER_SETTING;
static char *const folder = folder_setting + sizeof FOLDER_SETTING - 1;
static char **users_environment, **own_environment;
static char *settings[MOST_SETTINGS], *_Atomic copies[MOST_SETTINGS];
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

static char *copy_entry(const char *entry)
{
    char *copy = strdup(entry);
    for (int i = 0; i < MOST_SETTINGS; i++)
        if (entry == settings[i])
            copies[i] = copy;
    return copy;
}

/* An entry without a name is passed over. The value stays, since the runtime still points to it. */
static void strike_out_copies(void)
{
    for (int i = 0; i < MOST_SETTINGS; i++) {
        char *copy = atomic_exchange(&copies[i], NULL);
        if (copy)
            memcpy(copy, "=", sizeof "=");
    }
}

static int open_out_of_the_way(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    int fd = open64(path, flags, mode);
    if (strncmp(path, folder, strlen(folder)) != 0)
        return fd;
    strike_out_copies();
    return fd < 0 ? fd : envoy_move_up(fd);
}

static bool lend_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    /* Never freed, since another thread may be looking through it. */
    own_environment = calloc(count + MOST_SETTINGS + 1, sizeof *own_environment);
    if (!own_environment)
        return false;
    settings[0] = "DOTNET_PerfMapEnabled=3";
    settings[1] = folder_setting;
    /* Stubs one by one. Early releases of .NET 10 can deadlock as they log a whole block. */
    if (!envoy_users_value("DOTNET_PerfMapStubGranularity") &&
        !envoy_users_value("COMPlus_PerfMapStubGranularity"))
        settings[2] = "DOTNET_PerfMapStubGranularity=2";
    for (size_t i = 0; i < count; i++)
        own_environment[i] = environ[i];
    for (int i = 0; i < MOST_SETTINGS; i++)
        own_environment[count + i] = settings[i];
    users_environment = environ;
    environ = own_environment;
    starter = pthread_self();
    return true;
}

static void switch_on(const void *runtime, const char *place)
{
    const char *users =
        envoy_users_value("DOTNET_PerfMapEnabled") ?: envoy_users_value("COMPlus_PerfMapEnabled");
    if (users) {
        if (strtol(users, NULL, 16) == 0)
            envoy_report(&(EnvoyReport){
                RUNTIME_DOTNET, .obstacle = ".NET methods that are compiled at run time are not "
                                            "named, since PerfMapEnabled is 0. Unset it."});
        return;
    }
    /* The runtime would take ours for the user's, or the other way round. */
    if (envoy_users_value("DOTNET_PerfMapJitDumpPath")) {
        envoy_report(&(EnvoyReport){
            RUNTIME_DOTNET, .obstacle = ".NET methods that are compiled at run time are not named, "
                                        "since DOTNET_PerfMapJitDumpPath is set. Unset it, or set "
                                        "DOTNET_PerfMapEnabled=3 as well."});
        return;
    }
    snprintf(folder, WIRE_FOLDER_SIZE, "%s", place);
    envoy_make_room_above();
    envoy_divert(runtime, "strdup", copy_entry);
    envoy_divert(runtime, "open64", open_out_of_the_way);
    /* Before version 7 the map is in /tmp, whatever the setting. */
    if (lend_environment())
        envoy_report(
            &(EnvoyReport){RUNTIME_DOTNET, .switched_on = "perf map", .owns_perf_map = true});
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
