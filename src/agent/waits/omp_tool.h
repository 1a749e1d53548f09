#pragma once

/* For the calling thread's next region, which the runtime would take to begin in a hook. */
void omp_tool_name_next_region(const void *code);
