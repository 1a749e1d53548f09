/* The tab `annotate`: the report's own text, scrolled. */
#pragma once

#include "ui/top/browser.h"

void listing_draw(Browser *browser, Area area);
