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

/* Which build of the agent a program can load. */
typedef enum {
    WIRE_64_BIT,
    WIRE_32_BIT, /* x86's */
    WIRE_CLASSES,
} WireClass;

/* All that a process needs to join a recording. */
typedef struct {
    uint64_t segment;
    uint64_t cookie;
    struct {
        uint64_t device, inode;
    } loaders[WIRE_CLASSES]; /* the dynamic loader whose C library each agent is built for */
    char runtime_folder[WIRE_FOLDER_SIZE]; /* with no colon; empty without runtime support */
    char agent_path[PATH_MAX];   /* with -a mpi, then a colon and the wrappers' beside it */
    char agent32_path[PATH_MAX]; /* empty if there is no such build */
} WireTicket;

static inline const char *wire_ticket_library(const WireTicket *ticket, WireClass class)
{
    return class == WIRE_32_BIT ? ticket->agent32_path : ticket->agent_path;
}

/* The entry that starts with `prefix`, or NULL. */
char *wire_environment_find(char *const *environment, const char *prefix);

/* How many pointers' worth of room wire_environment_add needs. */
size_t wire_environment_room(char *const *environment, const WireTicket *ticket);

/* Builds in `room` a copy of `environment` that loads the agent, and returns it. */
char **wire_environment_add(char *const *environment, const WireTicket *ticket, WireClass class,
                            char **room);

/* Reads the ticket, and undoes wire_environment_add in place. */
bool wire_environment_take(char **environment, WireTicket *ticket);
