/* What the program writes to its terminal while the screen has the real one. A thread takes it as
 * it comes, so the program never waits for the screen. Only the end of a flood is kept. */
#pragma once

#include <stdint.h>

#include "ui/top/tty.h"

typedef struct Transcript Transcript;

/* `master` does not block, and stays the caller's. */
Transcript *transcript_new(int master);

/* How many bytes have come so far. */
int64_t transcript_size(Transcript *transcript);

/* The lines in the last `bytes`, as a terminal would leave them but without colours. They are raw
 * text. The last is the one that the cursor is on, and may be empty. */
GPtrArray *transcript_lines(Transcript *transcript, size_t bytes);

/* Stops taking output, writes what was kept to `tty` as it came, and frees the transcript. */
void transcript_replay(Transcript *transcript, const Tty *tty);
