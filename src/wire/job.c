#include "wire/job.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "wire/preload.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Slurm numbers its own steps, such as a batch script, from here. */
#define FIRST_SPECIAL_STEP 0xfffffff0L

#define HASH_START UINT64_C(0xcbf29ce484222325)
#define HASH_PRIME UINT64_C(0x100000001b3)

enum {
    PATIENCE_SECONDS = 15, /* a daemon may have to load from a crowded file server */
    RETRY_PAUSE_US = 2000,
};

bool job_parse(const char *text, Job *job)
{
    char *rest = NULL;
    job->id = strtoull(text ? text : "", &rest, 16);
    if (*rest != ',')
        return false;
    job->front = strtoull(rest + 1, &rest, 16);
    const char *comma = *rest == ',' ? strchr(rest + 1, ',') : NULL;
    job->orders = rest + 1;
    job->dwell = comma ? comma + 1 : NULL;
    return comma != NULL;
}

static long first_number(const char *const *names)
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value)
            return strtol(value, NULL, 10);
    }
    return -1;
}

static uint64_t hash_variables(const char *const *names)
{
    uint64_t hash = HASH_START;
    for (; *names; names++) {
        for (const char *byte = getenv(*names); byte && *byte; byte++)
            hash = (hash ^ (uint8_t)*byte) * HASH_PRIME;
        hash *= HASH_PRIME;
    }
    return hash;
}

static uint64_t hash_step(void)
{
    return hash_variables(NAMES("SLURM_JOB_ID", "SLURM_STEP_ID", "PMIX_NAMESPACE", "PMI_PORT"));
}

/* Slurm comes last, since it may only have started another launcher's daemons. */
JobSeat job_seat(void)
{
    const char *const *ranks = NAMES("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMI_ID", "PMIX_RANK");
    JobSeat seat = {
        .rank = first_number(ranks),
        .local_rank =
            first_number(NAMES("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID")),
        .size = first_number(NAMES("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")),
        .mark = hash_step() ^ hash_variables(ranks),
    };
    long step = first_number(NAMES("SLURM_STEP_ID"));
    if (seat.rank < 0 && step >= 0 && step < FIRST_SPECIAL_STEP)
        seat.rank = first_number(NAMES("SLURM_PROCID"));
    /* A task's prolog or epilog has the task's variables. */
    if (getenv("SLURM_SCRIPT_CONTEXT"))
        seat.rank = -1;
    return seat;
}

static JobHelper helper_named(const char *name)
{
    static const struct {
        const char *name;
        JobHelper kind;
    } helpers[] = {
        {"orterun", JOB_OPEN_MPI_LAUNCHER},
        {"prterun", JOB_OPEN_MPI_LAUNCHER},
        {"prte", JOB_OTHER_HELPER},
        {"mpiexec.hydra", JOB_HYDRA_LAUNCHER},
        {"srun", JOB_SLURM_LAUNCHER},
        {"mpirun", JOB_OTHER_LAUNCHER},
        {"mpiexec", JOB_OTHER_LAUNCHER},
        {"orted", JOB_OTHER_HELPER},
        {"prted", JOB_OTHER_HELPER},
        {"hydra_pmi_proxy", JOB_OTHER_HELPER},
        {"hydra_bstrap_proxy", JOB_OTHER_HELPER},
        {"ompi_info", JOB_OTHER_HELPER},
        {"ssh", JOB_OTHER_HELPER},
    };
    for (size_t i = 0; i < COUNT(helpers); i++)
        if (strcmp(name, helpers[i].name) == 0)
            return helpers[i].kind;
    return JOB_NO_HELPER;
}

/* Open MPI 4's mpirun is a link to orterun, whereas Open MPI 5's prterun is one to prte. */
JobHelper job_helper(const char *path)
{
    char file[PATH_MAX];
    JobHelper given = helper_named(basename(path));
    JobHelper found = realpath(path, file) ? helper_named(basename(file)) : JOB_NO_HELPER;
    return MIN(given, found);
}

bool job_is_launcher(const char *command)
{
    char buffer[PATH_MAX];
    return job_helper(preload_search_path(command, buffer)) <= JOB_OTHER_LAUNCHER;
}

/* Its uid is nobody's if there is no peer. */
static struct ucred peer_of(int line)
{
    struct ucred peer = {.uid = (uid_t)-1};
    getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    return peer;
}

static uint64_t inode_of(const char *path)
{
    struct stat file = {0};
    stat(path, &file);
    return file.st_ino;
}

/* Ranks share a daemon if one launcher started them, and they can share ids and memory. Hydra gives
 * a job no name, but all of a node's ranks have a socket to the same proxy. */
static struct sockaddr_un daemon_address(const Job *job)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1,
             "dwell-%x-%" PRIx64 "-%" PRIx64 "-%x-%" PRIx64 "-%" PRIx64, geteuid(), job->id,
             hash_step(), (unsigned)peer_of((int)first_number(NAMES("PMI_FD"))).pid,
             inode_of("/proc/self/ns/pid"), inode_of("/proc/self/ns/ipc"));
    return address;
}

static void keep_only(int listener)
{
    dup2(listener, JOB_LISTENER_FD);
    fcntl(JOB_LISTENER_FD, F_SETFD, 0);
    closefrom(JOB_LISTENER_FD + 1);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        close(fd);
        open("/dev/null", O_RDWR);
    }
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* What the user loads into the program is not meant for Dwell. */
static void execute_daemon(const Job *job, const char *text, char *const *environment)
{
    size_t count = 0;
    while (environment[count])
        count++;
    char variable[sizeof JOB_VARIABLE "=" + strlen(text)];
    snprintf(variable, sizeof variable, JOB_VARIABLE "=%s", text);
    char *kept[count + 2];
    char **next = kept;
    *next++ = variable;
    for (; *environment; environment++)
        if (!starts_with(*environment, WIRE_PRELOAD_PREFIX) &&
            !starts_with(*environment, JOB_USHER_VARIABLE "="))
            *next++ = *environment;
    *next = NULL;
    execve(job->dwell, (char *[]){(char *)job->dwell, JOB_DAEMON_COMMAND, NULL}, kept);
}

/* Through a child that ends at once, and with no signal, so the program finds no trace of it. */
static void start_daemon(const Job *job, const char *text, int listener, char *const *environment)
{
    pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0) {
        setsid();
        keep_only(listener);
        if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0)
            execute_daemon(job, text, environment);
        _exit(EXIT_SUCCESS);
    }
    if (child > 0)
        waitpid(child, NULL, __WALL);
}

static int new_socket(void)
{
    int line = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(line, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(line, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return line;
}

/* Returns -1 if another has the address. */
static int claim(const struct sockaddr_un *address)
{
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (bind(listener, address, sizeof *address) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    close(listener);
    return -1;
}

static bool send_request(int line, const char *path, char *const *arguments)
{
    char request[JOB_REQUEST_SIZE];
    char *end = memccpy(request, path, '\0', sizeof request);
    for (size_t i = 1; end && arguments[0] && arguments[i]; i++) {
        char *next = memccpy(end, arguments[i], '\0', (size_t)(request + sizeof request - end));
        if (!next)
            break;
        end = next;
    }
    return end && send(line, request, (size_t)(end - request), MSG_NOSIGNAL) > 0;
}

/* Returns what is wrong, or NULL. A daemon that is just ending hangs up, so that is tried again. */
static const char *join(const char *text, const char *path, char *const *arguments,
                        char *const *environment, JobAnswer *answer)
{
    Job job;
    if (!job_parse(text, &job))
        return JOB_VARIABLE " is damaged.";
    struct sockaddr_un address = daemon_address(&job);
    for (time_t deadline = time(NULL) + PATIENCE_SECONDS; time(NULL) < deadline;) {
        int listener = claim(&address);
        int line = new_socket();
        bool is_connected = connect(line, &address, sizeof address) == 0;
        bool is_foreign = is_connected && peer_of(line).uid != geteuid();
        bool has_asked = is_connected && !is_foreign && send_request(line, path, arguments);
        if (listener >= 0) {
            start_daemon(&job, text, listener, environment);
            close(listener);
        }
        /* A job that is suspended and resumed finds this call interrupted. */
        bool is_answered = has_asked && TEMP_FAILURE_RETRY(recv(line, answer, sizeof *answer, 0)) ==
                                            sizeof *answer;
        close(line);
        if (is_answered)
            return *answer->problem ? answer->problem : NULL;
        if (line < 0)
            return "it cannot open a socket.";
        if (is_foreign)
            return "another user has taken the address of its daemon.";
        if (listener >= 0)
            return "Dwell did not start there. Install it at the same path on every node, and try "
                   "`dwell doctor` on that one.";
        usleep(RETRY_PAUSE_US);
    }
    return "its node's daemon does not answer.";
}

/* The cause is most often the whole node's, and one of its ranks is enough to tell it. */
static void tell(const char *problem)
{
    JobSeat seat = job_seat();
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, sizeof host - 1);
    char line[sizeof host + 2 * (size_t)JOB_PROBLEM_SIZE];
    int length = snprintf(line, sizeof line, "dwell: rank %ld runs unrecorded on %s: %.*s\n",
                          seat.rank < 0 ? 0 : seat.rank, host, JOB_PROBLEM_SIZE, problem);
    if (seat.local_rank <= 0)
        (void)!write(STDERR_FILENO, line, (size_t)length);
}

void job_enter(const char *text, const char *path, char *const *arguments, char *const *environment)
{
    JobAnswer answer = {0};
    const char *problem = join(text, path, arguments, environment, &answer);
    if (problem)
        tell(problem);
    else /* Yama lets only a process's ancestors read its memory, unless it names another. */
        prctl(PR_SET_PTRACER, (unsigned long)answer.daemon);
    WireClass class = WIRE_64_BIT;
    bool takes_agent = !problem && answer.has_ticket &&
                       preload_obstacle(&answer.ticket, AT_FDCWD, path, &class) == PRELOAD_POSSIBLE;
    char *room[takes_agent ? wire_environment_room(environment, &answer.ticket) : 1];
    if (takes_agent)
        environment = wire_environment_add(environment, &answer.ticket, class, room);
    execve(path, arguments, environment);
    /* As a shell does, this runs a script that names no interpreter. */
    if (errno == ENOEXEC)
        execvpe(path, arguments, environment);
}
