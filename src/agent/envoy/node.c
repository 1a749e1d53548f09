/* Has V8 write a jitdump. The flags go straight to V8, at the moment when Node.js reads its own, so
 * neither process.env nor process.execArgv shows them, and the user's come later and prevail. */
#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/envoy/descriptor.h"
#include "agent/envoy/divert.h"
#include "agent/envoy/envoy.h"
#include "wire/environment.h"

#define NODE_START "_ZN4node5StartEiPPc"
#define V8_SET_FLAGS "_ZN2v82V823SetFlagsFromCommandLineEPiPPcb"

#define UNWANTED_LOG "/dev/null/dwell"

/* With `removes`, it passes silently over flags that it does not know. */
typedef void SetFlags(int *count, char **flags, bool removes);

enum {
    DUMP_NAME_SIZE = 32,
    CODE_LOAD_SIZE = 56, /* of a jitdump's record, before the name and the code */
};

static char own_name[DUMP_NAME_SIZE]; /* as V8 spells it */
static char dump_path[WIRE_FOLDER_SIZE + DUMP_NAME_SIZE];
static int dump_fd = -1;
static FILE *dump;
static size_t bytes_to_come; /* of the code that is being written; V8 holds a lock meanwhile */

/* V8 would put its dump in the current folder. */
static int open_elsewhere(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (!(flags & O_CREAT) || strcmp(path, own_name) != 0)
        return open64(path, flags, mode);
    int fd = open64(dump_path, flags | O_CLOEXEC, mode);
    return dump_fd = fd < 0 ? fd : envoy_move_up(fd);
}

/* With a jitdump V8 insists on a log: in a regular file, or else on stdout. It gets one that takes
 * no writing. */
static FILE *open_no_log(const char *path, const char *mode)
{
    if (strcmp(path, UNWANTED_LOG) != 0)
        return fopen64(path, mode);
    return fdopen(envoy_move_up(memfd_create("dwell", MFD_CLOEXEC)), "r");
}

/* V8 maps its dump as if it were code, and gives up on it where that is forbidden. */
static void *map_as_data(void *address, size_t size, int access, int flags, int fd, off64_t offset)
{
    return mmap64(address, size, fd >= 0 && fd == dump_fd ? PROT_READ : access, flags, fd, offset);
}

static FILE *note_stream(int fd, const char *mode)
{
    FILE *stream = fdopen(fd, mode);
    if (fd == dump_fd) {
        dump = stream;
        dump_fd = -1;
    }
    return stream;
}

/* V8 holds megabytes back, which a kill would lose. Each function goes out in one write. */
static size_t write_promptly(const void *bytes, size_t size, size_t count, FILE *stream)
{
    size_t written = fwrite(bytes, size, count, stream);
    if (stream != dump)
        return written;
    size_t length = size * count;
    const uint32_t *kind_and_size = bytes;
    if (bytes_to_come > 0) {
        bytes_to_come -= length < bytes_to_come ? length : bytes_to_come;
        if (bytes_to_come == 0)
            fflush(stream);
    } else if (length == CODE_LOAD_SIZE && (uintptr_t)bytes % 4 == 0 && kind_and_size[0] == 0) {
        bytes_to_come = kind_and_size[1] - CODE_LOAD_SIZE;
    }
    return written;
}

/* Whether V8 uses either name of the function. */
static bool divert_both(const void *v8, const char *name, const char *other, void *replacement)
{
    bool has_name = envoy_divert(v8, name, replacement);
    return envoy_divert(v8, other, replacement) || has_name;
}

static bool divert_dump(const void *v8, const char *folder)
{
    snprintf(own_name, sizeof own_name, "./jit-%d.dump", getpid());
    snprintf(dump_path, sizeof dump_path, "%s/jit-%d.dump", folder, getpid());
    envoy_make_room_above();
    struct statvfs mount;
    if (statvfs(folder, &mount) == 0 && (mount.f_flag & ST_NOEXEC)) {
        envoy_divert(v8, "mmap64", map_as_data);
        envoy_divert(v8, "mmap", map_as_data);
    }
    return divert_both(v8, "fopen64", "fopen", open_no_log) &&
           envoy_divert(v8, "fdopen", note_stream) && envoy_divert(v8, "fwrite", write_promptly) &&
           divert_both(v8, "open64", "open", open_elsewhere);
}

/* V8 takes an underscore for a dash. */
static bool starts_with_flag(const char *word, const char *flag)
{
    for (; *flag != '\0'; word++, flag++)
        if (*word != *flag && !(*word == '_' && *flag == '-'))
            return false;
    return true;
}

static bool takes_module(const char *option)
{
    return strcmp(option, "-r") == 0 || strcmp(option, "--require") == 0 ||
           strcmp(option, "--import") == 0 || strstr(option, "-loader");
}

/* Only Node.js knows all the options that take a value, so in doubt a word is one. */
static bool is_script(char *const *word)
{
    const char *previous = word[-1];
    if (**word == '-')
        return strcmp(*word, "--") == 0;
    if (*previous != '-' || strchr(previous, '='))
        return true;
    const char *ending = strrchr(*word, '.') ?: "";
    bool is_source = fnmatch(".?([cm])[jt]s", ending, FNM_EXTMATCH) == 0;
    return is_source && !takes_module(previous);
}

/* Or a longer flag that starts so. */
static bool user_gives(const char *flag)
{
    char **words = envoy_arguments();
    for (char **word = words + (*words != NULL); *word && !is_script(word); word++)
        if (starts_with_flag(*word, flag))
            return true;
    for (const char *at = envoy_users_value("NODE_OPTIONS"); at && *at != '\0'; at++)
        if (starts_with_flag(at, flag))
            return true;
    return false;
}

static bool user_wants_log(void)
{
    return (user_gives("--prof") && !user_gives("--prof-process")) || user_gives("--log") ||
           user_gives("--ll-prof") || user_gives("--perf-basic-prof");
}

/* V8 refuses a snapshot or bytecode that was made under other flags. */
static const char *find_obstacle(void)
{
    if (!envoy_is_in((const void *)getauxval(AT_ENTRY), "node"))
        return "JavaScript functions are not named in a program that has Node.js built in, since "
               "it may hold bytecode that V8 would then refuse. Run its script with node.";
    if (user_gives("--snapshot-blob") || user_gives("--build-snapshot") ||
        user_gives("--experimental-sea-config") || user_gives("--build-sea"))
        return "JavaScript functions are not named, since a snapshot works only under the V8 flags "
               "that it was built with. Give node --perf-basic-prof "
               "--interpreted-frames-native-stack, both to build it and to run it.";
    return NULL;
}

static const char *set_flags(SetFlags *set, const char *folder)
{
    char *flags[8] = {"node"};
    int count = 1;
    bool is_users = user_gives("--perf-prof");
    if (!is_users && !divert_dump(set, folder))
        return NULL;
    flags[count++] = "--perf-prof";
    /* Inlined code is known by the lines of its baseline code, which a batch would hold back. */
    flags[count++] = "--no-baseline-batch-compilation";
    if (!user_gives("--jitless"))
        flags[count++] = "--interpreted-frames-native-stack";
    if (!is_users && !user_wants_log()) {
        flags[count++] = "--logfile=" UNWANTED_LOG;
        flags[count++] = "--no-logfile-per-isolate";
    }
    set(&count, flags, true);
    return is_users ? "interpreted frames" : "jitdump, interpreted frames";
}

static void switch_on(SetFlags *set, const char *folder)
{
    EnvoyReport report = {RUNTIME_NODE, .obstacle = find_obstacle()};
    if (!report.obstacle)
        report.switched_on = set_flags(set, folder);
    if (report.obstacle || report.switched_on)
        envoy_report(&report);
}

/* V8 starts after its threads do, and from then on a change of flags is fatal. */
static const char *answer(const char *name, const void *asker)
{
    (void)asker;
    static bool was_asked;
    if (strcmp(name, "NODE_OPTIONS") != 0 || was_asked || !__libc_single_threaded)
        return NULL;
    was_asked = true;
    SetFlags *set = dlsym(RTLD_DEFAULT, NODE_START) ? dlsym(RTLD_DEFAULT, V8_SET_FLAGS) : NULL;
    const char *folder = set ? envoy_folder() : NULL;
    if (folder)
        switch_on(set, folder);
    dlerror();
    return NULL;
}

ENVOY_RUNTIME(node) = {.answer = answer};
