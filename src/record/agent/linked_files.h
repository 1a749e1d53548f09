/* Looks into the files with which a command will start. */
#pragma once

#include "symbols/image.h"

typedef bool LinkedFileTest(const ElfImage *image, const char *path);

/* Whether the test holds for the program at `path`, or for a library that it needs. Takes a
 * millisecond if it needs any but the compiler's own. */
bool linked_files_any(const ElfImage *program, const char *path, LinkedFileTest *test);
