#pragma once

/* AddressSanitizer refuses to run unless it is the first library. This moves it ahead of ours in
 * the list that it checks. For a constructor that runs before its own. */
void sanitizer_stand_behind(void);
