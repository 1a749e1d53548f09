/* Which frames of a flame graph are drawn, and where. */
#pragma once

#include "output/flame/flame.h"

#define FLAME_MOST_FRAMES 6000
#define FLAME_MOST_ROWS 200

typedef struct {
    uint32_t node;
    uint32_t row;
    int64_t start_amount;
} FlameBox;

typedef struct {
    GArray *boxes; /* of FlameBox: depth first, and siblings by name */
    uint32_t rows;
    uint32_t too_narrow, too_deep;  /* frames that were left out */
    int64_t widest_left_out_amount; /* of the narrow ones */
} FlameLayout;

FlameLayout flame_lay_out(const Flame *flame);
void flame_layout_clear(FlameLayout *layout);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FlameLayout, flame_layout_clear)
