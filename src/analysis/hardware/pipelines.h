/* The top-down models that a run's counters serve: one for each kind of core. */
#pragma once

#include "analysis/hardware/event.h"
#include "pmu/pipeline.h"

typedef struct {
    const PipelineModel *model;
    const char *pmu;
    bool was_hardly_used; /* its kind of core; its shares would say nothing of the program */
    unsigned event_count;
    const StoreCounter *counters[PIPELINE_MOST_EVENTS]; /* in the order of the model's events */
} Pipeline;

/* Of Pipelines: those whose model is known, and whose events all have a counter. */
GArray *pipelines_of(const Counts *counts);
bool pipelines_use(const GArray *pipelines, const char *event);

/* False if an event was not counted, or the counts tell nothing. */
bool pipeline_whole_run(const Pipeline *pipeline, double shares[PIPELINE_PARTS]);

/* Says why there is no pipeline, or one without shares. */
void pipelines_warn(const Counts *counts, const GArray *pipelines, GPtrArray *warnings);

/* "front end", and "front_end" */
const char *pipeline_part_words(PipelinePart part);
const char *pipeline_part_name(PipelinePart part);
