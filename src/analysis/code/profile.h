/* A selection's weight, by routine, loop, instruction and class. */
#pragma once

#include "analysis/code/atlas.h"

typedef struct {
    int64_t by_class[CODE_CLASSES];
    int64_t by_width[STORE_WIDTHS]; /* of floating-point work */
    Weight all;
} CodeMix;

typedef struct {
    Weight sampled; /* where the samples landed */
    Weight self;    /* what it is blamed for */
    int64_t total;  /* that, and all that it calls; recursion counts once */
} InstructionTime;

typedef struct {
    CodeMix self; /* without the loops within it */
    int64_t total;
} LoopTime;

typedef struct {
    Weight self; /* with all that is inlined in it */
    bool is_wanted;
    /* Of the wanted ones, once they are weighed; else NULL. */
    const CodeRoutine *routine;
    InstructionTime *instructions;
    LoopTime *loops; /* element 0 has what is in none */
} RoutineTime;

typedef struct {
    const Selection *selection;
    CodeAtlas *atlas;
    bool skids;
    RoutineTime *routines; /* by id */
    uint32_t routine_count;
    /* By function. A sample stays with the one in which it landed, as in every other view. */
    CodeMix *functions;
} CodeProfile;

/* Reads no listing. It wants each routine that is in any of the selected stacks. */
CodeProfile *code_profile_new(const Selection *selection);
void code_profile_free(CodeProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CodeProfile, code_profile_free)

/* Wants only the routines that have this share of the selection to themselves. */
void code_profile_keep_hot(CodeProfile *profile, double least_share);

/* Reads and weighs the wanted routines; call it once. False if the result is damaged. */
bool code_profile_weigh(CodeProfile *profile, GError **error);

typedef struct {
    const RoutineTime *host;
    const CodeLoop *loop;
    const LoopTime *time;
    uint32_t id;
} HotLoop;

/* Of HotLoops: those that have any weight, with the most self time first. */
GArray *code_profile_loops(const CodeProfile *profile);

/* The greatest. */
CodeClass code_mix_class(const CodeMix *mix);
StoreWidth code_mix_width(const CodeMix *mix);
