/* The folder in which a job's nodes keep their results until they are merged. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Proves that `output` can be written, as placement.h does, and makes a private folder beside it.
 * Returns its absolute path. */
char *folder_make(const char *output, GError **error);

/* How many results are there, whole or not. */
unsigned folder_count_results(const char *folder);

int64_t folder_bytes(const char *folder);

/* Whether each can be read, and was finished by its recorder. */
bool folder_results_are_whole(char *const *paths);

/* With the files in it. */
void folder_remove(const char *folder);
