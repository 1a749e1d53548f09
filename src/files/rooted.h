/* Paths as a program with another "/" sees them. `root` is a folder through which Dwell sees that,
 * or NULL if it is Dwell's own. */
#pragma once

/* Opens a regular file for reading, and nothing else: no device is opened, nor any FIFO. Links and
 * ".." stay within the root. `flags` is 0, or O_NOFOLLOW. Returns -1 and sets errno on failure. */
int rooted_open(const char *root, const char *path, int flags);
