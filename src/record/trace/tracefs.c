#include "record/trace/tracefs.h"

#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <errno.h>
#include <fcntl.h>

#include "record/procfs.h"

static int mount_detached(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    int root = -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        root = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    int cause = errno;
    close(context);
    errno = cause;
    return root;
}

int tracefs_open(void)
{
    if (access("/sys/kernel/tracing/events", F_OK) == 0)
        return open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return mount_detached();
}

static int64_t number_after(int tracefs, const char *event, const char *pattern)
{
    g_autofree char *format =
        procfs_read(NULL, "/proc/self/fd/%d/events/%s/format", tracefs, event);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (!format || !g_regex_match(regex, format, 0, &match) ||
        !g_match_info_fetch_pos(match, 0, NULL, &end))
        return -1;
    return g_ascii_strtoll(format + end, NULL, 10);
}

int64_t tracefs_event_id(int tracefs, const char *event)
{
    return number_after(tracefs, event, "^ID: ");
}

int64_t tracefs_field_offset(int tracefs, const char *event, const char *field)
{
    g_autofree char *pattern = g_strdup_printf(" %s(\\[\\d+\\])?;\\s+offset:", field);
    return number_after(tracefs, event, pattern);
}
