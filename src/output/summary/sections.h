/* The sections of the summary. */
#pragma once

#include "analysis/findings.h"
#include "analysis/overview.h"
#include "analysis/quality.h"
#include "output/screen.h"

typedef struct {
    Terminal *terminal;
    const Selection *selection;
    const Result *result;
    const Overview *overview;
    const Findings *findings; /* NULL if the result is too damaged for them */
    Quality quality;
    int64_t program_ns;   /* the CPU time that the overview is of: all but Dwell's own, and MPI's */
    const char *left_out; /* says so, after a remark */
} Screen;

/* The command and how it ended, then its totals. */
void screen_put_title(const Screen *screen);

/* The overview's hottest functions, and its hot path. */
void screen_put_functions(const Screen *screen);
void screen_put_hot_path(const Screen *screen);

void screen_put_quality(const Screen *screen);

/* The command to run next, which repeats `filter`. */
void screen_put_next_step(const Screen *screen, const Filter *filter);

/* The sections about time off the CPU. Each puts nothing where it has nothing to say. */
void screen_put_thread_time(const Screen *screen);
void screen_put_findings(const Screen *screen);
void screen_put_threading(const Screen *screen);
void screen_put_io(const Screen *screen);

/* Likewise, about the program's own regions, marks and counters. */
void screen_put_regions(const Screen *screen);

/* Likewise, about an MPI job. */
void screen_put_mpi(const Screen *screen);

/* Likewise, about memory. */
void screen_put_heap(const Screen *screen);

/* Likewise, about counted and timed calls. */
void screen_put_calls(const Screen *screen);

/* Likewise, about what the hot instructions do, and about hardware events. */
void screen_put_code(const Screen *screen);
void screen_put_hardware(const Screen *screen);

/* Likewise, about watched variables. */
void screen_put_writes(const Screen *screen);

/* Likewise, about a program's time in the kernel, and about the CPUs and processes of a machine. */
void screen_put_kernel(const Screen *screen);
void screen_put_machine(const Screen *screen);
