/* Gathers the spans that the probes have kept. */
#pragma once

#include <glib.h>

#include "wire/timing.h"

/* The whole ones among them, as WireCallSpans: each once, by their starts. */
GArray *spans_gather(const WireTimingArea *area);
