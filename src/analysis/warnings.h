/* What to know before trusting a selection's figures, each with its way out. */
#pragma once

#include "analysis/selection.h"

/* Appends strings that the array then owns: the recorder's warnings, and those the data implies. */
void warnings_collect(const Selection *selection, GPtrArray *warnings);
