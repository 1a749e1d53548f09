#pragma once

/* At start-up, after real_find_optional. */
void operators_find(void);
