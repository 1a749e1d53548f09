/* HotSpot's -XX flags, through the tables of its own structures that it exports for debuggers. */
#pragma once

#include <stdbool.h>

/* The variable behind a boolean flag, or NULL if this JVM has none. What is stored there before
 * the JVM is created is the flag's default, which any option of the user's overrides. */
bool *flags_find(void *libjvm, const char *name);
