/* The views of this analysis, for view.c. */
#pragma once

#define EACH_CODE_VIEW(DO) DO(annotate) DO(loops) DO(mix)
