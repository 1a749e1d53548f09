#include "pmu/pipeline.h"
