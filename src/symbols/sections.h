/* What the rest of this folder needs from an ElfImage, alike for 32-bit and 64-bit files. */
#pragma once

#include "symbols/image.h"

#include <elf.h>

typedef struct {
    const char *name; /* never NULL */
    Elf64_Shdr header;
    Span data;         /* empty unless the file holds all of it */
    bool is_cut_short; /* it should be in the file, but the file ends first */
} ElfSection;

/* Opens a regular file; never blocks on a FIFO or a device. */
ElfImage *elf_image_open_path(const char *path, GError **error);

/* An image of a file held in memory. Takes a reference to `contents`. */
ElfImage *elf_image_from_bytes(GBytes *contents, GError **error);

Span elf_image_contents(const ElfImage *image);
bool elf_image_is_64_bit(const ElfImage *image);
unsigned elf_image_machine(const ElfImage *image);

/* Whether the file ends before its section table does. It then has no sections. */
bool elf_image_is_cut_short(const ElfImage *image);

/* These return NULL where there is no such section. */
const ElfSection *elf_image_section_at(const ElfImage *image, size_t index);
const ElfSection *elf_image_section(const ElfImage *image, const char *name);

/* The section of instructions that holds `address`, or NULL. Works on debug files too. */
const ElfSection *elf_image_code_section(const ElfImage *image, uint64_t address);

/* Entry `index` of a symbol table, widened; all zeros if there is none. */
Elf64_Sym elf_image_symbol(const ElfImage *image, const ElfSection *table, size_t index);
size_t elf_image_symbol_count(const ElfImage *image, const ElfSection *table);

/* The data of the section that `section` links to: a symbol table's strings. */
Span elf_image_linked_data(const ElfImage *image, const ElfSection *section);
