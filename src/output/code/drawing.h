/* What the pictures of machine code share. */
#pragma once

#include "analysis/code/annotation.h"
#include "analysis/code/mix.h"
#include "output/code/text.h"
#include "output/text.h"

#define DRAWING_SHARE_WIDTH 5

void draw_annotation(const Annotation *annotation, CodeTextLimits limits, Terminal *terminal);
void draw_source_lines(const Annotation *annotation, Terminal *terminal);
void draw_mix(const MixModel *model, CodeTextLimits limits, Terminal *terminal);

Style drawing_style_of(CodeClass class);

/* Makes `raw` fit between the present column and `end`. */
void drawing_put_fitted(Terminal *terminal, Style style, const char *raw, TextFitter *fit, int end);

/* An amount of the measure, in as few cells as drawing_amount_width. */
Figure drawing_amount(Measure measure, int64_t amount);
int drawing_amount_width(Measure measure);
