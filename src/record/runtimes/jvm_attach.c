/* The JVM opens a socket when it gets SIGQUIT and finds a trigger file. Without the file, or with
 * the mechanism off, it prints its threads on the program's output instead. */
#include "record/runtimes/jvm_attach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "record/error.h"
#include "record/procfs.h"
#include "unwind/cursor.h"

enum {
    FIRST_WITH_PERF_MAP = 17,
    PATIENCE_SECONDS = 5,
    POLL_MICROSECONDS = 2000,
    COUNTERS_LIMIT = 2 << 20,
    COUNTERS_HEAD_AT = 24,
};

typedef struct {
    uid_t user;
    gid_t group;
} Identity;

struct Jvm {
    pid_t pid;
    long own_pid; /* in its own namespace */
    int tmp_fd;
    Identity owner;
};

/* In a user namespace, root is nobody: it can make no file there, and the JVM will not talk to it.
 * This changes the calling thread alone, if it may, and returns who that was. */
static Identity act_as(Identity identity)
{
    Identity was = {geteuid(), getegid()};
    int cause = errno;
    syscall(SYS_setresgid, -1, identity.group, -1);
    syscall(SYS_setresuid, -1, identity.user, -1);
    errno = cause;
    return was;
}

static bool refuse(GError **error, const char *reason)
{
    g_set_error_literal(error, RECORD_ERROR, RECORD_ERROR_FAILED, reason);
    return false;
}

static const ProcMapping *find_mapping(const GArray *mappings, const char *pattern)
{
    for (guint i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if (g_pattern_match_simple(pattern, mapping->path))
            return mapping;
    }
    return NULL;
}

/* The file of counters that jps and jstat read. Returns its size, or 0. */
static size_t read_counters(const Jvm *jvm, const ProcMapping *mapping, uint8_t *to)
{
    int fd = openat(jvm->tmp_fd, g_strrstr(mapping->path, "hsperfdata_"),
                    O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return 0;
    struct stat status;
    bool is_same = fstat(fd, &status) == 0 && status.st_ino == mapping->inode;
    ssize_t size = is_same ? read(fd, to, COUNTERS_LIMIT) : 0;
    close(fd);
    return (size_t)MAX(size, 0);
}

/* At the counter's value; empty if there is none. */
static Cursor find_counter(Span counters, const char *name)
{
    Cursor head = cursor_from(counters, COUNTERS_HEAD_AT);
    Cursor entries = cursor_from(counters, cursor_unsigned(&head, 4));
    while (!entries.failed) {
        Cursor fields = entries;
        uint64_t size = cursor_unsigned(&fields, 4);
        uint64_t name_at = cursor_unsigned(&fields, 4);
        cursor_take(&fields, 8); /* length, type and units */
        uint64_t value_at = cursor_unsigned(&fields, 4);
        if (size == 0)
            break;
        Span entry = cursor_split(&entries, size).rest;
        if (g_strcmp0(span_string(entry, name_at), name) == 0)
            return cursor_from(entry, value_at);
    }
    return (Cursor){0};
}

static const char *counter_text(Span counters, const char *name)
{
    return span_string(find_counter(counters, name).rest, 0) ?: "";
}

static bool check_counters(const Jvm *jvm, const GArray *mappings, GError **error)
{
    const ProcMapping *mapping = find_mapping(mappings, "*/hsperfdata_*");
    g_autofree uint8_t *bytes = g_malloc(COUNTERS_LIMIT);
    Span counters = {bytes, mapping ? read_counters(jvm, mapping, bytes) : 0};
    if (counters.size == 0)
        return refuse(error, "it has no hsperfdata file to say whether that is safe");
    Cursor ready_at = find_counter(counters, "sun.rt.vmInitDoneTime");
    if (cursor_unsigned(&ready_at, 8) == 0)
        return refuse(error, "it was still starting");
    const char *version = counter_text(counters, "java.property.java.vm.specification.version");
    if (strtol(version, NULL, 10) < FIRST_WITH_PERF_MAP)
        return refuse(error, "it is older than Java 17");
    if (counter_text(counters, "sun.rt.jvmCapabilities")[0] != '1')
        return refuse(error, "its attach mechanism is turned off");
    return true;
}

/* Returns -1 unless it is this JVM that listens. */
static int connect_to(const Jvm *jvm)
{
    struct sockaddr_un address = {AF_UNIX};
    g_autofree char *name = g_strdup_printf(".java_pid%ld", jvm->own_pid);
    int place = openat(jvm->tmp_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (place < 0)
        return -1;
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", place);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct timeval patience = {PATIENCE_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    struct ucred peer;
    Identity self = act_as(jvm->owner);
    bool is_jvm = connect(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                  getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
                  peer.pid == jvm->pid;
    act_as(self);
    close(place);
    if (is_jvm)
        return fd;
    close(fd);
    return -1;
}

static bool has_quit_in(pid_t pid, const char *field)
{
    g_autofree char *mask = procfs_status_field(pid, field);
    return mask && (g_ascii_strtoull(mask, NULL, 16) & 1U << (SIGQUIT - 1));
}

/* In a program that embeds a JVM, the handler may be the program's own. */
static bool check_signal(const Jvm *jvm, const GArray *mappings, GError **error)
{
    g_autofree char *state = procfs_status_field(jvm->pid, "State");
    g_autofree char *stray = g_strdup_printf("/proc/%d/cwd/.attach_pid%ld", jvm->pid, jvm->own_pid);
    if (!find_mapping(mappings, "*/libjli.so*") || !has_quit_in(jvm->pid, "SigCgt"))
        return refuse(error, "that takes a SIGQUIT, which might end it");
    if (!state || g_ascii_tolower(state[0]) == 't')
        return refuse(error, "it is stopped");
    if (access(stray, F_OK) == 0)
        return refuse(error, "there is another tool's .attach_pid file in its folder");
    return true;
}

static int wake_listener(const Jvm *jvm, GError **error)
{
    g_autofree char *trigger = g_strdup_printf(".attach_pid%ld", jvm->own_pid);
    Identity self = act_as(jvm->owner);
    bool is_made = mknodat(jvm->tmp_fd, trigger, S_IFREG | 0600, 0) == 0;
    act_as(self);
    if (!is_made) {
        g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED, "cannot create its /tmp/%s: %s",
                    trigger, g_strerror(errno));
        return -1;
    }
    if (kill(jvm->pid, SIGQUIT) != 0) {
        unlinkat(jvm->tmp_fd, trigger, 0);
        refuse(error, "it is another user's");
        return -1;
    }
    int64_t deadline = g_get_monotonic_time() + (int64_t)PATIENCE_SECONDS * G_USEC_PER_SEC;
    int fd = -1;
    while ((fd = connect_to(jvm)) < 0 && g_get_monotonic_time() < deadline)
        g_usleep(POLL_MICROSECONDS);
    /* A JVM that has yet to take the signal must still find the file. */
    if (fd >= 0 || kill(jvm->pid, 0) != 0)
        unlinkat(jvm->tmp_fd, trigger, 0);
    if (fd < 0)
        refuse(error, "it did not answer");
    return fd;
}

/* The JVM would write through a link that someone has left under the map's name. */
static bool check_map(const Jvm *jvm, GError **error)
{
    g_autofree char *name = g_strdup_printf("perf-%ld.map", jvm->own_pid);
    struct stat status;
    return fstatat(jvm->tmp_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
           refuse(error, "something else has the name of its perf map in /tmp");
}

static bool request(const Jvm *jvm, GError **error)
{
    g_autoptr(GArray) mappings = procfs_mappings(jvm->pid);
    if (!check_counters(jvm, mappings, error) || !check_map(jvm, error))
        return false;
    int fd = connect_to(jvm);
    if (fd < 0 && (!check_signal(jvm, mappings, error) || (fd = wake_listener(jvm, error)) < 0))
        return false;

    /* The protocol's version, an operation and three arguments; the answer starts with a status. */
    static const char command[] = "1\0jcmd\0Compiler.perfmap\0\0";
    char answer[256] = "";
    bool done = send(fd, command, sizeof command, MSG_NOSIGNAL) == sizeof command &&
                recv(fd, answer, sizeof answer - 1, MSG_WAITALL) > 0 &&
                g_str_has_prefix(answer, "0\n");
    close(fd);
    return done || refuse(error, "it did not write a perf map when asked");
}

bool jvm_is_in_process(pid_t pid)
{
    g_autoptr(GArray) mappings = procfs_mappings(pid);
    return find_mapping(mappings, "*/libjvm.so*") != NULL;
}

Jvm *jvm_request_perf_map(pid_t pid, GError **error)
{
    g_autofree char *tmp = g_strdup_printf("/proc/%d/root/tmp", pid);
    g_autofree char *process = g_strdup_printf("/proc/%d", pid);
    struct stat status;
    int tmp_fd =
        stat(process, &status) == 0 ? open(tmp, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (tmp_fd < 0) {
        refuse(error, "its /tmp is out of reach");
        return NULL;
    }
    Jvm jvm = {pid, procfs_inner_pid(pid), tmp_fd, {status.st_uid, status.st_gid}};
    if (request(&jvm, error))
        return g_memdup2(&jvm, sizeof jvm);
    close(jvm.tmp_fd);
    return NULL;
}

void jvm_free(Jvm *jvm)
{
    g_autofree char *name = g_strdup_printf("perf-%ld.map", jvm->own_pid);
    unlinkat(jvm->tmp_fd, name, 0);
    close(jvm->tmp_fd);
    g_free(jvm);
}
