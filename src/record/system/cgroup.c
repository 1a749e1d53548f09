#include "record/system/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "record/error.h"

static char *find_hierarchy(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    if (!mounts)
        return NULL;
    const struct mntent *mount = NULL;
    while ((mount = getmntent(mounts)) && !g_str_equal(mount->mnt_type, "cgroup2"))
        continue;
    char *folder = mount ? g_strdup(mount->mnt_dir) : NULL;
    endmntent(mounts);
    return folder;
}

static bool is_group(const char *folder)
{
    struct statfs system;
    return g_file_test(folder, G_FILE_TEST_IS_DIR) && statfs(folder, &system) == 0 &&
           (system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC);
}

int cgroup_open(const char *path, char **folder, GError **error)
{
    g_autofree char *hierarchy = find_hierarchy();
    bool is_folder = g_path_is_absolute(path) && is_group(path);
    if (!is_folder && !hierarchy) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot record cgroup %s: no cgroup2 file system is mounted.\n"
                    "Give the group's folder in the perf_event hierarchy.",
                    path);
        return -1;
    }
    g_autofree char *found = is_folder
                                 ? g_canonicalize_filename(path, NULL)
                                 : g_canonicalize_filename(path + strspn(path, "/"), hierarchy);
    if (*path == '\0' || !is_group(found)) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot record cgroup %s: there is no such group in %s.\n"
                    "/proc/PID/cgroup names the group of a process.",
                    path, hierarchy);
        return -1;
    }
    int fd = open(found, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot record cgroup %s: %s.", path,
                    g_strerror(errno));
    else
        *folder = g_steal_pointer(&found);
    return fd;
}

bool cgroup_explain_refusal(const char *folder, int cause, GError **error)
{
    if (cause != ENOENT && cause != EBADF)
        return false;
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "cannot record cgroup %s: it lacks the perf_event controller.\n"
                "With cgroup v1, give a folder under /sys/fs/cgroup/perf_event.\n"
                "With cgroup2, that controller comes once any other is on:\n"
                "echo +pids | sudo tee /sys/fs/cgroup/cgroup.subtree_control",
                folder);
    return true;
}
