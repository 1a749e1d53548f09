/* Each part adds one subject's data to the page. A new one is a file here and a line below. */
#pragma once

#include "output/page/page.h"

#define PAGE_TOO_LARGE_REMEDY                                                                      \
    "Use `dwell report` or `dwell top`, or record less, with -d or a lower -F."

#define EACH_PAGE_PART(DO)                                                                         \
    DO(opening)                                                                                    \
    DO(code)                                                                                       \
    DO(machine_code)                                                                               \
    DO(sources)                                                                                    \
    DO(threads)                                                                                    \
    DO(waits)                                                                                      \
    DO(cpu_use)                                                                                    \
    DO(io)                                                                                         \
    DO(heap)                                                                                       \
    DO(calls)                                                                                      \
    DO(regions)                                                                                    \
    DO(counters)                                                                                   \
    DO(mpi_totals)                                                                                 \
    DO(mpi_timeline)                                                                               \
    DO(mpi_trace)                                                                                  \
    DO(warnings)                                                                                   \
    DO(reports)

/* It fails only if the result is damaged. */
typedef bool PagePart(Page *page, GError **error);

#define DECLARE_PAGE_PART(name) PagePart page_add_##name;
EACH_PAGE_PART(DECLARE_PAGE_PART)
