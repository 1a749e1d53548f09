/* The views of this analysis, for view.c. */
#pragma once

#define EACH_SYSTEM_VIEW(DO) DO(processes) DO(cpus)
