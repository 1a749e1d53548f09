/* Tells a Go program without parsing it. It does not allocate. */
#pragma once

#include <stdbool.h>

/* Of the file that execveat(folder, path) would run. May change errno. */
bool go_note_is_in(int folder, const char *path);
