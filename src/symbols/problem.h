/* The one sentence that says why debug data is unusable. */
#pragma once

#include <glib.h>

/* Keeps the first problem: later ones tend to follow from it. */
G_GNUC_PRINTF(2, 3) static inline void note_problem(GString *problem, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!problem->len)
        g_string_vprintf(problem, format, arguments);
    va_end(arguments);
}
