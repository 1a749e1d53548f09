/* The job's figures in Prometheus's text format. */
#pragma once

#include "cluster/front/board.h"

#define METRICS_TYPE "text/plain; version=0.0.4; charset=utf-8"

GBytes *metrics_write(Board *board, int64_t patience_ns);
