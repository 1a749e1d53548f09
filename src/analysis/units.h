/* Quantities as people read and type them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that `units_time(ns).text` can be an argument of printf. */
typedef struct {
    char text[32];
} Figure;

Figure units_time(int64_t ns);       /* "1.25 s", "840 ms" */
Figure units_count(int64_t count);   /* "12,345" */
Figure units_bytes(int64_t bytes);   /* "512 B", "1.50 MiB" */
Figure units_compact(int64_t count); /* "9,876", "12.3 M" */
Figure units_ratio(double ratio);    /* "0.42", "12.5", "340"; never "0.00" unless that is exact */
Figure units_share(double share);    /* "12.5%"; never "0.0%" or "100%" unless that is exact */
Figure units_number(double value);   /* "-1,234", "0.333333", "1e+20" */

/* Whether a double holds it exactly as an integer. */
bool number_is_whole(double value);

typedef enum {
    UNIT_TIME,
    UNIT_BYTES,
    UNIT_COUNT,
} Unit;

Figure units_figure(Unit unit, int64_t amount);

/* How a name in JSON and CSV ends: "_ns", "_bytes" or "_count". */
const char *unit_suffix(Unit unit);

/* Seconds, or a number with the unit ns, us, ms, s, m or h. */
bool units_parse_time(const char *text, int64_t *ns);

/* `part` of `whole`; NAN if the whole is nothing or either is unknown. */
double share_of(int64_t part, int64_t whole);
