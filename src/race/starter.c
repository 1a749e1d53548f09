/* A program of its own, which starts commands and times them. The kernel counts what a process
 * held before exec into its peak memory, so a child of Dwell itself would seem megabytes large. */
#include "race/starter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/clock.h"

/* Written by the child, just before and after exec. */
typedef struct {
    int64_t began_ns;
    struct rusage usage; /* which is that of fork, and not the command's */
    int error;
} Start;

static sigset_t first_mask;

/* After vfork, the child would inherit the pages of code that this process has touched too. */
static Timing time_command(char **words, Start *start)
{
    *start = (Start){clock_now_ns()};
    pid_t child = fork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &first_mask, NULL);
        getrusage(RUSAGE_SELF, &start->usage);
        start->began_ns = clock_now_ns();
        execvp(words[0], words);
        start->error = errno;
        _exit(EXIT_FAILURE);
    }
    int status;
    struct rusage usage;
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
        return (Timing){.start_error = errno};
    return (Timing){
        .wall_ns = clock_now_ns() - start->began_ns,
        .user_ns = timeval_ns(usage.ru_utime) - timeval_ns(start->usage.ru_utime),
        .system_ns = timeval_ns(usage.ru_stime) - timeval_ns(start->usage.ru_stime),
        .peak_bytes = usage.ru_maxrss * 1024,
        .status = status,
        .start_error = start->error,
    };
}

int main(void)
{
    static char request[STARTER_LONGEST_REQUEST];
    static char *words[STARTER_LONGEST_REQUEST + 1];
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &first_mask);

    int dwell = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    Start *start =
        mmap(NULL, sizeof *start, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    close(STDIN_FILENO);
    if (dwell < 0 || start == MAP_FAILED || open("/dev/null", O_RDONLY) != STDIN_FILENO)
        return EXIT_FAILURE;

    for (ssize_t size; (size = recv(dwell, request, sizeof request, 0)) > 0;) {
        char **word = words;
        for (char *at = request; at < request + size; at += strlen(at) + 1)
            *word++ = at;
        *word = NULL;
        Timing timing = time_command(words, start);
        send(dwell, &timing, sizeof timing, 0);
    }
    return EXIT_SUCCESS;
}
