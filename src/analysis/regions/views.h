/* The views of this analysis, for view.c. */
#pragma once

#define EACH_REGIONS_VIEW(DO)                                                                      \
    DO(regions) DO(region_tree) DO(region_instances) DO(marks) DO(user_counters)
