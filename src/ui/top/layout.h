/* Puts the screen together: header, tabs, the present view, and the keys at the foot. */
#pragma once

#include "ui/top/browser.h"

void layout_draw(Browser *browser);
