/* The views of this analysis, for view.c. */
#pragma once

#define EACH_HEAP_VIEW(DO)                                                                         \
    DO(heap)                                                                                       \
    DO(heap_stacks)                                                                                \
    DO(leaks)                                                                                      \
    DO(heap_sizes)                                                                                 \
    DO(heap_timeline)                                                                              \
    DO(heap_processes)
