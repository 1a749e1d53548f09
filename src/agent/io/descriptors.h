/* What is known of the program's descriptors. Async-signal-safe; errno is left alone. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "wire/io.h"
#include "wire/waits.h"

typedef enum {
    BLOCKS_NEVER,
    BLOCKS_BRIEFLY, /* for a disk */
    BLOCKS_FOR_EVER,
} Blocking;

typedef struct {
    int fd;
    bool is_open;
    Blocking blocking;
    WaitKind wait_kind;
    uint64_t pipe; /* its inode, if it is one */
    FileKey key;   /* only for -a io */
} Descriptor;

/* For -a io this asks the kernel each time, and so is right whatever the program has done. Else it
 * trusts what it knows of files and non-blocking sockets, which makes those nearly free. */
Descriptor descriptor_find(int fd);

/* Never trusts. */
Descriptor descriptor_examine(int fd);

/* The inode of the pipe that `fd` is, or 0. */
uint64_t descriptor_pipe(int fd);

void descriptor_set_peer(int fd, const struct sockaddr *peer, socklen_t size);

/* These numbers may stand for other files from now on. */
void descriptor_forget(int fd);
void descriptors_forget(unsigned first, unsigned last);

/* O_NONBLOCK has been set or cleared, which also changes every duplicate of the descriptor. */
void descriptors_doubt_flags(void);
