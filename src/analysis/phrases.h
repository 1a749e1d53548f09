/* Parts of the sentences in findings and warnings. The caller frees what is not const. */
#pragma once

#include "analysis/units.h"
#include "store/reader.h"

/* "teller (412)"; a process's first thread is "main (410)" where there is only one process. */
char *phrase_thread(const Result *result, uint32_t thread_id);

const char *phrase_function(const Result *result, uint32_t frame);

/* " (bank.c:41)", or nothing for a frame without a line. */
char *phrase_line(const Result *result, uint32_t frame);
char *phrase_place(const Result *result, const ResultFrame *place);

/* What follows "waits for": the object's name, or failing that "a child process" and the like. */
char *phrase_awaited(const Result *result, const char *reason, uint32_t object_id);

/* "74%" */
Figure percent_of(int64_t part, int64_t whole);
