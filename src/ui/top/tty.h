/* The user's terminal, as a device. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <termios.h>

#define TOP_ERROR (top_error_quark())
GQuark top_error_quark(void);

typedef struct {
    int fd; /* its own, for reading and writing */
    struct termios first_modes;
} Tty;

/* Opens the terminal on stdout or, with `any_stream`, failing that on stderr or stdin. Fails unless
 * it can show a full screen. */
bool tty_open(Tty *tty, bool any_stream, GError **error);
void tty_close(Tty *tty);

/* Whether `fd` leads to this very terminal. */
bool tty_is_behind(const Tty *tty, int fd);

/* False in the background, where the keys and the modes are another job's. */
bool tty_is_ours(const Tty *tty);

/* Has every key, Ctrl-C too, come as it is typed; and undoes that. Not in the background. */
void tty_pass_keys(const Tty *tty);
void tty_restore(const Tty *tty);

/* Writes it all, unless the terminal has gone. */
void tty_write(const Tty *tty, const void *bytes, size_t size);

/* Writes what can be read just now from `fd`, which does not block. */
void tty_copy_from(const Tty *tty, int fd);
