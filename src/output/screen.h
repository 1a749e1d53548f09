/* What the sections of the summary share. */
#pragma once

#include "analysis/findings.h"
#include "analysis/overview.h"
#include "analysis/quality.h"
#include "output/terminal.h"

#define SCREEN_INDENT 2
#define SCREEN_GAP 2
#define SCREEN_SHARE_WIDTH 5
#define SCREEN_TIME_WIDTH 7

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

void screen_put_heading(Terminal *terminal, const char *heading, const char *remark);

/* One of a row of short statements, which goes on in the next line if need be. */
void screen_put_fact(Terminal *terminal, Style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Takes up `width` cells, of which it fills the share `fill`. */
void screen_put_bar(Terminal *terminal, Style style, double fill, int width);

/* A labelled line of names with their figures, for as many as fit. */
typedef struct {
    Terminal *terminal;
    const char *label;
    unsigned facts;
} ScreenLine;

void screen_line_add(ScreenLine *line, const char *raw_name, const char *figure);
void screen_line_end(const ScreenLine *line);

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
