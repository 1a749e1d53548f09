/* Top-down level 1: what became of the pipeline's slots, by each vendor's own formulas. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PIPELINE_MOST_EVENTS = 8,
};

typedef enum {
    PIPELINE_RETIRING,
    PIPELINE_FRONT_END,
    PIPELINE_BAD_SPECULATION,
    PIPELINE_BACK_END,
    PIPELINE_PARTS,
} PipelinePart;

typedef struct {
    const char *name;  /* its counter's; NULL ends the list */
    uint64_t config;   /* for the core's own PMU, as perf_event_attr takes it */
    bool starts_group; /* a further one: the core has too few counters for all at once */
} PipelineEvent;

typedef struct PipelineModel PipelineModel;
struct PipelineModel {
    const char *name; /* results hold it, so it never changes */
    const char *title;
    /* In the order in which they must be opened: as one group, unless one starts another. */
    PipelineEvent events[PIPELINE_MOST_EVENTS + 1];
    /* The events cannot take samples, and are only read: Intel's metrics register. */
    bool is_read_only;
    int width; /* slots in a cycle */
    void (*formula)(double width, const double *counts, double *shares);
};

/* A kind of core. */
typedef struct {
    const char *vendor;       /* x86: "GenuineIntel", "AuthenticAMD"; Arm: NULL */
    uint32_t family, model;   /* x86: as /proc/cpuinfo has them */
    uint32_t midr;            /* Arm: MIDR_EL1 */
    const char *pmu;          /* "cpu", "cpu_core", "cpu_atom", "armv8_pmuv3_0" */
    bool has_sibling_threads; /* SMT is on */
} CoreIdentity;

/* Ends with a NULL name. */
extern const PipelineModel pipeline_models[];

/* NULL if there is none. */
const PipelineModel *pipeline_model_for(const CoreIdentity *core);
const PipelineModel *pipeline_model_named(const char *name);

/* From the counts of the model's events, in their order. False if they are too few to tell, or
 * contradict each other. The shares add up to less than 1 where a sibling thread took slots. */
bool pipeline_shares(const PipelineModel *model, const double *counts,
                     double shares[PIPELINE_PARTS]);
