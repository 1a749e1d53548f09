/* How to find and read source files, as the user said. */
#pragma once

typedef struct {
    char **maps; /* each "OLD=NEW", for a tree that has moved; ends with NULL, or is NULL */
    const char *encoding; /* of files that are not UTF-8; NULL if that is not known */
} SourceOptions;

/* What is wrong with them, or NULL. The caller frees it. */
char *source_options_check(const SourceOptions *options);

/* Where the maps put a file: at the first of their places where there is one. NULL if there is
 * none. The caller frees it. */
char *source_options_locate(char *const *maps, const char *path);
