#include "record/regions/unreached.h"

#include <sys/stat.h>
#include <unistd.h>

#include "symbols/sections.h"
#include "wire/region_mark.h"

static bool is_in_other_namespace(pid_t pid, const char *kind)
{
    g_autofree char *its_path = g_strdup_printf("/proc/%d/ns/%s", pid, kind);
    g_autofree char *our_path = g_strdup_printf("/proc/self/ns/%s", kind);
    struct stat its, ours;
    return stat(its_path, &its) == 0 && stat(our_path, &ours) == 0 && its.st_ino != ours.st_ino;
}

static bool is_other_users(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", pid);
    struct stat process;
    return stat(path, &process) == 0 && process.st_uid != geteuid();
}

/* NULL if there is none. */
static const char *obstacle_for(const Profile *profile, pid_t pid)
{
    if (profile->run.scope)
        return "--system and --cgroup see none. Start that program with dwell run";
    if (is_other_users(pid))
        return "the process is another user's. Run Dwell as that user";
    if (is_in_other_namespace(pid, "pid") || is_in_other_namespace(pid, "ipc"))
        return "the process is in another PID or IPC namespace. Run Dwell inside its container";
    return NULL;
}

static void sight(void *profile, const Module *module, pid_t pid)
{
    const ElfImage *image = module->is_agent ? NULL : module->file.image;
    const char *obstacle = image && elf_image_section(image, REGION_CONTROL_SECTION)
                               ? obstacle_for(profile, pid)
                               : NULL;
    if (obstacle)
        profile_warn(profile, "regions-apart",
                     "A process with libdwell, in %s, had any regions and pauses left out: %s.",
                     module->name, obstacle);
}

void regions_watch_for_unreached(Profile *profile)
{
    modules_watch(profile->modules, sight, profile);
}
