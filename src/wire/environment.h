/* How the agent gets into a program through its environment, and vanishes from it again.
 * Nothing here allocates, so it may run after vfork. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WIRE_PRELOAD_PREFIX "LD_PRELOAD="
#define WIRE_TICKET_PREFIX "DWELL_AGENT="
#define WIRE_SAVED_PREFIX "DWELL_SAVED_" /* before the user's own LD_PRELOAD=... */

/* In a ticket for the envoy alone. */
#define WIRE_NO_SEGMENT UINT64_MAX

enum {
    WIRE_FOLDER_SIZE = 128,
};

/* All that a process needs to join a recording. */
typedef struct {
    uint64_t segment;
    uint64_t cookie;
    uint64_t loader_device; /* the dynamic loader whose C library the agent is built for */
    uint64_t loader_inode;
    char runtime_folder[WIRE_FOLDER_SIZE]; /* with no colon; empty without runtime support */
    char agent_path[PATH_MAX]; /* with -a mpi, then a colon and the wrappers' beside it */
} WireTicket;

/* The entry that starts with `prefix`, or NULL. */
char *wire_environment_find(char *const *environment, const char *prefix);

/* How many pointers' worth of room wire_environment_add needs. */
size_t wire_environment_room(char *const *environment, const WireTicket *ticket);

/* Builds in `room` a copy of `environment` that loads the agent, and returns it. */
char **wire_environment_add(char *const *environment, const WireTicket *ticket, char **room);

/* Reads the ticket, and undoes wire_environment_add in place. */
bool wire_environment_take(char **environment, WireTicket *ticket);
