/* The views of machine code whose text is a picture, drawn from the table's model. */
#pragma once

#include "analysis/table.h"
#include "output/terminal.h"

typedef struct {
    unsigned top; /* the most functions, loops or hot instructions; 0 for what a person needs */
    bool all;
} CodeTextLimits;

bool code_text_draws(const char *view);

/* Without the table's notes and warnings. */
void code_text_put(const Table *table, CodeTextLimits limits, Terminal *terminal);
