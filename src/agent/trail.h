/* Finds the node of the calling thread's stack in a tree of stacks, at a fraction of the cost of
 * unwinding it.
 *
 * A trail is the last stack: each frame's registers, and where the walk read them. The next walk
 * goes outwards only until it meets the trail. From there on it would read the same slots again, so
 * if those still hold the same words, the rest of the stack is the same. Comparing them needs no
 * look-up, and no load has to wait for another. */
#pragma once

#include "agent/agent.h"
#include "agent/caller.h"
#include "agent/walker.h"

/* Root first. */
typedef struct {
    Caller frame;
    uint32_t node;
    uint16_t check_count;       /* so many prove the way out from here */
    bool frame_pointer_matters; /* to that way */
} TrailStep;

/* A return address, or a saved frame pointer that matters. Root first. */
typedef struct {
    const uint64_t *slot;
    uint64_t word;
} TrailCheck;

/* Zeroed memory is ready for use, by one thread at a time. */
typedef struct {
    Walker walker;
    TrailStep *steps;
    TrailCheck *checks;
    struct NewFrame *new_frames;
    size_t depth;
    size_t capacity;
    uint32_t generation;
} Trail;

/* The node of `location` called from `parent`, which may be WIRE_NODE_ROOT or WIRE_NODE_TRUNCATED.
 * It is WIRE_NODE_NONE if there is no room, or if the parent is. */
typedef uint32_t TrailChild(void *tree, uint32_t parent, CodeLocation location);

/* At start-up. */
void trails_begin(void);

/* From now on, an address may hold other code than it did. */
void trails_expect_new_code(void);

/* Whether it is certain that the stack from `caller` outwards has nothing where `frame` was, or
 * something else. A trail that serves for this gets no nodes. */
bool trail_lacks(Trail *trail, const Caller *caller, const Caller *frame);

/* The rest is for trail_node, which is at the end. */

extern __attribute__((visibility("hidden"))) _Atomic uint32_t trails_generation;

/* The frames that a walk found above `parent`, innermost first. */
typedef struct {
    uint32_t parent;
    const CodeLocation *frames;
    size_t count;
    TrailStep *steps; /* theirs, which have yet to get their nodes; NULL if they have none */
} TrailNews;

/* `caller` is not on the first `depth` steps. */
TrailNews trail_walk(Trail *trail, size_t depth, const Caller *caller);

/* The number, from 1, of the innermost of `count` checks that fails; 0 if none does. Going
 * outwards, it reads no word that a walk would not. */
static inline size_t trail_find_change(const TrailCheck *checks, size_t count)
{
    const TrailCheck *end = checks + count;
    for (; end - checks >= 4; end -= 4) {
        if (*end[-1].slot != end[-1].word || *end[-2].slot != end[-2].word ||
            *end[-3].slot != end[-3].word || *end[-4].slot != end[-4].word)
            break;
    }
    while (end > checks && *end[-1].slot == end[-1].word)
        end--;
    return (size_t)(end - checks);
}

/* Whether `frame` is the last of `*depth` steps that all still hold. Drops those that cannot be. */
HOT bool trail_meets(const Trail *trail, size_t *depth, const Caller *frame)
{
    const TrailStep *steps = trail->steps;
    while (*depth > 0 && steps[*depth - 1].frame.stack_pointer < frame->stack_pointer)
        --*depth;
    if (*depth == 0)
        return false;
    const TrailStep *step = &steps[*depth - 1];
    if (step->frame.return_address != frame->return_address ||
        step->frame.stack_pointer != frame->stack_pointer ||
        (step->frame_pointer_matters && step->frame.frame_pointer != frame->frame_pointer))
        return false;
    size_t changed = trail_find_change(trail->checks, step->check_count);
    if (changed == 0)
        return true;
    while (steps[*depth - 1].check_count >= changed)
        --*depth;
    return false;
}

/* How many of its steps may still hold. */
HOT size_t trail_fresh_depth(Trail *trail)
{
    uint32_t now = trails_generation;
    if (trail->generation != now) {
        trail->generation = now;
        trail->depth = 0;
    }
    return trail->depth;
}

HOT uint32_t trail_node(Trail *trail, const Caller *caller, TrailChild *child, void *tree)
{
    size_t depth = trail_fresh_depth(trail);
    if (trail_meets(trail, &depth, caller))
        return trail->steps[depth - 1].node;
    TrailNews news = trail_walk(trail, depth, caller);
    uint32_t node = news.parent;
    while (news.count-- > 0) {
        node = child(tree, node, news.frames[news.count]);
        if (news.steps)
            news.steps++->node = node;
    }
    return node;
}
