/* Finds what a descriptor is called, and reports it. Opens nothing. Async-signal-safe. */
#pragma once

#include <sys/socket.h>
#include <sys/stat.h>

#include "wire/io.h"

FileKey name_descriptor(int fd, FileKind kind, const struct stat64 *status);

/* For a socket that was asked to connect, and may not have a peer yet, or ever. */
FileKey name_connection(int fd, const struct sockaddr *peer, socklen_t size);
