#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* Either path may be NULL, or lead nowhere. */
static inline bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return one && other && stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}
