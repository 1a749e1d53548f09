/* Copies of a live process's generated code, a page at a time, for walks through it.
 *
 * A sample is unwound some milliseconds after it was taken, and a page is read anew once it is
 * about that old. The last copy serves on when the page or the process is gone. */
#pragma once

#include <sys/types.h>

#include "unwind/cursor.h"

typedef struct CodePages CodePages;

/* With the pages of `parent`, which may be NULL. */
CodePages *code_pages_new(const CodePages *parent);
void code_pages_free(CodePages *pages);

/* Call it before each walk, with any live thread of the process. It voids earlier spans. */
void code_pages_read_through(CodePages *pages, pid_t tid);

/* The page that holds `address`; empty if it has never been read. */
Span code_pages_at(CodePages *pages, uint64_t address);

/* Reads a new mapping at once if it is small, since its process may be short-lived. */
void code_pages_expect(CodePages *pages, pid_t tid, uint64_t start, uint64_t size);

/* True once, after a walk has gone without a page since the kernel would not let us read it. */
bool code_pages_take_denial(CodePages *pages);
