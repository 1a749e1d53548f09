/* Notices programs that have libdwell, but cannot find this recorder. */
#pragma once

#include "record/profile.h"

/* From now on, the profile gets a warning when such a program's mappings are seen. */
void regions_watch_for_unreached(Profile *profile);
