#include "agent/mpi/wrappers/world.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/mpi/wrappers/communicators.h"
#include "agent/mpi/wrappers/tables.h"

MpiIdentity world;

static bool is_initialized;
static atomic_int sessions;

static uint64_t mix_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = mix(hash, *text);
    return mix(hash, 0);
}

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? atoi(text) : -1;
}

/* Where mpiexec listens, and which of its worlds this is, as it has told each node's proxy. */
static uint64_t hydra_origin(pid_t proxy)
{
    char path[32], *word = NULL;
    snprintf(path, sizeof(path), "/proc/%d/cmdline", proxy);
    FILE *words = fopen(path, "re");
    if (!words)
        return 0;
    uint64_t hash = 0;
    size_t room = 0;
    for (bool is_wanted = false; getdelim(&word, &room, '\0', words) > 0;) {
        hash = is_wanted ? mix_text(hash, word) : hash;
        is_wanted = strcmp(word, "--control-port") == 0 || strcmp(word, "--pgid") == 0;
    }
    free(word);
    fclose(words);
    return hash;
}

/* Hydra does not name its jobs, so they are told apart by the proxy that started the rank. */
static uint64_t hydra_job(void)
{
    struct ucred proxy;
    socklen_t size = sizeof(proxy);
    if (getsockopt(number_in("PMI_FD"), SOL_SOCKET, SO_PEERCRED, &proxy, &size) != 0)
        return 0;
    return mix(hydra_origin(proxy.pid), number_in("MPI_LOCALNRANKS") == world.size ? proxy.pid : 0);
}

/* What all the ranks have in common and no other job has, as far as the launcher tells. Inside an
 * allocation another launcher's ranks may differ in Slurm's step, so that comes last. */
static uint64_t job_identity(void)
{
    const char *name = getenv("PMIX_NAMESPACE");
    if (world.size == 1) {
        char host[256] = "";
        gethostname(host, sizeof(host) - 1);
        return mix_text(getpid(), host);
    }
    if (getenv("MPI_LOCALNRANKS"))
        return hydra_job();
    if (name)
        return mix_text(0, name);
    return mix_text(mix_text(0, getenv("SLURM_JOB_ID")), getenv("SLURM_STEP_ID"));
}

static void cut_out(char *text, size_t length)
{
    memmove(text, text + length, strlen(text + length) + 1);
}

/* From "Open MPI v4.1.4, package: ..." or "MPICH Version:\t4.0.2\n...". */
static const char *library_name(void)
{
    static char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    real.Get_library_version(text, &length);
    text[strcspn(text, ",\n")] = '\0';
    char *label = strstr(text, " Version:");
    if (label)
        cut_out(label + 1, strlen("Version:") + strspn(label + strlen(" Version:"), " \t"));
    label = strstr(text, " v");
    if (label && isdigit(label[2]))
        cut_out(label + 1, 1);
    return text;
}

static void introduce(MpiCall *call, int threading)
{
    tables_are_shared |= threading == MPI_THREAD_MULTIPLE;
    MPI_Group group = world.library ? MPI_GROUP_NULL : world_group();
    if (group == MPI_GROUP_NULL)
        return;
    real.Group_rank(group, &world.rank);
    real.Group_size(group, &world.size);
    real.Group_free(&group);
    int saved_errno = errno;
    world.world = mix(job_identity(), world.size) >> 1;
    errno = saved_errno;
    world.library = library_name();
    world.has_other_threads = threading > MPI_THREAD_FUNNELED;
    dwell_mpi_begin(call, &world);
}

void world_open(MpiCall *call)
{
    int threading;
    real.Query_thread(&threading);
    is_initialized = true;
    introduce(call, threading);
    communicators_open();
}

void world_close(void)
{
    if (is_initialized && sessions == 0)
        dwell_mpi_end(STORE_RANK_FINALIZED);
    is_initialized = false;
}

#ifdef HAS_SESSIONS
/* Any open session leads to the world's group. These are the first few, or zero. */
static _Atomic MPI_Session open_sessions[16];

static bool replace_session(MPI_Session old, MPI_Session new)
{
    for (size_t i = 0; i < sizeof(open_sessions) / sizeof(*open_sessions); i++)
        if (atomic_compare_exchange_strong(&open_sessions[i], &(MPI_Session){old}, new))
            return true;
    return false;
}

void world_open_session(MpiCall *call, MPI_Session session)
{
    sessions += replace_session(0, session);
    introduce(call, MPI_THREAD_MULTIPLE);
}

void world_close_session(const MPI_Session *session)
{
    if (session && *session && replace_session(*session, 0) && --sessions == 0 && !is_initialized)
        dwell_mpi_end(STORE_RANK_FINALIZED);
}
#endif

MPI_Group world_group(void)
{
    MPI_Group group = MPI_GROUP_NULL;
    if (is_initialized)
        real.Comm_group(MPI_COMM_WORLD, &group);
#ifdef HAS_SESSIONS
    for (size_t i = 0; i < sizeof(open_sessions) / sizeof(*open_sessions); i++) {
        MPI_Session session = open_sessions[i];
        if (session && group == MPI_GROUP_NULL)
            real.Group_from_session_pset(session, "mpi://WORLD", &group);
    }
#endif
    return group;
}
