#include "isa/windows.h"

enum {
    SHORT_REACH = 127,
};

#define TOO_SHORT "it is shorter than a jump, with no room nearby, and its address is taken"
#define ENTERED_WITHIN "other code can enter it within its first bytes"
#define IMMOVABLE "one of its first instructions cannot be moved"
#define CALLS_AT_ONCE "a call returns into its first bytes"
#define LOOPS_BACK "a short jump leads back into its first bytes, with no room nearby to divert it"
#define MAY_THROW "a fault in its first instructions may be thrown as an exception"
#define LABEL_AT_START "a computed jump to its first instruction cannot be told from a call"
#define UNDECODABLE "it holds data, or instructions that Dwell does not know"

typedef struct {
    Survey *survey;
    Layout layout;
} Chooser;

static const Function *function_at(const Chooser *chooser, guint index)
{
    return &g_array_index(chooser->survey->functions, Function, index);
}

static bool is_spare(const Survey *survey, uint32_t start, uint32_t end)
{
    while (start < end && (survey_marks(survey, start) & MARK_SPARE))
        start++;
    return start >= end;
}

/* Why `next`, which follows `before`, must stay where it is; NULL if it need not. */
static const char *reason_to_stay(const Survey *survey, const Instruction *before,
                                  const Instruction *next, bool is_reached)
{
    if (before->flow == FLOW_CALL)
        return CALLS_AT_ONCE;
    if ((survey_marks(survey, next->address) & MARK_PINNED) || !(is_reached || next->is_padding))
        return ENTERED_WITHIN;
    return NULL;
}

/* Makes `window` the shortest that frees `bytes`. Returns why there is none, or NULL. */
static const char *cover(const Survey *survey, const Function *function, uint32_t bytes,
                         Window *window)
{
    Instruction last = {0};
    bool falls_on = true;
    uint32_t at = window->start;
    for (; at < window->start + bytes && at < function->end; at = instruction_end(&last)) {
        Instruction next;
        if (!survey_decode(survey, at, &next) || (next.is_immovable && !next.is_padding))
            return IMMOVABLE;
        if (next.may_fault && survey->throws_from_faults)
            return MAY_THROW;
        bool is_reached = falls_on || (survey_marks(survey, at) & MARK_TARGET);
        const char *reason = last.size ? reason_to_stay(survey, &last, &next, is_reached) : NULL;
        if (reason || (next.is_immovable && is_reached))
            return reason ?: IMMOVABLE;
        falls_on = is_reached && !instruction_ends_flow(&next);
        last = next;
    }
    if (!is_spare(survey, at, window->start + bytes))
        return TOO_SHORT;
    SURVEY_FOR_EACH_EDGE (edge, survey, function)
        if (edge->target > window->start && edge->target < at &&
            (edge->is_call || !(survey_marks(survey, edge->target) & MARK_INSTRUCTION)))
            return ENTERED_WITHIN;
    window->end = at;
    window->ends_in_call = last.flow == FLOW_CALL;
    return NULL;
}

/* GCC splits `f` into a quick test and `f.part.0`, which are one function to the user. */
static bool is_head_of(const Function *head, const Function *rest)
{
    const char *suffix = rest->symbol && head->symbol ? strstr(rest->symbol, ".part.") : NULL;
    return suffix && strncmp(head->symbol, rest->symbol, (size_t)(suffix - rest->symbol)) == 0 &&
           head->symbol[suffix - rest->symbol] == '\0';
}

static bool branches_into(const Survey *survey, const Function *from, const Function *to)
{
    SURVEY_FOR_EACH_EDGE (edge, survey, to)
        if (edge->source >= from->start && edge->source < from->end)
            return true;
    return false;
}

/* Whether an edge to a function's start carries on with a call, rather than making one. */
static bool continues(const Survey *survey, const Function *function, const Edge *edge)
{
    if (edge->is_call && !(function->symbol && strchr(function->symbol, '.')))
        return false;
    const Function *from = functions_find(survey->functions, edge->source);
    return is_head_of(from, function) ||
           (!edge->is_call &&
            (from == function || (!from->is_entry && branches_into(survey, function, from))));
}

static bool must_redirect(const Survey *survey, const Function *function, const Window *window,
                          const Edge *edge)
{
    if (edge->target > window->start)
        return edge->target < window->end;
    return continues(survey, function, edge) == (window->end > window->start);
}

static bool needs_island(const Survey *survey, const Function *function, const Window *window,
                         const Edge *edge)
{
    return edge->is_short && !(edge->source >= window->start && edge->source < window->end) &&
           !(survey_marks(survey, edge->source) & MARK_MOVED) &&
           must_redirect(survey, function, window, edge);
}

static const Edge *stranded_edge(const Survey *survey, const Function *function,
                                 const Window *window)
{
    SURVEY_FOR_EACH_EDGE (edge, survey, function)
        if (needs_island(survey, function, window, edge))
            return edge;
    return NULL;
}

/* A small loop at a function's start moves whole. Not where a jump table could be misread. */
static void take_in_loops(const Survey *survey, const Function *function, Window *window)
{
    Window wider = *window;
    for (const Edge *edge = NULL; (edge = stranded_edge(survey, function, &wider));) {
        uint32_t end = edge->source + edge->size;
        if (function->has_computed_jump || end <= wider.end || end > function->end ||
            end - function->start > SURVEY_HEAD_BYTES ||
            cover(survey, function, end - wider.start, &wider))
            return;
    }
    *window = wider;
}

static void commit(Chooser *chooser, guint index, Window window)
{
    window.is_chosen = true;
    chooser->layout.windows[index] = window;
    survey_mark(chooser->survey, window.start, window.end, MARK_MOVED, 0);
    survey_mark(chooser->survey, window.start, window.start + window.used, 0, MARK_SPARE);
}

static bool is_in_reach(uint32_t from, uint32_t to)
{
    return to + SHORT_REACH >= from && to <= from + SHORT_REACH;
}

/* Where functions are packed without padding, a neighbour gives up five more bytes. */
static uint32_t borrow_island(Chooser *chooser, guint lender, uint32_t from)
{
    const Function *function = function_at(chooser, lender);
    Window wider = chooser->layout.windows[lender];
    uint32_t island = wider.start + wider.used;
    wider.used += JUMP_BYTES;
    if (!wider.is_chosen || wider.used < 2 * JUMP_BYTES || !is_in_reach(from, island) ||
        function->has_computed_jump || wider.start + wider.used > function->end ||
        cover(chooser->survey, function, MAX(wider.used, wider.end - wider.start), &wider) ||
        wider.end - function->start > SURVEY_HEAD_BYTES ||
        stranded_edge(chooser->survey, function, &wider))
        return 0;
    commit(chooser, lender, wider);
    return island;
}

/* For a short jump that ends at `from`, in or near function `index`. 0 if there is none. */
static uint32_t claim_island(Chooser *chooser, guint index, uint32_t from)
{
    Survey *survey = chooser->survey;
    for (uint32_t at = from - MIN(from, SHORT_REACH); is_in_reach(from, at); at++) {
        if (is_spare(survey, at, at + JUMP_BYTES)) {
            survey_mark(survey, at, at + JUMP_BYTES, 0, MARK_SPARE);
            return at;
        }
    }
    while (index > 0 && function_at(chooser, index)->start + SHORT_REACH > from)
        index--;
    uint32_t island = 0;
    for (; !island && index < survey->functions->len &&
           function_at(chooser, index)->start < from + SHORT_REACH;
         index++)
        island = borrow_island(chooser, index, from);
    return island;
}

static Redirection redirection_of(guint index, const Window *window, const Edge *edge)
{
    uint32_t moved = window->end > window->start ? MAX(edge->target, window->start) : 0;
    return (Redirection){edge->source, index, moved, 0};
}

/* Finds every island that `window` needs, and chooses it if there are enough. */
static bool choose_with_islands(Chooser *chooser, guint index, Window window)
{
    Survey *survey = chooser->survey;
    const Function *function = function_at(chooser, index);
    survey_mark(survey, window.start, window.start + window.used, 0, MARK_SPARE);
    if (window.used == SHORT_JUMP_BYTES) {
        window.island = claim_island(chooser, index, window.start + SHORT_JUMP_BYTES);
        if (!window.island)
            return false;
    }
    GArray *redirections = chooser->layout.redirections;
    guint before = redirections->len;
    SURVEY_FOR_EACH_EDGE (edge, survey, function) {
        if (!needs_island(survey, function, &window, edge))
            continue;
        Redirection redirection = redirection_of(index, &window, edge);
        redirection.island = claim_island(chooser, index, edge->source + edge->size);
        if (!redirection.island) {
            g_array_set_size(redirections, before);
            return false;
        }
        g_array_append_val(redirections, redirection);
    }
    commit(chooser, index, window);
    return true;
}

static Window empty_window(const Survey *survey, const Function *function)
{
    Instruction first;
    bool is_marked = survey_decode(survey, function->start, &first) && first.is_landing_mark;
    uint32_t start = is_marked ? instruction_end(&first) : function->start;
    return (Window){.start = start, .end = start};
}

static Window window_for_jump(const Survey *survey, const Function *function, uint32_t jump_bytes)
{
    Window window = empty_window(survey, function);
    window.used = jump_bytes;
    if (function->is_undecodable || window.start >= function->end)
        window.refusal = UNDECODABLE;
    else if (function->has_label_at_start)
        window.refusal = LABEL_AT_START;
    else if (window.start != function->start && (survey_marks(survey, window.start) & MARK_PINNED))
        window.refusal = ENTERED_WITHIN;
    else
        window.refusal = cover(survey, function, jump_bytes, &window);
    if (!window.refusal)
        take_in_loops(survey, function, &window);
    return window;
}

static void choose_if_plain(Chooser *chooser, guint index)
{
    const Function *function = function_at(chooser, index);
    Window window = window_for_jump(chooser->survey, function, JUMP_BYTES);
    if (!window.refusal && !stranded_edge(chooser->survey, function, &window))
        commit(chooser, index, window);
}

static void choose_by_any_means(Chooser *chooser, guint index)
{
    const Survey *survey = chooser->survey;
    const Function *function = function_at(chooser, index);
    Window far = window_for_jump(survey, function, JUMP_BYTES);
    if (!far.refusal && choose_with_islands(chooser, index, far))
        return;
    Window near = window_for_jump(survey, function, SHORT_JUMP_BYTES);
    if (!near.refusal && choose_with_islands(chooser, index, near))
        return;
    /* If every caller is known, they can be sent to the stub and the function left as it is. */
    Window none = {.start = function->start, .end = function->start};
    if (!function->is_undecodable && !(survey_marks(survey, function->start) & MARK_PINNED) &&
        choose_with_islands(chooser, index, none))
        return;
    chooser->layout.windows[index].refusal = far.refusal ?: LOOPS_BACK;
}

/* Only now is it known which branches move, and so reach anywhere. */
static void redirect_the_rest(Chooser *chooser, guint index)
{
    const Function *function = function_at(chooser, index);
    const Window *window = &chooser->layout.windows[index];
    SURVEY_FOR_EACH_EDGE (edge, chooser->survey, function)
        if (must_redirect(chooser->survey, function, window, edge) &&
            !needs_island(chooser->survey, function, window, edge))
            g_array_append_vals(chooser->layout.redirections,
                                (Redirection[]){redirection_of(index, window, edge)}, 1);
}

Layout windows_choose(Survey *survey, uint64_t only)
{
    guint count = survey->functions->len;
    Chooser chooser = {survey,
                       {g_new0(Window, count), g_array_new(false, false, sizeof(Redirection))}};
    /* The plain cases first, which have the first claim on their padding and can then lend. */
    void (*const rounds[])(Chooser *, guint) = {choose_if_plain, choose_by_any_means};
    for (size_t round = 0; round < G_N_ELEMENTS(rounds); round++) {
        for (guint i = 0; i < count; i++) {
            const Function *function = function_at(&chooser, i);
            if ((only ? function->start == only : function->is_entry) &&
                !chooser.layout.windows[i].is_chosen)
                rounds[round](&chooser, i);
        }
    }
    for (guint i = 0; i < count; i++)
        if (chooser.layout.windows[i].is_chosen)
            redirect_the_rest(&chooser, i);
    return chooser.layout;
}

void layout_clear(Layout *layout)
{
    g_clear_pointer(&layout->windows, g_free);
    g_clear_pointer(&layout->redirections, g_array_unref);
}
