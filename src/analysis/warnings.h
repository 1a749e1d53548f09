/* What to know before trusting a selection's figures, each with its way out. */
#pragma once

#include "analysis/selection.h"

/* Appends strings that the array then owns: the recorder's warnings, and those the data implies. */
void warnings_collect(const Selection *selection, GPtrArray *warnings);

/* Only those that do not concern samples, and so hold for every view. */
void warnings_about_recording(const Result *result, GPtrArray *warnings);

/* Of the recorder's warnings, those that say what an analysis missed. */
void warnings_about_analysis(const Result *result, const char *analysis, GPtrArray *warnings);

/* For the summary: what the lower grade of CPU time costs, unless `warnings` already say so. */
void warnings_add_grade(const StoreRun *run, GPtrArray *warnings);
