/* A file that a program is writing, read piece by piece. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "unwind/cursor.h"

enum {
    FILE_MARK_BYTES = 256,
};

/* A place in a file. The bytes before it tell whether the file has since been written anew. */
typedef struct {
    ino_t inode;
    off_t offset;
    uint8_t before[FILE_MARK_BYTES];
} FileMark;

typedef struct {
    int fd;
    struct stat status; /* at the last look */
    FileMark mark;      /* how far it has been read */
    GByteArray *unused; /* what has been read, but is no whole record yet */
} GrowingFile;

/* Takes `fd`. */
void growing_file_init(GrowingFile *file, int fd);
void growing_file_deinit(GrowingFile *file);

/* Learns its size. Returns whether it was written anew, and so is to be read from the start. */
bool growing_file_look(GrowingFile *file);

/* Goes on from a mark, if the file still has what it had there. */
void growing_file_skip_to(GrowingFile *file, const FileMark *mark);
FileMark growing_file_end(const GrowingFile *file);

bool growing_file_is_behind(const GrowingFile *file);

/* The unused bytes, with up to `most` new ones. They are offered again unless they are used. */
Span growing_file_read(GrowingFile *file, size_t most);
void growing_file_use(GrowingFile *file, size_t size);
