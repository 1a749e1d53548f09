#include "ui/monitor/caretaker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* It lies in memory that both processes share. */
struct Caretaker {
    _Atomic(const char *) undoing;
    int lifeline; /* the front end's end of a pipe */
};

static bool undo(Caretaker *caretaker, const Tty *tty)
{
    const char *undoing = atomic_exchange(&caretaker->undoing, NULL);
    if (undoing)
        tty_write(tty, undoing, strlen(undoing));
    return undoing != NULL;
}

/* Or whoever reads the job's output from a pipe would wait for this process too. */
static void close_all_but(int one, int two, int three)
{
    int last = MAX(MAX(one, two), three);
    for (int fd = 0; fd < last; fd++)
        if (fd != one && fd != two && fd != three)
            close(fd);
    closefrom(last + 1);
}

static void pass_output_on(const Tty *tty, int master)
{
    char bytes[4096];
    while (master >= 0 && poll(&(struct pollfd){master, POLLIN, 0}, 1, -1) > 0) {
        ssize_t size = read(master, bytes, sizeof bytes);
        if (size > 0)
            tty_write(tty, bytes, (size_t)size);
        else if (errno != EAGAIN)
            return;
    }
}

G_NORETURN static void take_care(Caretaker *caretaker, const Tty *tty, int master, int lifeline)
{
    prctl(PR_SET_NAME, "terminal-keeper");
    close_all_but(tty->fd, master, lifeline);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    struct pollfd watched[] = {{lifeline, POLLIN, 0}, {signalfd(-1, &stop, 0), POLLIN, 0}};
    for (struct signalfd_siginfo signal; !watched[0].revents;) {
        poll(watched, G_N_ELEMENTS(watched), -1);
        if (watched[1].revents && read(watched[1].fd, &signal, sizeof signal) > 0)
            undo(caretaker, tty);
    }
    if (undo(caretaker, tty) && master >= 0)
        tty_restore(tty);
    pass_output_on(tty, master);
    _exit(EXIT_SUCCESS);
}

Caretaker *caretaker_start(const Tty *tty, int master)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    Caretaker *caretaker =
        mmap(NULL, sizeof *caretaker, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t child = caretaker != MAP_FAILED ? fork() : -1;
    if (child == 0)
        take_care(caretaker, tty, master, ends[0]);
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    if (child < 0) {
        close(ends[1]);
        return NULL;
    }
    caretaker->lifeline = ends[1];
    return caretaker;
}

void caretaker_dismiss(Caretaker *caretaker)
{
    close(caretaker->lifeline);
    munmap(caretaker, sizeof *caretaker);
}

void caretaker_entrust(Caretaker *caretaker, const char *undoing)
{
    caretaker->undoing = undoing;
}

bool caretaker_holds(const Caretaker *caretaker, const char *undoing)
{
    return caretaker->undoing == undoing;
}
