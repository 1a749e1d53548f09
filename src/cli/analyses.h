/* The names of analyses and samplers. */
#pragma once

#include "cli/choices.h"
#include "record/analyses.h"

extern const Choices analysis_choices, sampler_choices;

/* Those that work in the debugger. */
extern const Choices debug_analysis_choices, sampler_choices_but_ptrace;

/* These return what is wrong with the words, which may be NULL; or NULL. */
char *analyses_take(char **lists, Analyses *analyses);
char *analyses_take_sampler(const char *name, SamplerChoice *choice);
