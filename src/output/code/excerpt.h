/* Which of a routine's instructions a listing shows, and the arrows of the jumps among them. */
#pragma once

#include "output/code/drawing.h"

typedef struct {
    const CodeRoutine *routine;
    bool *is_shown; /* by instruction */
    unsigned lanes; /* that have arrows in them */
    uint8_t *marks; /* by instruction and lane */
} Excerpt;

Excerpt *excerpt_new(const AnnotatedPart *part, CodeTextLimits limits, unsigned most_lanes);
void excerpt_free(Excerpt *excerpt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Excerpt, excerpt_free)

/* In cells. */
int excerpt_arrows_width(const Excerpt *excerpt);

/* Those beside an instruction, or beside a line that stands above it. The caller frees them. */
char *excerpt_arrows_at(const Excerpt *excerpt, uint32_t instruction, const Glyphs *glyphs);
char *excerpt_arrows_above(const Excerpt *excerpt, uint32_t instruction, const Glyphs *glyphs);
