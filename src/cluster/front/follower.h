/* Follows the nodes that cannot reach the hub, by the notes that they leave in the job's folder.
 * It has a thread of its own, since a shared file system may be slow. */
#pragma once

#include "cluster/front/board.h"

typedef struct Follower Follower;

/* The front end's own note, by which nodes know the folder, is there when this returns. */
Follower *follower_new(Board *board, const char *folder, GError **error);

/* Removes all notes. */
void follower_free(Follower *follower);
