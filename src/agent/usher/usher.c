/* Brings a launcher's ranks to their node's daemon.
 *
 * It is an audit library, not a preloaded one: so it runs before the program's libraries are even
 * loaded, it leaves LD_PRELOAD to the user, and the loader drops it from a launcher's helpers. */
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/usher/forwarding.h"
#include "wire/job.h"

#define EXPORTED __attribute__((visibility("default")))
#define OWN_PROGRAM "/proc/self/exe"

enum {
    DROP_THIS_LIBRARY = 0,
};

static char **arguments;
static bool has_started;

__attribute__((constructor)) static void keep_arguments(int count, char **given)
{
    (void)count;
    arguments = given;
}

/* The arguments with which exec was given `path`: for a script, the kernel has put others first. */
static char **own_arguments(const char *path)
{
    struct stat given;
    struct stat running;
    if (stat(path, &given) != 0 || stat(OWN_PROGRAM, &running) != 0)
        return NULL;
    if (given.st_dev == running.st_dev && given.st_ino == running.st_ino)
        return arguments;
    /* The loader was run by hand, and has dropped its own options. */
    if (getauxval(AT_BASE) == 0)
        return NULL;
    for (char **word = arguments + 1; *word; word++)
        if (strcmp(*word, path) == 0)
            return word;
    return NULL;
}

/* Takes the usher out of `entry`. Returns NULL if the user has no audit library beside it. */
static char *without_usher(char *entry)
{
    char *list = entry + strlen(JOB_USHER_VARIABLE "=");
    char *start = strstr(list, JOB_USHER_FILE);
    if (!start)
        return entry;
    char *end = strchrnul(start, ':');
    while (start > list && start[-1] != ':')
        start--;
    if (*end == ':')
        memmove(start, end + 1, strlen(end));
    else if (start > list)
        start[-1] = '\0';
    else
        return NULL;
    return entry;
}

static void become_rank(void)
{
    const char *path = (const char *)getauxval(AT_EXECFN);
    char **words = own_arguments(path);
    if (!words) {
        dprintf(STDERR_FILENO, "dwell: a rank runs unrecorded, since Dwell cannot start it anew. "
                               "Give the launcher a script that runs it.\n");
        return;
    }
    const char *job = wire_environment_find(environ, JOB_VARIABLE "=");
    char *audit = wire_environment_find(environ, JOB_USHER_VARIABLE "=");
    char audit_copy[strlen(audit) + 1];
    char *users_audit = without_usher(memcpy(audit_copy, audit, sizeof audit_copy));
    size_t count = 0;
    while (environ[count])
        count++;
    char *clean[count + 1];
    char **next = clean;
    for (char **entry = environ; *entry; entry++)
        if (*entry != job && (*entry != audit || users_audit))
            *next++ = *entry == audit ? users_audit : *entry;
    *next = NULL;

    /* An agent has followed it here from a script that was taken for a rank. */
    if (wire_environment_find(environ, WIRE_TICKET_PREFIX))
        execve(path, words, clean);
    else
        job_enter(job + strlen(JOB_VARIABLE "="), path, words, clean);
}

EXPORTED unsigned la_version(unsigned version)
{
    Job job;
    if (!job_parse(getenv(JOB_VARIABLE), &job) || !getenv(JOB_USHER_VARIABLE) ||
        getenv("LD_TRACE_LOADED_OBJECTS"))
        return DROP_THIS_LIBRARY;
    /* A script is judged by its interpreter: it is not the launcher that it may be named for. */
    const char *path = (const char *)getauxval(AT_EXECFN);
    JobHelper helper = job_helper(own_arguments(path) == arguments ? path : OWN_PROGRAM);
    JobSeat seat = job_seat();
    if (helper != JOB_NO_HELPER)
        forwarding_ensure(helper, path, arguments);
    else if (seat.rank >= 0 && seat.mark != job.front)
        become_rank();
    else
        return version < LAV_CURRENT ? version : LAV_CURRENT;
    return DROP_THIS_LIBRARY;
}

static bool is_mpi(const char *library)
{
    static const char *const stems[] = {"libmpi.so", "libmpich.so", "libmpi_cray.so"};
    for (size_t i = 0; i < sizeof stems / sizeof *stems; i++)
        if (strncmp(library, stems[i], strlen(stems[i])) == 0)
            return true;
    return false;
}

/* Without a launcher, only its libraries tell a rank from a script's other commands. */
EXPORTED unsigned la_objopen(struct link_map *object, Lmid_t list, uintptr_t *cookie)
{
    (void)list;
    (void)cookie;
    static bool has_seen_mpi;
    if (has_seen_mpi || !is_mpi(basename(object->l_name)))
        return 0;
    has_seen_mpi = true;
    if (has_started)
        dprintf(STDERR_FILENO, "dwell: a program loaded MPI too late to be recorded. Start it "
                               "through a launcher, as in mpirun -n 1.\n");
    else
        become_rank();
    return 0;
}

/* The loader's lists are first whole just before any constructor runs. */
EXPORTED void la_activity(uintptr_t *cookie, unsigned activity)
{
    (void)cookie;
    has_started |= activity == LA_ACT_CONSISTENT;
}
