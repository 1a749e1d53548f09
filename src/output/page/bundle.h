/* What web/build.mjs makes of the viewer. */
#pragma once

#include <stddef.h>

#ifdef HAVE_VIEWER
/* The data goes between them. */
extern const char page_start[], page_end[];
/* The views that panels work out by themselves. Ends with NULL. */
extern const char *const page_redone_views[];
#else
static const char page_start[] = "", page_end[] = "";
static const char *const page_redone_views[] = {NULL};
#endif
