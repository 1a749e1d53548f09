/* Has Mono write a perf map, by answering once when it asks for its options. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/envoy/descriptor.h"
#include "agent/envoy/divert.h"
#include "agent/envoy/envoy.h"
#include "wire/environment.h"

#define OPTIONS "MONO_ENV_OPTIONS"
#define MAP_OPTION "--jitmap"

enum {
    MAP_NAME_SIZE = 32,
};

static char usual_path[MAP_NAME_SIZE], own_path[WIRE_FOLDER_SIZE + MAP_NAME_SIZE];

/* Mono would hold lines back, which a kill loses, and let its children inherit the file. */
static FILE *open_map(const char *path, const char *mode)
{
    if (strcmp(path, usual_path) != 0 || *mode != 'w')
        return fopen(path, mode);
    int fd = open(own_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    FILE *map = fd < 0 ? NULL : fdopen(envoy_move_up(fd), mode);
    if (map)
        setlinebuf(map);
    return map;
}

static bool user_wants_map(const char *options)
{
    for (char **word = envoy_arguments(); *word; word++)
        if (strcmp(*word, MAP_OPTION) == 0)
            return true;
    return strstr(options, MAP_OPTION);
}

static const char *answer(const char *name, const void *asker)
{
    static bool was_asked;
    if (strcmp(name, OPTIONS) != 0 || was_asked ||
        !(envoy_is_in(asker, "mono") || envoy_is_in(asker, "libmono")))
        return NULL;
    was_asked = true;
    const char *users = envoy_users_value(OPTIONS) ?: "", *folder = envoy_folder();
    if (!folder || user_wants_map(users))
        return NULL;
    snprintf(usual_path, sizeof usual_path, "/tmp/perf-%d.map", getpid());
    snprintf(own_path, sizeof own_path, "%s/perf-%d.map", folder, getpid());
    envoy_make_room_above();
    bool is_diverted = envoy_divert(asker, "fopen", open_map);
    static char *options;
    if (asprintf(&options, MAP_OPTION " %s", users) < 0)
        return NULL;
    envoy_report(
        &(EnvoyReport){RUNTIME_MONO, .switched_on = "perf map", .owns_perf_map = !is_diverted});
    return options;
}

ENVOY_RUNTIME(mono) = {.answer = answer};
