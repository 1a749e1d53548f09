/* The MPI library that the process has loaded, as the program would have reached it. */
#pragma once

#include <stdbool.h>

/* Looks for it among all loaded objects, also those that were opened with RTLD_LOCAL. `name` is
 * the function that the program has called. */
bool library_locate(const char *name);

/* The rest need it located. */

/* The function that a call would have reached without Dwell, or NULL. It may be a tool's. */
void *library_function(const char *name);

/* The copy of a variable that is in use, which may be the program's. */
void *library_variable(const char *name);

/* The file name of the wrappers that were built for its ABI, or NULL if that is not known. */
const char *library_wrappers(void);

/* For telling the user which one it is. */
const char *library_path(void);
