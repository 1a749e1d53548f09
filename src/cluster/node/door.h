/* Where a node's ranks come to their daemon, and take leave of it. */
#pragma once

#include "record/recording.h"

typedef struct Door Door;

/* Takes `listener`. Returns NULL unless a rank is waiting at it. */
Door *door_new(int listener);

/* Also lets go of the rank that lingers. */
void door_free(Door *door);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Door, door_free)

/* The first rank's program and arguments. */
char **door_command(const Door *door);

/* Readable when there is something to serve. */
int door_fd(const Door *door);

/* Serves one who has come or gone, if there is one. Returns how many ranks have yet to leave. */
guint door_serve(Door *door, Recording *recording);

/* Tells those who are waiting why they cannot be recorded. */
void door_refuse(Door *door, const char *problem);

/* A rank that comes after this starts another daemon. */
void door_close(Door *door);

/* The first that was not 0; else 0 if all ranks have told theirs, and else STORE_UNKNOWN. */
int door_exit_status(const Door *door);
