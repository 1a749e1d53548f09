#include "record/runtimes/folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "files/guarded.h"
#include "record/clock.h"
#include "record/error.h"
#include "record/procfs.h"
#include "wire/environment.h"

#define NAME_TEMPLATE "dwell-runtimes-XXXXXX"

/* For the recorder to have read the last of a process's files. */
#define GRACE_NS (3 * NS_PER_SECOND)
#define SWEEP_INTERVAL_US 100000

/* In place of a runtime: the recorder has removed this process's files. By the time that the
 * sweeper reads the notes, the id may be a stranger's. */
#define NOTE_OF_REMOVAL RUNTIME_COUNT

/* A process whose runtime writes files. */
typedef struct {
    pid_t pid;
    bool is_foreign; /* its id is of another namespace, so its end is not seen */
    bool owns_perf_map;
    int64_t missed_since_ns;
} Writer;

typedef struct {
    int cause;
    char path[WIRE_FOLDER_SIZE];
} Answer;

struct RuntimeFolder {
    char *path;
    int fd;
    int notes;
    off_t position;
    uint32_t own_namespace;
    GArray *writers;
    pid_t sweeper;
    int leash; /* the sweeper begins when this is closed */
};

/* One id has one set of files, whichever programs it has run. */
static void update_writers(RuntimeFolder *folder, const WireRuntimeNote *note)
{
    Writer added = {note->pid, note->pid_namespace != folder->own_namespace, note->owns_perf_map};
    for (guint i = 0; i < folder->writers->len; i++) {
        Writer *known = &g_array_index(folder->writers, Writer, i);
        if (known->pid == added.pid) {
            added.owns_perf_map |= known->owns_perf_map;
            g_array_remove_index_fast(folder->writers, i);
        }
    }
    if (note->runtime != NOTE_OF_REMOVAL)
        g_array_append_val(folder->writers, added);
}

bool runtime_folder_read(RuntimeFolder *folder, WireRuntimeNote *note)
{
    while (pread(folder->notes, note, sizeof *note, folder->position) == sizeof *note) {
        folder->position += (off_t)sizeof *note;
        note->version[sizeof note->version - 1] = note->text[sizeof note->text - 1] = '\0';
        if (note->pid > 0 && (note->is_on || note->runtime == NOTE_OF_REMOVAL))
            update_writers(folder, note);
        if (note->pid > 0 && note->runtime < RUNTIME_COUNT)
            return true;
    }
    return false;
}

bool runtime_folder_has_loss(const RuntimeFolder *folder)
{
    struct timespec when = {0};
    int sign = openat(folder->fd, WIRE_RUNTIME_SIGN, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (sign < 0)
        return false;
    (void)!read(sign, &when, sizeof when);
    close(sign);
    return when.tv_sec != 0;
}

static bool is_running(const Writer *writer)
{
    g_autofree char *state = writer->is_foreign ? NULL : procfs_status_field(writer->pid, "State");
    return state && state[0] != 'Z' && state[0] != 'X';
}

static void remove_files(const RuntimeFolder *folder, const Writer *writer)
{
    g_autofree char *dump = g_strdup_printf("jit-%d.dump", writer->pid);
    g_autofree char *map = g_strdup_printf("/tmp/perf-%d.map", writer->pid);
    unlinkat(folder->fd, dump, 0);
    unlinkat(folder->fd, basename(map), 0);
    if (writer->owns_perf_map)
        unlink(map);
}

static void forget(RuntimeFolder *folder, guint index)
{
    WireRuntimeNote note = {NOTE_OF_REMOVAL,
                            .pid = g_array_index(folder->writers, Writer, index).pid};
    (void)!write(folder->notes, &note, sizeof note);
    g_array_remove_index_fast(folder->writers, index);
}

void runtime_folder_tidy(RuntimeFolder *folder, int64_t now_ns)
{
    for (guint i = folder->writers->len; i-- > 0;) {
        Writer *writer = &g_array_index(folder->writers, Writer, i);
        if (writer->is_foreign || kill(writer->pid, 0) == 0 || errno != ESRCH)
            continue;
        writer->missed_since_ns = writer->missed_since_ns ?: now_ns;
        if (now_ns - writer->missed_since_ns >= GRACE_NS) {
            remove_files(folder, writer);
            forget(folder, i);
        }
    }
}

static void remove_all_but_notes(const RuntimeFolder *folder)
{
    DIR *listing = fdopendir(openat(folder->fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (!g_str_equal(entry->d_name, WIRE_RUNTIME_NOTES))
            unlinkat(folder->fd, entry->d_name, 0);
    closedir(listing);
}

/* Returns whether that was all: no process is left that could make a perf map, or fork and do so.
 */
static bool sweep(RuntimeFolder *folder)
{
    remove_all_but_notes(folder);
    for (WireRuntimeNote note; runtime_folder_read(folder, &note);)
        continue;
    for (guint i = folder->writers->len; i-- > 0;) {
        Writer writer = g_array_index(folder->writers, Writer, i);
        if (!writer.owns_perf_map || !is_running(&writer))
            g_array_remove_index_fast(folder->writers, i);
        remove_files(folder, &writer);
    }
    if (folder->writers->len > 0)
        return false;
    unlinkat(folder->fd, WIRE_RUNTIME_NOTES, 0);
    remove_all_but_notes(folder);
    rmdir(folder->path);
    return true;
}

static bool open_folder(RuntimeFolder *folder)
{
    folder->fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->fd >= 0)
        folder->notes =
            openat(folder->fd, WIRE_RUNTIME_NOTES, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    return folder->notes >= 0;
}

/* It makes the folder itself, once it has left Dwell's process group and descriptors behind, so
 * that there is never a folder that nobody could remove. */
G_NORETURN static void act_as_sweeper(RuntimeFolder *folder, int leash)
{
    prctl(PR_SET_NAME, "file-sweeper");
    setsid();
    leash = dup2(leash, 0);
    closefrom(1);
    (void)!chdir("/");
    bool is_made = g_mkdtemp(folder->path) != NULL;
    Answer answer = {is_made && open_folder(folder) ? 0 : errno};
    mknodat(folder->fd, WIRE_RUNTIME_SIGN, S_IFREG | 0600, 0);
    g_strlcpy(answer.path, folder->path, sizeof answer.path);
    send(leash, &answer, sizeof answer, MSG_NOSIGNAL);
    (void)!read(leash, &(char){0}, 1);
    while (is_made && !sweep(folder))
        g_usleep(SWEEP_INTERVAL_US);
    _exit(EXIT_SUCCESS);
}

/* Sets errno on failure. */
static bool start_sweeper(RuntimeFolder *folder)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    folder->leash = ends[0];
    folder->sweeper = fork();
    if (folder->sweeper == 0) {
        close(ends[0]);
        act_as_sweeper(folder, ends[1]);
    }
    Answer answer = {folder->sweeper < 0 ? errno : ECHILD};
    close(ends[1]);
    TEMP_FAILURE_RETRY(recv(folder->leash, &answer, sizeof answer, MSG_WAITALL));
    g_strlcpy(folder->path, answer.path, strlen(folder->path) + 1);
    errno = answer.cause;
    return answer.cause == 0;
}

/* The path goes into variables and options that have no way to quote. */
static const char *choose_parent(void)
{
    const char *wanted = guarded_tmp_dir();
    size_t plain = strspn(wanted, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "/._-");
    return *wanted == '/' && wanted[plain] == '\0' &&
                   plain + sizeof NAME_TEMPLATE < WIRE_FOLDER_SIZE && access(wanted, W_OK) == 0
               ? wanted
               : "/tmp";
}

static void release(RuntimeFolder *folder)
{
    const int descriptors[] = {folder->leash, folder->notes, folder->fd};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_array_unref(folder->writers);
    g_free(folder->path);
    g_free(folder);
}

RuntimeFolder *runtime_folder_new(GError **error)
{
    RuntimeFolder *folder = g_new(RuntimeFolder, 1);
    *folder = (RuntimeFolder){
        .path = g_build_filename(choose_parent(), NAME_TEMPLATE, NULL),
        .fd = -1,
        .notes = -1,
        .own_namespace = procfs_pid_namespace(),
        .writers = g_array_new(false, false, sizeof(Writer)),
        .leash = -1,
    };
    if (start_sweeper(folder) && open_folder(folder))
        return folder;
    const char *cause = g_strerror(errno);
    g_set_error(error, RECORD_ERROR, RECORD_ERROR_FAILED,
                "Dwell cannot make a folder in %s: %s. Set TMPDIR to another place.",
                choose_parent(), cause);
    release(folder);
    return NULL;
}

void runtime_folder_free(RuntimeFolder *folder)
{
    /* Out of descriptors, it cannot list the folder, and leaves that to the sweeper. */
    if (sweep(folder) && access(folder->path, F_OK) != 0) {
        kill(folder->sweeper, SIGKILL);
        waitpid(folder->sweeper, NULL, 0);
    }
    release(folder);
}

const char *runtime_folder_path(const RuntimeFolder *folder)
{
    return folder->path;
}
