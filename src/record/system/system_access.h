/* Whether this process may record processes that it did not start, CPU by CPU. */
#pragma once

/* Why it may not, with the way out; NULL if it may. Found by trying. */
char *system_access_denial(void);

/* Likewise for what --system needs beyond --cgroup. */
char *system_access_blindness(void);
