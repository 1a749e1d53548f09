/* Any weighted tree as a flame graph: one SVG file that needs nothing else, not even its script. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "analysis/measure.h"

/* Node 0 is the root. A parent comes before its children, and weighs at least their sum. */
typedef struct {
    const char *name;
    uint32_t parent;
    int64_t amount;
    unsigned paint;
    bool is_outlined;
} FlameNode;

typedef struct {
    const char *colour;
    const char *meaning;
} FlamePaint;

/* Its strings may hold any bytes. */
typedef struct {
    const char *title;
    const char *subtitle;
    const FlameNode *nodes;
    uint32_t node_count;
    Measure measure;          /* whose unit the nodes are in */
    const FlamePaint *paints; /* the legend has those that are used */
    unsigned paint_count;
    bool varies_shade; /* by name, to tell neighbours of one colour apart */
    const char *outline_meaning;
    const GPtrArray *notes;
    const GPtrArray *warnings;
    /* The lines of a tooltip below the name, which are then freed. */
    char *(*describe)(uint32_t node, const void *context);
    const void *context;
} Flame;

void flame_write(const Flame *flame, FILE *out);
