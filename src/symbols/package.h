/* Which Debian package a file came from. */
#pragma once

/* The package as dpkg names it, `sqlite3` or `libc6:amd64`, or NULL. `root` may be NULL. */
char *package_owning(const char *path, const char *root);
