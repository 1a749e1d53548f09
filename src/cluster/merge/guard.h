/* Sees to it that a merge which is interrupted leaves no draft behind, and that the limit on a
 * file's size is an error rather than the end. One guard at a time; signals that the caller handles
 * or ignores stay its own. */
#pragma once

void guard_begin(const char *draft);

/* Puts the signals back as they were. It may be called without a beginning. */
void guard_end(void);
