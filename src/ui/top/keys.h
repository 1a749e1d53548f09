/* What each key does. */
#pragma once

#include "ui/top/browser.h"

/* Ends MODE_TYPING, in which every other key is the program's. */
#define KEYS_STOP_TYPING PRESS_CONTROL(']')

void keys_press(Browser *browser, gunichar key);

/* Whether Enter on the present tab narrows to a "thread", shows "callers", and so on. */
const char *keys_enter_means(const Browser *browser);
