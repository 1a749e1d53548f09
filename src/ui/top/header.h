/* The lines at the top: what runs, how hard it works, and how good the data is. */
#pragma once

#include "ui/top/browser.h"

#define HEADER_HEIGHT 3

/* Draws as many of its lines as `height` allows. */
void header_draw(const Browser *browser, int height);
