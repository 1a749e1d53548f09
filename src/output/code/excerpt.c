#include "output/code/excerpt.h"

#define MOST_LANES 8
#define HOT_SHARE 0.01
#define HOT_LOOP_SHARE 0.05
#define SHORT_STRETCH 48 /* a routine or a hot loop of no more instructions is shown whole */
#define CONTEXT 2
#define LEAST_FOLD 3

enum {
    MARK_ABOVE = 1 << 0, /* the lane's line goes on above the instruction */
    MARK_BELOW = 1 << 1,
    MARK_LANDS = 1 << 2,
    MARK_STARTS = 1 << 3,
};

static void show(Excerpt *excerpt, int64_t first, int64_t last)
{
    for (int64_t i = MAX(first, 0); i <= last && i < excerpt->routine->count; i++)
        excerpt->is_shown[i] = true;
}

static int hottest_first(const void *left, const void *right, void *times)
{
    int64_t a = ((InstructionTime *)times)[*(const uint32_t *)left].total;
    int64_t b = ((InstructionTime *)times)[*(const uint32_t *)right].total;
    return (a < b) - (a > b);
}

static void show_hot(Excerpt *excerpt, const AnnotatedPart *part, unsigned top)
{
    const CodeRoutine *routine = excerpt->routine;
    const InstructionTime *times = part->time->instructions;
    g_autoptr(GArray) ranked = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < routine->count; i++)
        if (part->is_subject[i] && times[i].total > 0)
            g_array_append_val(ranked, i);
    g_array_sort_with_data(ranked, hottest_first, (void *)times);
    for (unsigned rank = 0; rank < ranked->len; rank++) {
        uint32_t index = g_array_index(ranked, uint32_t, rank), id = routine->facts[index].loop;
        if (top ? rank >= top
                : rank > 0 && !(share_of(times[index].total, part->total) >= HOT_SHARE))
            break;
        show(excerpt, (int64_t)index - CONTEXT, (int64_t)index + CONTEXT);
        const CodeLoop *loop = &routine->loops[id];
        if (!top && id && loop->last - loop->first < SHORT_STRETCH &&
            share_of(part->time->loops[id].total, part->total) >= HOT_LOOP_SHARE)
            show(excerpt, loop->first, loop->last);
    }
}

static void choose(Excerpt *excerpt, const AnnotatedPart *part, CodeTextLimits limits)
{
    uint32_t count = excerpt->routine->count;
    if (limits.all || (!limits.top && count <= SHORT_STRETCH))
        show(excerpt, 0, count);
    else
        show_hot(excerpt, part, limits.top);
    for (uint32_t i = 0, hidden = 0; i <= count; i++) {
        if (i < count && !excerpt->is_shown[i]) {
            hidden++;
            continue;
        }
        if (hidden < LEAST_FOLD)
            show(excerpt, i - hidden, i);
        hidden = 0;
    }
}

static uint8_t *marks_of(const Excerpt *excerpt, uint32_t instruction)
{
    return &excerpt->marks[(size_t)instruction * MOST_LANES];
}

static int shortest_first(const void *left, const void *right, void *facts)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int64_t a_length = llabs((int64_t)((CodeFacts *)facts)[a].target - a);
    int64_t b_length = llabs((int64_t)((CodeFacts *)facts)[b].target - b);
    return (a_length > b_length) - (a_length < b_length);
}

static bool take_lane(Excerpt *excerpt, unsigned lane, uint32_t from, uint32_t to)
{
    uint32_t first = MIN(from, to), last = MAX(from, to);
    for (uint32_t i = first; i <= last; i++)
        if (marks_of(excerpt, i)[lane])
            return false;
    for (uint32_t i = first; i <= last; i++)
        marks_of(excerpt, i)[lane] = (i > first ? MARK_ABOVE : 0) | (i < last ? MARK_BELOW : 0);
    marks_of(excerpt, from)[lane] |= MARK_STARTS;
    marks_of(excerpt, to)[lane] |= MARK_LANDS;
    excerpt->lanes = MAX(excerpt->lanes, lane + 1);
    return true;
}

static void route_jumps(Excerpt *excerpt, unsigned most_lanes)
{
    const CodeFacts *facts = excerpt->routine->facts;
    g_autoptr(GArray) jumps = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < excerpt->routine->count; i++)
        if (excerpt->is_shown[i] && facts[i].target != CODE_NONE &&
            excerpt->is_shown[facts[i].target])
            g_array_append_val(jumps, i);
    g_array_sort_with_data(jumps, shortest_first, (void *)facts);
    for (unsigned i = 0; i < jumps->len; i++) {
        uint32_t from = g_array_index(jumps, uint32_t, i);
        for (unsigned lane = 0; lane < MIN(most_lanes, MOST_LANES); lane++)
            if (take_lane(excerpt, lane, from, facts[from].target))
                break;
    }
}

Excerpt *excerpt_new(const AnnotatedPart *part, CodeTextLimits limits, unsigned most_lanes)
{
    const CodeRoutine *routine = part->time->routine;
    Excerpt *excerpt = g_new(Excerpt, 1);
    *excerpt = (Excerpt){routine, g_new0(bool, routine->count), 0,
                         g_new0(uint8_t, (size_t)routine->count * MOST_LANES)};
    choose(excerpt, part, limits);
    route_jumps(excerpt, most_lanes);
    return excerpt;
}

void excerpt_free(Excerpt *excerpt)
{
    g_free(excerpt->is_shown);
    g_free(excerpt->marks);
    g_free(excerpt);
}

int excerpt_arrows_width(const Excerpt *excerpt)
{
    return (int)excerpt->lanes + 1;
}

char *excerpt_arrows_at(const Excerpt *excerpt, uint32_t instruction, const Glyphs *glyphs)
{
    GString *text = g_string_new(NULL);
    uint8_t ends = 0;
    for (unsigned lane = excerpt->lanes; lane-- > 0;) {
        uint8_t mark = marks_of(excerpt, instruction)[lane];
        if (mark & (MARK_STARTS | MARK_LANDS))
            g_string_append(text, mark & MARK_BELOW ? glyphs->top_corner : glyphs->bottom_corner);
        else
            g_string_append(text, ends ? glyphs->level : mark ? glyphs->upright : " ");
        ends |= mark & (MARK_STARTS | MARK_LANDS);
    }
    /* A jump that got no lane shows only which way it goes. */
    uint32_t target = excerpt->routine->facts[instruction].target;
    if (target != CODE_NONE && !(ends & MARK_STARTS))
        g_string_append(text, target <= instruction ? glyphs->up : glyphs->down);
    else
        g_string_append(text, ends & MARK_LANDS ? glyphs->arrowhead : ends ? glyphs->level : " ");
    return g_string_free(text, false);
}

char *excerpt_arrows_above(const Excerpt *excerpt, uint32_t instruction, const Glyphs *glyphs)
{
    GString *text = g_string_new(NULL);
    for (unsigned lane = excerpt->lanes; lane-- > 0;)
        g_string_append(text,
                        marks_of(excerpt, instruction)[lane] & MARK_ABOVE ? glyphs->upright : " ");
    return g_strchomp(g_string_free(text, false));
}
