/* Time in the kernel, as against the program's own. */
#pragma once

#include "analysis/selection.h"

/* Whether its innermost frame is the kernel's. */
bool stack_is_in_kernel(const Result *result, uint32_t stack_id);

/* The stack without the kernel's own frames: it ends at [kernel], if it is in the kernel at all. */
uint32_t kernel_entry_stack(const Result *result, uint32_t stack_id);

/* The same selection, with all time in the kernel's functions given to [kernel] itself. */
Selection *kernel_time_fold(const Selection *selection);
