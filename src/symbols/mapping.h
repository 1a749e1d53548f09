/* Read-only file mappings that survive the file being cut short.
 * The first one installs a SIGBUS handler, which passes on every signal that is not about these
 * mappings. A thread that reads them must not block SIGBUS. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct FileMapping FileMapping;

/* Maps the first `size` bytes of `fd`, which stays the caller's. */
FileMapping *file_mapping_new(int fd, size_t size, GError **error);
void file_mapping_free(FileMapping *mapping);

const uint8_t *file_mapping_bytes(const FileMapping *mapping);

/* Whether a read has run past the file's end, so that part of the mapping now shows zeros. */
bool file_mapping_lost_pages(const FileMapping *mapping);
