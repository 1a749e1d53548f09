/* Every way into a file's code that can be found by reading it. */
#pragma once

#include "isa/functions.h"
#include "isa/instruction.h"
#include "symbols/range_index.h"

enum {
    /* Edges are kept for this much of a function: all that a short branch to its start spans. */
    SURVEY_HEAD_BYTES = 144,
};

/* What is known of one byte of code. */
typedef enum {
    MARK_INSTRUCTION = 1 << 0, /* one starts here */
    MARK_TARGET = 1 << 1,      /* of a direct branch or call */
    MARK_PINNED = 1 << 2,      /* control may arrive here in a way that cannot be redirected */
    MARK_SPARE = 1 << 3,       /* it never runs, and nothing has been put there yet */
    MARK_MOVED = 1 << 4,       /* it will run in a stub instead */
} Mark;

/* A direct branch or call. */
typedef struct {
    uint32_t source;
    uint32_t target;
    uint32_t next; /* of those into the same function; 0 after the last */
    uint8_t size;
    bool is_short;
    bool is_call;
} Edge;

typedef struct {
    const ElfImage *image;
    GArray *functions; /* Function */
    GArray *edges;     /* Edge; the first is not used */
    GHashTable *slots; /* as linkage_slots gives them */
    GArray *slot_uses; /* uint32_t: the instructions that call or jump through one, or load it */
    RangeIndex *landing_pads; /* of the calls in each range */
    uint32_t low;
    uint32_t high;
    uint8_t *marks;
    bool is_at_fixed_address;
    bool throws_from_faults; /* as with -fnon-call-exceptions; nothing unwinds from a stub */
} Survey;

/* Returns NULL, with a phrase in `problem`, for a file that is not safe to patch at all.
 * `image` must outlive the result. */
Survey *survey_new(const ElfImage *image, const char **problem);
void survey_free(Survey *survey);

/* The Marks at an address; none outside the code. */
static inline unsigned survey_marks(const Survey *survey, uint64_t address)
{
    return address >= survey->low && address < survey->high ? survey->marks[address - survey->low]
                                                            : 0;
}

void survey_mark(Survey *survey, uint64_t start, uint64_t end, unsigned set, unsigned clear);

bool survey_decode(const Survey *survey, uint64_t address, Instruction *out);

/* The edge with this number; NULL for 0. */
static inline const Edge *survey_edge(const Survey *survey, uint32_t number)
{
    return number ? &g_array_index(survey->edges, Edge, number) : NULL;
}

#define SURVEY_FOR_EACH_EDGE(edge, survey, function)                                               \
    for (const Edge *(edge) = survey_edge(survey, (function)->first_edge); (edge);                 \
         (edge) = survey_edge(survey, (edge)->next))
