#include "record/attach.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "record/error.h"
#include "record/procfs.h"

enum {
    SPARE_DESCRIPTORS = 12,
};

pid_t attach_process_of(pid_t id)
{
    g_autofree char *process = procfs_status_field(id, "Tgid");
    return process ? (pid_t)strtol(process, NULL, 10) : id;
}

void attach_raise_descriptor_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

bool attach_check_spare_descriptors(GError **error)
{
    int spare[SPARE_DESCRIPTORS];
    int count = 0;
    while (count < SPARE_DESCRIPTORS && (spare[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    for (int i = 0; i < count; i++)
        close(spare[i]);
    if (count < SPARE_DESCRIPTORS)
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot record with only %d descriptors.\nRaise `ulimit -Hn`.",
                    getdtablesize());
    return count == SPARE_DESCRIPTORS;
}

void attach_explain_refusal(pid_t pid, int cause, GError **error)
{
    g_autofree char *name = procfs_thread_name(pid, pid);
    if (!name) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                    "cannot attach to %d: there is no such process.", pid);
        return;
    }
    g_autofree char *owner = procfs_status_field(pid, "Uid");
    uid_t uid = owner ? (uid_t)strtoul(owner, NULL, 10) : getuid();
    g_autofree char *reason = NULL;
    if (cause != EACCES && cause != EPERM) {
        reason = g_strdup_printf("%s.", g_strerror(cause));
    } else if (uid != getuid()) {
        const struct passwd *user = getpwuid(uid);
        reason = g_strdup_printf("it belongs to user %s.\nRun as that user, or with sudo.",
                                 user ? user->pw_name : owner);
    } else {
        reason = g_strdup("it has privileges, or has shut out debuggers.\nRun with sudo.");
    }
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot attach to %d (%s): %s", pid,
                g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS " +-._:/", '?'), reason);
}
