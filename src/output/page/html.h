/* The viewer and a result's data as one page, which needs no server and no network. */
#pragma once

#include <stdio.h>

#include "analysis/selection.h"

/* The page holds the whole result, and opens with the selection's filters. */
bool page_write_html(const Selection *selection, FILE *out, GError **error);
