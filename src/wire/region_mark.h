/* By this section the recorder knows a file that has libdwell's regions, even a stripped one. */
#pragma once

#define REGION_CONTROL_SECTION ".dwell_regions"
