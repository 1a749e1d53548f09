/* Gets hold of the very file that a process has mapped, though it may be deleted, replaced, or in
 * another mount namespace. */
#pragma once

#include <sys/types.h>

#include "record/root.h"
#include "symbols/image.h"

/* What is known of a mapping. Fields that are not known are 0 or NULL. */
typedef struct {
    pid_t pid; /* or that of any of its live threads */
    uint64_t address;
    const char *path; /* as the process sees it */
    const char *build_id;
    uint64_t inode;
} MappedFile;

typedef struct {
    ElfImage *image; /* NULL on failure, and then `problem` says why */
    char *problem;
    bool is_foreign;  /* it could be read, but is no ELF file */
    char *path;       /* with symbolic links resolved */
    const char *root; /* the process's "/", if it is not ours; it lasts as long as `held_root` */
    Root *held_root;
} OpenedFile;

OpenedFile mapped_file_open(const MappedFile *file);
void opened_file_clear(OpenedFile *opened);

/* Equal for two mappings only if they are of the same content. Costs at most a stat. */
char *mapped_file_key(const MappedFile *file);
