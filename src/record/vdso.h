/* The code that the kernel maps into every process, which has no file. */
#pragma once

#include "record/mapped_file.h"

typedef enum {
    VDSO_NONE,
    VDSO_OWN,    /* the same as the recorder's */
    VDSO_32_BIT, /* can only be read from the process itself */
} VdsoKind;

VdsoKind vdso_kind(const MappedFile *file);

/* For a file that is one. There is no image if a 32-bit process is gone, or may not be read. */
OpenedFile vdso_open(const MappedFile *file);
