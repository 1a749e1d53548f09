/* What the hooks tell the recorder of input and output. */
#pragma once

#include <stddef.h>

#include "wire/records.h"

typedef enum {
    FILE_REGULAR, /* or a folder, a device, an eventfd: anything that is none of the others */
    FILE_PIPE,
    FILE_SOCKET,
    FILE_TERMINAL,
    FILE_KINDS,
} FileKind;

/* A hash of a file's name, over its kind. It is the same in every process, so a child can go on
 * using its parent's, and the recorder need know nothing of descriptors. */
typedef uint64_t FileKey;

static inline FileKind file_key_kind(FileKey key)
{
    return key % FILE_KINDS;
}

/* Stands for all the files of a kind that are not told apart. */
static inline FileKey file_key_of_others(FileKind kind)
{
    return FILE_KINDS + kind;
}

static inline FileKey file_key(FileKind kind, const char *name, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (uint8_t)name[i]) * 0x100000001b3;
    return (hash * FILE_KINDS + kind) | 1ULL << 63;
}

/* Then the name, with its terminator. Sent before the first WireIo with this key. */
typedef struct {
    WireHeader header;
    FileKey key;
} WireFile;

typedef enum {
    IO_READS,
    IO_READ_BYTES,
    IO_WRITES,
    IO_WRITTEN_BYTES,
    IO_OTHER_CALLS,
    IO_WAIT_NS,
    IO_FIGURES,
} IoFigure;

typedef struct {
    int64_t of[IO_FIGURES];
} IoFigures;

/* One call, and then its frames; or, without frames, calls for which the rings had no room. */
typedef struct {
    WireHeader header;
    FileKey key;
    IoFigures figures;
    uint32_t unwind_end;
    uint32_t was_held_up;
} WireIo;
