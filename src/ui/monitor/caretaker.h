/* A process that puts the terminal right when the front end cannot: because that was killed, or has
 * been stopped by Ctrl-Z. */
#pragma once

#include "ui/top/tty.h"

typedef struct Caretaker Caretaker;

/* `master`, unless it is -1, is where the job's output comes from. Once the front end has gone, the
 * caretaker passes that on. Call it before there are threads. NULL if it cannot be started. */
Caretaker *caretaker_start(const Tty *tty, int master);
void caretaker_dismiss(Caretaker *caretaker);

/* What is to be written to give the terminal back: a constant of the program, or NULL. */
void caretaker_entrust(Caretaker *caretaker, const char *undoing);

/* False once it has been written. */
bool caretaker_holds(const Caretaker *caretaker, const char *undoing);
