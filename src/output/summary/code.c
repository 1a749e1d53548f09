/* What the hottest loop, or else the hottest function, is bound by. */
#include "analysis/code/wording.h"
#include "analysis/phrases.h"
#include "output/summary/sections.h"
#include "output/text.h"

#define LEAST_SHARE 0.1
#define LEAST_SAMPLES 30

static char *name_of(const Screen *screen, uint32_t function_id)
{
    const Terminal *terminal = screen->terminal;
    g_autofree char *safe = text_escape(screen->result->functions[function_id].name);
    return text_shorten_function(safe, terminal->width / 3, terminal->glyphs->ellipsis);
}

/* An iterator's loop says little without the function that it is inlined in. */
static char *describe_loop(const Screen *screen, const HotLoop *hot)
{
    const CodeRoutine *routine = hot->host->routine;
    g_autofree char *place = code_loop_place(screen->result, routine, hot->loop);
    g_autofree char *name = name_of(screen, hot->loop->place.function_id);
    if (hot->loop->place.function_id == routine->stored->function_id)
        return g_strdup_printf("The loop in %s (%s)", name, place);
    g_autofree char *host = name_of(screen, routine->stored->function_id);
    return g_strdup_printf("The loop in %s (%s), inlined in %s,", name, place, host);
}

/* Takes `subject`. */
static void put_verdict(const Screen *screen, char *subject, const CodeMix *mix)
{
    Terminal *terminal = screen->terminal;
    g_autofree char *parts = code_mix_phrase(mix, mix->all.amount);
    g_autofree char *text = g_strdup_printf("%s is an estimated %s.", subject, parts);
    terminal_move_to(terminal, SCREEN_INDENT);
    terminal_paragraph(terminal, STYLE_PLAIN, text);
    g_free(subject);
}

static bool is_telling(const Screen *screen, const CodeMix *mix)
{
    return mix->all.samples >= LEAST_SAMPLES &&
           share_of(mix->all.amount, screen->program_ns) >= LEAST_SHARE;
}

void screen_put_code(const Screen *screen)
{
    if (screen->result->routine_count <= 1 || screen->overview->hottest->len == 0)
        return;
    g_autoptr(CodeProfile) profile = code_profile_new(screen->selection);
    code_profile_keep_hot(profile, LEAST_SHARE / 2);
    /* If the result is damaged, the findings say so. */
    if (!code_profile_weigh(profile, NULL))
        return;
    const Highlight *top = &g_array_index(screen->overview->hottest, Highlight, 0);
    const CodeMix *own = &profile->functions[top->function_id];
    g_autoptr(GArray) loops = code_profile_loops(profile);
    const HotLoop *hot = loops->len > 0 ? &g_array_index(loops, HotLoop, 0) : NULL;
    if (hot && is_telling(screen, &hot->time->self) && hot->time->self.all.amount >= top->ns / 2)
        put_verdict(screen, describe_loop(screen, hot), &hot->time->self);
    else if (is_telling(screen, own) && own->all.amount >= top->ns - top->ns / 10)
        put_verdict(screen, name_of(screen, top->function_id), own);
}
