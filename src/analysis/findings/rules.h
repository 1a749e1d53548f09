/* What the rules that make findings share. Each rule adds nothing for a healthy program. */
#pragma once

#include "analysis/findings.h"
#include "analysis/phrases.h"
#include "analysis/tally.h"
#include "analysis/waits/waiting.h"

typedef struct {
    const Selection *selection;
    const Result *result;
    int64_t elapsed_ns;
    int64_t cpu_ns;
    Findings *findings;
} Inquiry;

void inquiry_add(const Inquiry *inquiry, Finding finding, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
bool inquiry_has(const Inquiry *inquiry, const char *kind);

/* Whether `ns` is at least `share` of `whole_ns`, and long enough for anyone to care. */
bool is_notable(int64_t ns, double share, int64_t whole_ns);

bool find_contended_locks(const Inquiry *inquiry, GError **error);
bool find_code_faults(const Inquiry *inquiry, GError **error);
void find_cpu_faults(const Inquiry *inquiry);
bool find_heap_faults(const Inquiry *inquiry, GError **error);
void find_io_faults(const Inquiry *inquiry);
bool find_mpi_faults(const Inquiry *inquiry, GError **error);
