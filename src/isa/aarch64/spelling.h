/* Instructions that Capstone 4 does not know, though distributions' own code is full of them: the
 * atomics of Armv8.1, pointer authentication and branch targets. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Appends the instruction to `text`, if it is one of those. */
bool aarch64_spell(uint32_t word, GString *text);
