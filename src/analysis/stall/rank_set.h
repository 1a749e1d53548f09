/* Sets of ranks, as arrays of RankRange in rising order with gaps between them. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int32_t first, last;
} RankRange;

typedef GArray RankSet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RankSet, g_array_unref)

#define EACH_RANGE(range, set)                                                                     \
    for (const RankRange *range = (const RankRange *)(set)->data;                                  \
         range && range < (const RankRange *)(set)->data + (set)->len; range++)

RankSet *rank_set_new(void);

/* From "0-7,12", in any order. NULL unless it is such a list of ranks below `size`. */
RankSet *rank_set_parse(const char *text, int32_t size);

/* `first` must not be below that of the last range. */
void rank_set_append(RankSet *set, int32_t first, int32_t last);

/* Makes a set of an array of any ranges. */
void rank_set_tidy(RankSet *set);

RankSet *rank_set_without(const RankSet *set, const RankSet *others);
bool rank_set_has(const RankSet *set, int32_t rank);
int64_t rank_set_count(const RankSet *set);

/* The caller frees these: "0-7,12"; the same, but short however many ranges there are; and that
 * after "rank" or "ranks". */
char *rank_set_text(const RankSet *set);
char *rank_set_brief(const RankSet *set);
char *rank_set_phrase(const RankSet *set);
