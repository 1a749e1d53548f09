/* Messages that travel through the job's folder, for nodes that share it but cannot reach the front
 * end. Each writer has one file, which it keeps replacing. Only the folder's owner can get at them.
 */
#pragma once

#include "cluster/link/protocol.h"

#define NOTE_SUFFIX ".live"
#define NOTE_OF_FRONT_END "front" NOTE_SUFFIX /* an Answer; the others are Requests */

bool note_write(const char *folder, const char *name, GBytes *message);

/* NULL if it cannot be read. Of one that is too long, it reads just enough to show that. */
GBytes *note_read(const char *folder, const char *name);

void note_remove(const char *folder, const char *name);
