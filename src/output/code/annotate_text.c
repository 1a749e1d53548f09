/* Instructions in the order of their addresses. Wherever the source line changes, it stands beside
 * them, or on a narrow terminal above them. */
#include "analysis/code/wording.h"

#include "analysis/keys.h"
#include "output/code/excerpt.h"
#include "output/screen.h"

#define BRIEF_PARTS 5
#define LEAST_PART_SHARE 0.01
#define HOT_SHARE 0.1
#define LEAST_CALLEE_SHARE 0.02 /* less is mostly interrupts */
#define LEAST_WIDTH_BESIDE 110
#define WIDEST_SOURCE 80
#define LEAST_NAME_WIDTH 12
#define WIDEST_NAME 60
#define WIDEST_PLACE 20
#define CLASS_WIDTH 7
#define EVENTS_WIDTH 7
#define WIDEST_EVENT 14
#define LEAST_TEXT_WIDTH 30
#define USUAL_TEXT_WIDTH 40
#define LEAST_ORIGIN_WIDTH 20
#define NARROW_LANES 3
#define WIDE_LANES 6

typedef struct {
    Terminal *terminal;
    const Annotation *annotation;
    const Result *result;
    const AnnotatedPart *part;
    const CodeRoutine *routine;
    const Excerpt *excerpt;
    GHashTable *line_totals; /* from a ResultFrame to its LineTotal */
    bool *is_announced;      /* by loop */
    uint32_t origin;         /* of the last instruction that was put */

    bool has_total, has_sampled;
    unsigned events;
    int place_width, address_width;
    /* Columns. Where the source stands above, `figures` is 0; where origins do, `origins` is. */
    int figures, arrows, text, origins;
} Listing;

typedef struct {
    ResultFrame place;
    int64_t total;
    bool is_told;
} LineTotal;

static GHashTable *sum_lines(const AnnotatedPart *part)
{
    GHashTable *lines = g_hash_table_new_full(hash_frame_key, frame_keys_are_equal, g_free, NULL);
    for (uint32_t i = 0; i < part->time->routine->count; i++) {
        LineTotal blank = {code_place_of(part->time->routine, i)};
        LineTotal *line = g_hash_table_lookup(lines, &blank);
        if (!line)
            g_hash_table_add(lines, line = g_memdup2(&blank, sizeof blank));
        if (part->is_subject[i])
            line->total += MIN(part->time->instructions[i].total, part->total - line->total);
    }
    return lines;
}

static Measure measure_of(const Listing *listing)
{
    return listing->annotation->selection->measure;
}

static Measure event_at(const Listing *listing, unsigned index)
{
    return g_array_index(listing->annotation->events, AnnotatedEvent, index).selection->measure;
}

static char *event_heading(const Listing *listing, unsigned index)
{
    g_autofree char *name = text_escape(measure_name(event_at(listing, index)));
    return text_cut_end(name, WIDEST_EVENT, listing->terminal->glyphs->ellipsis);
}

static int event_width(const Listing *listing, unsigned index)
{
    g_autofree char *heading = event_heading(listing, index);
    return MAX(text_width(heading), EVENTS_WIDTH);
}

static int place_column(const Listing *listing)
{
    return DRAWING_SHARE_WIDTH + drawing_amount_width(measure_of(listing)) + 2;
}

static int source_column(const Listing *listing)
{
    return place_column(listing) + listing->place_width + 2;
}

/* Only the number, within the annotated function's file. */
static char *place_text(const Listing *listing, ResultFrame place)
{
    if (!place.file_id || !place.line)
        return g_strdup("");
    return place.file_id == listing->result->functions[listing->part->function_id].file_id
               ? g_strdup_printf("%u", place.line)
               : text_source_line(listing->result->files[place.file_id].path, place.line);
}

/* "in step, from line 41"; NULL for code that is not inlined. */
static char *origin_text(const Listing *listing, uint32_t origin_index)
{
    const CodeOrigin *origin = code_origin(listing->routine, origin_index), *outer = origin;
    if (!origin->parent)
        return NULL;
    while (outer->parent &&
           (outer == origin || outer->frame.function_id != listing->part->function_id))
        outer = code_origin(listing->routine, outer->parent);
    g_autofree char *place = place_text(listing, outer->frame);
    const char *link = !*place ? "" : strchr(place, ':') ? ", from " : ", from line ";
    int room = listing->origins
                   ? listing->terminal->width - listing->origins
                   : (listing->figures ? listing->arrows - 1 : listing->terminal->width) -
                         source_column(listing);
    room -= text_width("in ") + text_width(link) + text_width(place);
    g_autofree char *safe = text_escape(listing->result->functions[origin->frame.function_id].name);
    g_autofree char *name = text_shorten_function(safe, CLAMP(room, LEAST_NAME_WIDTH, WIDEST_NAME),
                                                  listing->terminal->glyphs->ellipsis);
    return g_strconcat("in ", name, link, place, NULL);
}

static void put_cell(const Listing *listing, Style style, const char *text, int width)
{
    terminal_put_right(listing->terminal, style, text, width);
    terminal_move_to(listing->terminal, listing->terminal->column + 1);
}

static void put_amount(const Listing *listing, Style style, int64_t amount)
{
    put_cell(listing, style, amount ? drawing_amount(measure_of(listing), amount).text : "",
             drawing_amount_width(measure_of(listing)));
}

static void put_share(const Listing *listing, int64_t amount)
{
    double share = share_of(amount, listing->annotation->whole);
    Style style = share_of(amount, listing->part->total) >= HOT_SHARE ? STYLE_FAILURE : STYLE_PLAIN;
    put_cell(listing, style, share > 0 ? units_share(share).text : "", DRAWING_SHARE_WIDTH);
}

static void put_divider(const Listing *listing)
{
    if (!listing->figures)
        return;
    terminal_move_to(listing->terminal, listing->figures - 2);
    put_cell(listing, STYLE_FAINT, listing->terminal->glyphs->upright, 1);
}

/* Takes `arrows`. */
static void put_arrows(const Listing *listing, char *arrows)
{
    terminal_move_to(listing->terminal, listing->arrows);
    terminal_put(listing->terminal, STYLE_ACCENT,
                 strspn(arrows, " ") < strlen(arrows) ? arrows : "");
    terminal_move_to(listing->terminal, listing->text);
    g_free(arrows);
}

/* A line's weight is given where it first comes. */
static void put_source(const Listing *listing, uint32_t index, int end)
{
    Terminal *terminal = listing->terminal;
    ResultFrame place = code_place_of(listing->routine, index);
    LineTotal *line = g_hash_table_lookup(listing->line_totals, &place);
    put_share(listing, line->is_told ? 0 : line->total);
    put_amount(listing, STYLE_PLAIN, line->is_told ? 0 : line->total);
    g_autofree char *label = place_text(listing, place);
    g_autofree char *fitted =
        text_shorten_source_line(label, listing->place_width, terminal->glyphs->ellipsis);
    put_cell(listing, STYLE_FAINT, fitted, listing->place_width);
    terminal_move_to(terminal, terminal->column + 1);
    g_autofree char *text = g_strdup(annotation_source(listing->annotation, place) ?: "");
    bool is_new = !line->is_told && listing->part->is_subject[index];
    drawing_put_fitted(terminal, is_new ? STYLE_STRONG : STYLE_FAINT,
                       g_strdelimit(g_strstrip(text), "\t", ' '), text_cut_end, end);
    line->is_told = true;
}

static void put_origin(const Listing *listing, const char *text, int column)
{
    terminal_move_to(listing->terminal, column);
    drawing_put_fitted(listing->terminal, STYLE_FAINT, text, text_cut_end,
                       listing->terminal->width);
}

static void put_figures(const Listing *listing, uint32_t index)
{
    const InstructionTime *time = &listing->part->time->instructions[index];
    bool is_subject = listing->part->is_subject[index];
    put_share(listing, !is_subject ? 0 : listing->has_total ? time->total : time->self.amount);
    put_amount(listing, is_subject ? STYLE_PLAIN : STYLE_FAINT, time->self.amount);
    if (listing->has_total)
        put_amount(listing, STYLE_PLAIN, time->total > time->self.amount ? time->total : 0);
    if (listing->has_sampled)
        put_amount(listing, STYLE_FAINT, time->sampled.amount);
    for (unsigned i = 0; i < listing->events; i++) {
        int64_t count = annotation_events(listing->annotation, i, listing->part, index);
        put_cell(listing, STYLE_PLAIN, count ? units_compact(count).text : "",
                 event_width(listing, i));
    }
    CodeClass class = listing->routine->facts[index].class;
    put_cell(listing, drawing_style_of(class), time->self.amount ? code_class_name(class) : "",
             CLASS_WIDTH);
}

static bool is_same_call(const CodeOrigin *a, const CodeOrigin *b)
{
    return a->parent == b->parent && a->frame.function_id == b->frame.function_id;
}

/* A line that stands above an instruction, and may reach across the figures. */
static void put_remark(const Listing *listing, uint32_t index, Style style, const char *text,
                       int column)
{
    Terminal *terminal = listing->terminal;
    terminal_move_to(terminal, column);
    drawing_put_fitted(terminal, style, text, text_cut_end,
                       listing->figures ? listing->arrows - 1 : terminal->width);
    if (terminal->column < listing->figures - 2)
        put_divider(listing);
    if (listing->figures)
        put_arrows(listing, excerpt_arrows_above(listing->excerpt, index, terminal->glyphs));
    terminal_end_line(terminal);
}

/* Leaves the line open if the instruction is to stand beside it. */
static void put_context(const Listing *listing, uint32_t index, const char *origin)
{
    Terminal *terminal = listing->terminal;
    ResultFrame place = code_place_of(listing->routine, index);
    const LineTotal *line = g_hash_table_lookup(listing->line_totals, &place);
    if (origin && !listing->origins && !line->is_told)
        put_remark(listing, index, STYLE_FAINT, origin, source_column(listing));
    put_source(listing, index, listing->figures ? listing->figures - 3 : terminal->width);
    if (!listing->figures)
        terminal_end_line(terminal);
}

static void put_instruction(Listing *listing, uint32_t index)
{
    Terminal *terminal = listing->terminal;
    const StoreInstruction *instruction = &listing->routine->instructions[index];
    const CodeOrigin *origin = code_origin(listing->routine, instruction->origin);
    bool is_new_call = !is_same_call(origin, code_origin(listing->routine, listing->origin));
    g_autofree char *inlining = is_new_call ? origin_text(listing, instruction->origin) : NULL;
    if (instruction->origin != listing->origin && origin->frame.line)
        put_context(listing, index, inlining);
    listing->origin = instruction->origin;

    put_divider(listing);
    put_figures(listing, index);
    put_cell(listing, STYLE_FAINT, code_address(instruction->address).text + strlen("0x"),
             listing->address_width);
    put_arrows(listing, excerpt_arrows_at(listing->excerpt, index, terminal->glyphs));
    bool has_origin = inlining && listing->origins;
    bool is_hot =
        share_of(listing->part->time->instructions[index].total, listing->part->total) >= HOT_SHARE;
    drawing_put_fitted(terminal,
                       !listing->part->is_subject[index] ? STYLE_FAINT
                       : is_hot                          ? STYLE_STRONG
                                                         : STYLE_PLAIN,
                       instruction->text, text_cut_end,
                       has_origin ? listing->origins - 2 : terminal->width);
    if (has_origin)
        put_origin(listing, inlining, listing->origins);
    terminal_end_line(terminal);
}

/* Says what the loops around an instruction are, unless that has been said. */
static void announce_loops(const Listing *listing, uint32_t id, uint32_t index)
{
    const CodeLoop *loop = &listing->routine->loops[id];
    if (!id || listing->is_announced[id])
        return;
    listing->is_announced[id] = true;
    const LoopTime *loops = listing->part->time->loops, *time = &loops[id];
    if (loops[loop->parent].total > time->total)
        announce_loops(listing, loop->parent, index);
    g_autofree char *place = code_loop_place(listing->result, listing->routine, loop);
    g_autofree char *mix = code_mix_phrase(&time->self, time->self.all.amount);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%sloop at %s", loop->parent ? "inner " : "", place);
    if (time->total > 0)
        g_string_append_printf(text, ", %s", drawing_amount(measure_of(listing), time->total).text);
    if (*mix && time->self.all.amount >= time->total / 2)
        g_string_append_printf(text, ": %s", mix);
    int above = MIN(listing->text, listing->terminal->width - (int)text->len);
    put_remark(listing, index, STYLE_ACCENT, text->str,
               listing->figures ? place_column(listing) : above);
}

/* Returns the first instruction after it. */
static uint32_t put_fold(Listing *listing, uint32_t first)
{
    Terminal *terminal = listing->terminal;
    uint32_t end = first;
    int64_t total = 0;
    for (; end < listing->routine->count && !listing->excerpt->is_shown[end]; end++)
        if (listing->part->is_subject[end])
            total +=
                MIN(listing->part->time->instructions[end].total, listing->part->total - total);
    put_divider(listing);
    put_share(listing, total);
    put_arrows(listing, excerpt_arrows_above(listing->excerpt, first, terminal->glyphs));
    g_autofree char *text =
        g_strdup_printf("%s %s instructions", terminal->glyphs->gap, units_count(end - first).text);
    drawing_put_fitted(terminal, STYLE_FAINT, text, text_cut_end, terminal->width);
    terminal_end_line(terminal);
    listing->origin = 0;
    return end;
}

static void put_headings(const Listing *listing)
{
    Terminal *terminal = listing->terminal;
    int amount_width = drawing_amount_width(measure_of(listing));
    if (listing->figures) {
        put_cell(listing, STYLE_ACCENT, "Share", DRAWING_SHARE_WIDTH);
        put_cell(listing, STYLE_ACCENT, "Total", amount_width);
        put_cell(listing, STYLE_ACCENT, "Line", listing->place_width);
        terminal_put(terminal, STYLE_ACCENT, " Source");
        put_divider(listing);
    }
    put_cell(listing, STYLE_ACCENT, "Share", DRAWING_SHARE_WIDTH);
    put_cell(listing, STYLE_ACCENT, "Self", amount_width);
    if (listing->has_total)
        put_cell(listing, STYLE_ACCENT, "Total", amount_width);
    if (listing->has_sampled)
        put_cell(listing, STYLE_ACCENT, "Landed", amount_width);
    for (unsigned i = 0; i < listing->events; i++) {
        g_autofree char *heading = event_heading(listing, i);
        put_cell(listing, STYLE_ACCENT, heading, event_width(listing, i));
    }
    put_cell(listing, STYLE_ACCENT, "Class", CLASS_WIDTH);
    put_cell(listing, STYLE_ACCENT, "At", listing->address_width);
    terminal_move_to(terminal, listing->text);
    drawing_put_fitted(terminal, STYLE_ACCENT, "Instruction", text_cut_end, terminal->width);
    terminal_end_line(terminal);
}

static void put_title(const Listing *listing)
{
    Terminal *terminal = listing->terminal;
    const Result *result = listing->result;
    const AnnotatedPart *part = listing->part;
    const StoreRoutine *stored = listing->routine->stored;
    const ResultFunction *function = &result->functions[part->function_id];
    drawing_put_fitted(terminal, STYLE_STRONG, function->name, text_shorten_function,
                       MIN(terminal->width, WIDEST_NAME));
    if (part->function_id != stored->function_id) {
        g_autofree char *safe = text_escape(result->functions[stored->function_id].name);
        g_autofree char *host =
            text_shorten_function(safe, terminal->width / 2, terminal->glyphs->ellipsis);
        screen_put_fact(terminal, STYLE_PLAIN, "inlined in %s", host);
    }
    g_autofree char *place =
        function->file_id ? text_source_line(result->files[function->file_id].path, function->line)
                          : NULL;
    if (place)
        screen_put_fact(terminal, STYLE_PLAIN, "%s", place);
    screen_put_fact(terminal, STYLE_PLAIN, "%s at %s", result->modules[stored->module_id].name,
                    code_address(stored->address).text);
    screen_put_fact(terminal, STYLE_PLAIN, "%s in its code",
                    drawing_amount(measure_of(listing), part->self).text);
    terminal_end_line(terminal);
}

/* What the shown instructions need. */
typedef struct {
    int source, text;
    bool has_lines, has_inlining;
} Needs;

static Needs measure_shown(Listing *listing)
{
    Needs needs = {sizeof "Source"};
    listing->place_width = (int)strlen("Line");
    for (uint32_t i = 0; i < listing->routine->count; i++) {
        if (!listing->excerpt->is_shown[i])
            continue;
        const StoreInstruction *instruction = &listing->routine->instructions[i];
        const InstructionTime *time = &listing->part->time->instructions[i];
        ResultFrame place = code_place_of(listing->routine, i);
        g_autofree char *label = place_text(listing, place);
        const char *source = annotation_source(listing->annotation, place) ?: "";
        listing->place_width = CLAMP(text_width(label), listing->place_width, WIDEST_PLACE);
        listing->address_width = (int)MAX(strlen(code_address(instruction->address).text) - 2, 2);
        listing->has_total |=
            share_of(time->total - time->self.amount, listing->part->total) >= LEAST_CALLEE_SHARE;
        needs.source =
            MAX(needs.source, (int)MIN(strlen(source + strspn(source, " \t")), WIDEST_SOURCE));
        needs.text = MAX(needs.text, (int)strlen(instruction->text));
        needs.has_lines |= place.line != 0;
        needs.has_inlining |= code_origin(listing->routine, instruction->origin)->parent != 0;
    }
    return needs;
}

/* As room allows, in this order: instructions, events, source beside them, origins, raw samples. */
static void lay_out(Listing *listing)
{
    Needs needs = measure_shown(listing);
    int width = listing->terminal->width, amount = drawing_amount_width(measure_of(listing)) + 1;
    int figures = DRAWING_SHARE_WIDTH + 1 + amount * (1 + listing->has_total) + CLASS_WIDTH + 1 +
                  listing->address_width + 1;
    int arrows = excerpt_arrows_width(listing->excerpt) + 1;
    while (listing->events < listing->annotation->events->len &&
           figures + event_width(listing, listing->events) + 1 + arrows + LEAST_TEXT_WIDTH <= width)
        figures += event_width(listing, listing->events++) + 1;

    int text = MIN(needs.text, USUAL_TEXT_WIDTH), room = width - figures - arrows - text;
    int labels = DRAWING_SHARE_WIDTH + 1 + amount + listing->place_width + 2 + 3;
    if (needs.has_lines && width >= LEAST_WIDTH_BESIDE &&
        room - labels >= MIN(needs.source, LEAST_TEXT_WIDTH - 6)) {
        int spare = room - labels - (needs.has_inlining ? LEAST_ORIGIN_WIDTH * 3 / 2 : 0);
        int source = spare >= LEAST_TEXT_WIDTH ? spare : room - labels;
        listing->figures =
            labels + MIN(MAX(needs.source, needs.has_inlining * LEAST_TEXT_WIDTH), source);
        room -= listing->figures;
    }
    int for_origins =
        needs.has_inlining && room >= LEAST_ORIGIN_WIDTH + 2 ? LEAST_ORIGIN_WIDTH * 3 / 2 : 0;
    listing->has_sampled = listing->annotation->profile->skids && width >= LEAST_WIDTH_BESIDE &&
                           room - for_origins >= amount;
    listing->arrows = listing->figures + figures + (listing->has_sampled ? amount : 0);
    listing->text = listing->arrows + arrows;
    listing->origins = for_origins ? listing->text + text + 2 : 0;
}

/* Returns whether it left anything out. */
static bool put_part(const Annotation *annotation, const AnnotatedPart *part, CodeTextLimits limits,
                     Terminal *terminal)
{
    const CodeRoutine *routine = part->time->routine;
    g_autoptr(Excerpt) excerpt =
        excerpt_new(part, limits, terminal->width < LEAST_WIDTH_BESIDE ? NARROW_LANES : WIDE_LANES);
    g_autoptr(GHashTable) line_totals = sum_lines(part);
    g_autofree bool *is_announced = g_new0(bool, routine->loop_count);
    Listing listing = {terminal,    annotation,  annotation->selection->result,
                       part,        routine,     excerpt,
                       line_totals, is_announced};
    lay_out(&listing);
    put_title(&listing);
    put_headings(&listing);
    bool has_folds = false;
    for (uint32_t i = 0; i < routine->count;) {
        if (excerpt->is_shown[i]) {
            announce_loops(&listing, routine->facts[i].loop, i);
            put_instruction(&listing, i++);
        } else {
            i = put_fold(&listing, i);
            has_folds = true;
        }
    }
    return has_folds;
}

void draw_annotation(const Annotation *annotation, CodeTextLimits limits, Terminal *terminal)
{
    const AnnotatedPart *parts = (const AnnotatedPart *)annotation->parts->data;
    unsigned shown = 0, count = annotation->parts->len;
    bool has_folds = false;
    for (; shown < count; shown++) {
        bool is_notable = share_of(parts[shown].total, parts[0].total) >= LEAST_PART_SHARE;
        if (!limits.all && shown > 0 && (shown >= BRIEF_PARTS || !is_notable))
            break;
        if (shown > 0)
            terminal_end_line(terminal);
        has_folds |= put_part(annotation, &parts[shown], limits, terminal);
    }
    if (count > 0 && annotation->lines->len > 0)
        terminal_end_line(terminal);
    draw_source_lines(annotation, terminal);
    if (count == 0 && annotation->lines->len == 0)
        terminal_paragraph(terminal, STYLE_PLAIN, "No instructions.");
    if (terminal->out && (has_folds || shown < count)) {
        g_autofree char *others =
            g_strdup_printf("--all shows every instruction, and %u more %s of code.", count - shown,
                            count - shown == 1 ? "stretch" : "stretches");
        terminal_end_line(terminal);
        terminal_paragraph(terminal, STYLE_FAINT,
                           shown < count ? others : "--all shows every instruction.");
    }
}
