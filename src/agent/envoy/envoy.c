#include "agent/envoy/envoy.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/agent.h"

/* The linker gives a section these bounds only if something is in it. */
ENVOY_RUNTIME(none) = {0};
// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker chooses these names
extern const EnvoyRuntime __start_envoy_runtimes[], __stop_envoy_runtimes[];
__asm__(".hidden __start_envoy_runtimes, __stop_envoy_runtimes");

#define FOR_EACH_RUNTIME(each)                                                                     \
    for (const EnvoyRuntime *each = __start_envoy_runtimes; each < __stop_envoy_runtimes; each++)

static char **process_arguments;  /* NULL unless the envoy has started */
static _Atomic uint32_t reported; /* a bit for each Runtime */
static WireRuntimeNote perf_map_note;

/* Cuts `text` short if need be. */
static void put_text(char *to, size_t size, const char *text)
{
    size_t length = strlen(text) < size ? strlen(text) : size - 1;
    memcpy(to, text, length);
    to[length] = '\0';
}

static long open_in_folder(const char *name, int flags)
{
    char path[WIRE_FOLDER_SIZE + sizeof WIRE_RUNTIME_SIGN + sizeof WIRE_RUNTIME_NOTES];
    size_t length = strlen(agent.ticket.runtime_folder);
    memcpy(path, agent.ticket.runtime_folder, length);
    path[length++] = '/';
    put_text(path + length, sizeof path - length, name);
    return flags == F_OK ? arch_syscall(SYS_faccessat, AT_FDCWD, (long)path, F_OK, 0)
                         : arch_syscall(SYS_openat, AT_FDCWD, (long)path, flags, 0);
}

bool envoy_is_wanted(void)
{
    return process_arguments && open_in_folder(WIRE_RUNTIME_SIGN, F_OK) == 0;
}

const char *envoy_folder(void)
{
    struct rlimit size;
    bool may_write =
        envoy_is_wanted() && getrlimit(RLIMIT_FSIZE, &size) == 0 && size.rlim_cur == RLIM_INFINITY;
    return may_write ? agent.ticket.runtime_folder : NULL;
}

bool envoy_find_file(const char *name, char *path, size_t size)
{
    const char *libraries = agent.ticket.agent_path;
    size_t folder_size = 0;
    for (size_t i = 0; libraries[i] != '\0' && libraries[i] != ':'; i++)
        if (libraries[i] == '/')
            folder_size = i + 1;
    if (folder_size + strlen(name) >= size)
        return false;
    memcpy(path, libraries, folder_size);
    put_text(path + folder_size, size - folder_size, name);
    return arch_syscall(SYS_faccessat, AT_FDCWD, (long)path, R_OK, 0) == 0;
}

bool envoy_is_in(const void *code, const char *prefix)
{
    struct dl_find_object object;
    if (_dl_find_object((void *)code, &object) != 0)
        return false;
    const char *path = object.dlfo_link_map->l_name;
    char program[PATH_MAX];
    if (*path == '\0') {
        long length = arch_syscall(SYS_readlinkat, AT_FDCWD, (long)"/proc/self/exe", (long)program,
                                   sizeof program - 1);
        program[length > 0 ? length : 0] = '\0';
        path = length > 0 ? program : (const char *)getauxval(AT_EXECFN);
    }
    return strncmp(basename(path), prefix, strlen(prefix)) == 0;
}

char **envoy_arguments(void)
{
    return process_arguments;
}

const char *envoy_users_value(const char *name)
{
    size_t length = strlen(name);
    for (char **entry = environ; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

static void send_note(WireRuntimeNote *note)
{
    int saved_errno = errno;
    struct stat64 namespace = {0};
    stat64("/proc/self/ns/pid", &namespace);
    errno = saved_errno;
    note->pid_namespace = (uint32_t) namespace.st_ino;
    note->pid = (int32_t)arch_syscall(SYS_getpid, 0, 0, 0, 0);
    long fd = open_in_folder(WIRE_RUNTIME_NOTES, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0)
        return;
    arch_syscall(SYS_write, fd, (long)note, sizeof *note, 0);
    arch_syscall(SYS_close, fd, 0, 0, 0);
}

static void claim_perf_map_of_fork(void)
{
    send_note(&perf_map_note);
}

void envoy_report(const EnvoyReport *report)
{
    uint32_t bit = 1U << report->runtime;
    if (!envoy_folder() || (atomic_fetch_or(&reported, bit) & bit))
        return;
    WireRuntimeNote note = {.runtime = report->runtime,
                            .is_on = report->switched_on != NULL,
                            .owns_perf_map = report->owns_perf_map};
    put_text(note.version, sizeof note.version, report->version ?: "");
    put_text(note.text, sizeof note.text, report->switched_on ?: report->obstacle ?: "");
    send_note(&note);
    if (note.owns_perf_map && !perf_map_note.owns_perf_map) {
        perf_map_note = note;
        pthread_atfork(NULL, NULL, claim_perf_map_of_fork);
    }
}

void envoy_warn(Runtime runtime, const char *text)
{
    WireRuntimeNote note = {.runtime = runtime};
    put_text(note.text, sizeof note.text, text);
    if (envoy_folder())
        send_note(&note);
}

void envoy_start(char **arguments, char **environment)
{
    if (agent.ticket.runtime_folder[0] == '\0')
        return;
    process_arguments = arguments;
    FOR_EACH_RUNTIME(runtime)
    {
        if (runtime->start)
            runtime->start(arguments, environment);
    }
}

char *envoy_answer(const char *name, const void *asker)
{
    if (!process_arguments)
        return NULL;
    int saved_errno = errno;
    const char *answer = NULL;
    FOR_EACH_RUNTIME(runtime)
    {
        if (runtime->answer && !answer)
            answer = runtime->answer(name, asker);
    }
    errno = saved_errno;
    return (char *)answer;
}
