/* Chooses, for each function, how its calls are led through a stub.
 *
 * A window is a run of whole instructions at a function's start. They move to the stub, and a jump
 * takes their place. An island is five spare bytes that lend a short jump a longer reach. */
#pragma once

#include "isa/survey.h"

enum {
    SHORT_JUMP_BYTES = 2,
    JUMP_BYTES = 5,
};

typedef struct {
    const char *refusal; /* why the function is left alone, or NULL */
    bool is_chosen;
    bool ends_in_call;
    uint32_t start;
    uint32_t end;    /* equal to `start` if nothing moves, and the callers are redirected instead */
    uint32_t used;   /* how many bytes are overwritten: the jump, then islands for neighbours */
    uint32_t island; /* 0 unless the jump is a short one */
} Window;

/* A branch that must go elsewhere than it did. */
typedef struct {
    uint32_t source;
    uint32_t function; /* an index; the branch goes to that function's stub, */
    uint32_t moved;    /* or past the counting, to the copy of this instruction if it is not 0 */
    uint32_t island;   /* 0 if the branch reaches far enough, or is itself moved */
} Redirection;

typedef struct {
    Window *windows;      /* by the index of the function */
    GArray *redirections; /* Redirection */
} Layout;

/* For every function that is an entry or, if `only` is not 0, the one that starts there. */
Layout windows_choose(Survey *survey, uint64_t only);
void layout_clear(Layout *layout);
