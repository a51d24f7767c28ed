/* Lays out the window: the summary and the tabs, a screen or a page, and the keys. A small one does without parts. */
#pragma once

#include "report/tui/browser.h"

void ct_frame_draw(struct ct_browser *browser);
