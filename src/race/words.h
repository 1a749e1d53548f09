/* From a command as it was typed to the words that are run. The caller frees them. */
#pragma once

#include <glib.h>

#define WORDS_USUAL_SHELL "/bin/sh"

/* NULL if it takes a shell: for its syntax, or because it names no program. */
GStrv words_without_shell(const char *command);

GStrv words_for_shell(const char *shell, const char *command);
