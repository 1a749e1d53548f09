/* From a pprof profile's locations, functions and mappings to those of a result. */
#pragma once

#include "import/named_stacks.h"
#include "import/pprof_file.h"

typedef struct PprofCode PprofCode;

/* Faults become the file's `problem`. The file must outlive the writing of `stacks`. */
PprofCode *pprof_code_new(PprofFile *file, NamedStacks *stacks);
void pprof_code_free(PprofCode *code);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PprofCode, pprof_code_free)

/* The stack of the sample that was read last. */
uint32_t pprof_code_stack(PprofCode *code);

/* The name of the first mapping's file, which is the program by convention; or NULL. */
const char *pprof_code_program(PprofCode *code);
