/* Paths and commands, written for a shell. The caller frees them. */
#pragma once

#include <stdbool.h>

/* Quotes `raw` only if need be. ASCII's letters and digits, "-./_" and `plain_marks` need no
 * quotes; nor, with `is_utf8_plain`, does anything beyond ASCII. */
char *shell_word(const char *raw, const char *plain_marks, bool is_utf8_plain);

/* `words` ends with NULL. */
char *shell_line(char *const *words, char *(*quote)(const char *word));
