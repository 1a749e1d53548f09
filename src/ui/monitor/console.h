/* The user's terminal during a job: a status area, or a full screen until the user leaves that. */
#pragma once

#include "ui/monitor/picture.h"

typedef struct Console Console;

/* Call it before there are threads. NULL with no error where there is nothing to show. */
Console *console_open(bool takes_screen, bool wants_status, GError **error);

/* `url` may be NULL. */
void console_start(Console *console, Board *board, const char *url);

/* Shows the picture, and then serves keys and output for up to `timeout_ms`. It returns sooner if
 * there is reason to draw again, or once `stop_fd` is readable. */
void console_show(Console *console, const Picture *picture, int stop_fd, int timeout_ms);

/* Gives the terminal back as it was. */
void console_close(Console *console);
