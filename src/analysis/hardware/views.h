/* The views of this analysis, for view.c. */
#pragma once

#define EACH_HARDWARE_VIEW(DO)                                                                     \
    DO(counters) DO(hardware) DO(hardware_lines) DO(pipeline) DO(writes) DO(writes_timeline)
