#include "record/account/cpu_quota.h"

#include <glib.h>

#include "record/procfs.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Version 2 has "QUOTA PERIOD" in one file, and version 1 a file for each. */
static int64_t own_limit(const char *folder)
{
    g_autofree char *both = procfs_read(NULL, "%s/cpu.max", folder);
    g_autofree char *quota = both ? NULL : procfs_read(NULL, "%s/cpu.cfs_quota_us", folder);
    g_autofree char *period = quota ? procfs_read(NULL, "%s/cpu.cfs_period_us", folder) : NULL;
    char *rest = NULL;
    int64_t quota_us = g_ascii_strtoll(both ?: quota ?: "", &rest, 10);
    int64_t period_us = g_ascii_strtoll(period ?: rest, NULL, 10);
    return quota_us > 0 && period_us > 0 ? MAX(quota_us * 1000 / period_us, 1) : INT64_MAX;
}

/* In a container the upper part of the path is not mounted, and the root holds the limit. */
static int64_t tightest_limit(const char *root, const char *group)
{
    int64_t limit = own_limit(root);
    g_autofree char *path = g_strdup(group);
    for (char *slash = NULL; (slash = strrchr(path, '/')); *slash = '\0') {
        g_autofree char *folder = g_strconcat(root, path, NULL);
        int64_t here = own_limit(folder);
        limit = MIN(limit, here);
    }
    return limit;
}

int64_t cpu_quota_millicpus(pid_t pid)
{
    g_autofree char *text = procfs_read(NULL, "/proc/%d/cgroup", pid);
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 0);
    int64_t limit = INT64_MAX;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) != 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", 0);
        bool is_version_1 = g_strv_contains((const char *const *)controllers, "cpu");
        if (!is_version_1 && fields[1][0] != '\0')
            continue;
        int64_t here = tightest_limit(is_version_1 ? CGROUP_ROOT "/cpu" : CGROUP_ROOT, fields[2]);
        limit = MIN(limit, here);
    }
    return limit == INT64_MAX ? 0 : limit;
}
