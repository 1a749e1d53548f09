/* Draws a sheet: figures first, as in a report, with a bar for the main share, and then names. */
#pragma once

#include "ui/top/canvas.h"
#include "ui/top/sheet.h"

/* Scrolls the sheet so that its selected row is in sight. */
void grid_draw(Sheet *sheet, Area area);
