/* Which of a result's frames a reader is shown. The file always has them all. */
#pragma once

#include "store/reader.h"

typedef struct {
    bool keeps_interpreter; /* Python's, which otherwise count for their callers */
    bool drops_inlined;     /* each then counts for the function that holds its code */
} FrameChoice;

/* As result_open, with only the chosen frames in its stacks. */
Result *result_open_for_people(const char *path, FrameChoice choice, GError **error);
