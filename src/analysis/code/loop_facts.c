/* What a loop is made of, and where it stands in the source. Inlining and scheduling mix the lines
 * of several functions, so a loop is credited to the innermost that has most of it. */
#include "analysis/code/passes.h"

#define DEEPEST_INLINING 64

/* The line by which an instruction belongs to the same call of a function as `model`, or NULL. */
static const ResultFrame *line_beside(const CodeRoutine *routine, uint32_t instruction,
                                      const CodeOrigin *model)
{
    uint32_t index = routine->instructions[instruction].origin;
    for (int depth = 0; index && depth < DEEPEST_INLINING; depth++) {
        const CodeOrigin *origin = code_origin(routine, index);
        if (origin->parent == model->parent &&
            origin->frame.function_id == model->frame.function_id)
            return &origin->frame;
        index = origin->parent;
    }
    return NULL;
}

/* That of the last branch back to the head, or else of the last branch that may leave the loop. */
static uint32_t find_closing_origin(const CodeRoutine *routine, uint32_t head, const GArray *own)
{
    uint32_t origin = routine->instructions[head].origin;
    for (unsigned i = own->len; i-- > 0;) {
        uint32_t index = g_array_index(own, uint32_t, i), target = routine->facts[index].target;
        if (routine->instructions[index].flow != STORE_FLOW_BRANCH ||
            !routine->instructions[index].origin)
            continue;
        if (target == head)
            return routine->instructions[index].origin;
        if (target == CODE_NONE || routine->facts[target].loop != routine->facts[head].loop)
            origin = routine->instructions[index].origin;
    }
    return origin;
}

static void cover_line(CodeLoop *loop, const ResultFrame *frame, uint32_t last_line)
{
    if (!frame->line || frame->file_id != loop->place.file_id ||
        frame->function_id != loop->place.function_id)
        return;
    loop->place.line = loop->place.line ? MIN(loop->place.line, frame->line) : frame->line;
    loop->last_line = MAX(loop->last_line, last_line);
}

static bool has_most_of(const CodeRoutine *routine, const CodeOrigin *model, const GArray *own)
{
    unsigned within = 0;
    for (unsigned i = 0; i < own->len; i++)
        within += line_beside(routine, g_array_index(own, uint32_t, i), model) != NULL;
    return within > own->len * 3 / 4;
}

static void place_loop(const CodeRoutine *routine, CodeLoop *loop, const GArray *own)
{
    const CodeOrigin *model = code_origin(routine, find_closing_origin(routine, loop->head, own));
    for (int depth = 0; model->parent && depth < DEEPEST_INLINING; depth++)
        if (!has_most_of(routine, model, own))
            model = code_origin(routine, model->parent);
        else
            break;
    loop->place = model->frame;
    loop->place.function_id = model->frame.function_id ?: routine->stored->function_id;
    loop->last_line = model->frame.line;
    for (unsigned i = 0; i < own->len; i++) {
        uint32_t index = g_array_index(own, uint32_t, i);
        const StoreInstruction *instruction = &routine->instructions[index];
        /* A copy between registers often has the line of its variable's declaration. */
        bool only_copies = (instruction->traits & (STORE_ONLY_MOVES | STORE_PADS)) &&
                           routine->facts[index].access <= ACCESS_STEADY;
        const ResultFrame *frame = only_copies ? NULL : line_beside(routine, index, model);
        if (frame)
            cover_line(loop, frame, frame->line);
    }
}

static void add_part(CodeLoop *loop, CodeLoop part)
{
    loop->first = loop->instructions ? MIN(loop->first, part.first) : part.first;
    loop->last = MAX(loop->last, part.last);
    loop->instructions += part.instructions;
    loop->width = MAX(loop->width, part.width);
}

void nest_describe_loops(CodeRoutine *routine, GArray *const *members)
{
    for (uint32_t id = 0; id < routine->loop_count; id++) {
        for (unsigned i = 0; i < members[id]->len; i++) {
            uint32_t index = g_array_index(members[id], uint32_t, i);
            const StoreInstruction *instruction = &routine->instructions[index];
            bool calculates = instruction->work && !(instruction->traits & STORE_ONLY_MOVES) &&
                              (instruction->reads || instruction->width == STORE_WIDTH_X87);
            add_part(&routine->loops[id],
                     (CodeLoop){.first = index,
                                .last = index,
                                .instructions = 1,
                                .width = calculates ? instruction->width : STORE_WIDTH_NONE});
        }
        if (id)
            place_loop(routine, &routine->loops[id], members[id]);
    }
    for (uint32_t id = routine->loop_count - 1; id > 0; id--) {
        const CodeLoop *loop = &routine->loops[id];
        if (loop->parent) {
            add_part(&routine->loops[loop->parent], *loop);
            cover_line(&routine->loops[loop->parent], &loop->place, loop->last_line);
        }
    }
}
