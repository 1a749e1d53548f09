/* One spelling for each source file, however a compilation unit reached it. */
#pragma once

/* `name` within `folder` within `base`, as far as each is relative, without "." and "..".
 * `base` and `folder` may be NULL. The result is relative only if all three are. */
char *source_path_join(const char *base, const char *folder, const char *name);
