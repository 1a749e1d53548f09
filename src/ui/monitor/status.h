/* A few lines at the foot of the terminal. The job writes to the terminal as ever, and scrolls in
 * what is left of it. */
#pragma once

#include <sys/ioctl.h>

#include "ui/monitor/caretaker.h"
#include "ui/monitor/picture.h"

typedef struct {
    const Tty *tty;
    Caretaker *caretaker;
    struct winsize size; /* at which the lines were set aside; zero while they are not */
} StatusArea;

/* Withdraws instead while the terminal is another job's, or a pager's, or is too small. */
void status_show(StatusArea *area, Board *board, const Picture *picture, const char *url);
void status_withdraw(StatusArea *area);

/* Goes to a new line unless the cursor is at the start of one, as it is not after "^C". */
void status_start_line(const StatusArea *area);
