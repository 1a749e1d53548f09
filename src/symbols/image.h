/* An ELF file mapped into memory. It holds no descriptor, and outlives the file's deletion.
 * An image never changes after it is opened, so threads may share it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "unwind/eh_frame.h"

typedef struct ElfImage ElfImage;

/* Maps the file behind `fd`, which stays the caller's. Quick: it reads only the headers.
 * If the file is later cut short, the missing part reads as zeros rather than raising SIGBUS,
 * provided that the reading thread does not block that signal. */
ElfImage *elf_image_open(int fd, GError **error);

/* The vDSO that the kernel gives to every process of Dwell's own ELF class. */
ElfImage *elf_image_open_vdso(GError **error);

void elf_image_free(ElfImage *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfImage, elf_image_free)

/* In lower-case hex; NULL if the file has none. */
const char *elf_image_build_id(const ElfImage *image);
char *build_id_to_hex(const uint8_t *bytes, size_t size);

/* Whether the code is for Dwell's own processor and word size. */
bool elf_image_is_native(const ElfImage *image);
bool elf_image_is_i386(const ElfImage *image);

uint64_t elf_image_entry(const ElfImage *image);

/* The link-time address of the byte at `offset` of a mapping of the file's code. `offset` is where
 * the mapping starts, so it is page-aligned and may lie just before the executable segment. */
bool elf_image_code_address(const ElfImage *image, uint64_t offset, uint64_t *address);

/* Several segments may start in one page of the file, and the answer above is then the first's.
 * This tells whether `address` is that of any. */
bool elf_image_maps_code(const ElfImage *image, uint64_t offset, uint64_t address);

/* The whole loaded segment that holds `address`, as far as the file backs it. */
Span elf_image_segment_at(const ElfImage *image, uint64_t address);

/* Its .eh_frame, ready for look-ups. */
const EhFrame *elf_image_unwind_table(const ElfImage *image);

/* Whether the file has been rewritten in place since it was opened, so that the image no longer
 * shows the code that ran. Deleting it, or renaming another over it, is no rewrite. */
bool elf_image_was_overwritten(const ElfImage *image);
