/* Finds the files that hold a module's debug data. Every file is checked against the module. */
#pragma once

#include "symbols/image.h"

typedef struct {
    ElfImage *image; /* NULL if none was found */
    char *path;      /* as Dwell sees it */
} DebugFile;

void debug_file_clear(DebugFile *file);

/* `path` under `root`, which may be NULL. */
char *path_under_root(const char *root, const char *path);

bool image_has_dwarf(const ElfImage *image);

/* The separate debug file of the module at `path` under `root`. It may have only a symbol table.
 * Where a file was there but would not do, `problem` says why. */
DebugFile debug_search_separate(const ElfImage *image, const char *path, const char *root,
                                GString *problem);

/* The file into which dwz moved what `image`, which Dwell sees at `own_path`, shares with others.
 * False if there should be one, but it cannot be found. */
bool debug_search_shared(const ElfImage *image, const char *own_path, const char *root,
                         DebugFile *shared, GString *problem);
