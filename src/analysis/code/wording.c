#include "analysis/code/wording.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/phrases.h"
#include "analysis/tally.h"
#include "analysis/timeless.h"

#define NOTABLE_GAP 0.05
#define NOTABLE_PART 0.1
#define MOST_PARTS 3

Figure code_address(uint64_t address)
{
    Figure figure;
    g_snprintf(figure.text, sizeof figure.text, "0x%" PRIx64, address);
    return figure;
}

Cell code_address_cell(Table *table, uint64_t address)
{
    return (Cell){.text = table_keep(table, g_strdup(code_address(address).text))};
}

Cell code_loop_cell(Table *table, const CodeRoutine *routine, uint32_t loop_id)
{
    uint32_t head = routine->loops[loop_id].head;
    return loop_id ? code_address_cell(table, routine->instructions[head].address) : (Cell){0};
}

char *code_frame_phrase(const Result *result, ResultFrame frame)
{
    g_autofree char *line = phrase_place(result, &frame);
    return g_strconcat(result->functions[frame.function_id].name, line, NULL);
}

char *code_loop_place(const Result *result, const CodeRoutine *routine, const CodeLoop *loop)
{
    if (!loop->place.file_id || !loop->place.line)
        return g_strdup(code_address(routine->instructions[loop->head].address).text);
    g_autofree char *file = g_path_get_basename(result->files[loop->place.file_id].path);
    return loop->last_line > loop->place.line
               ? g_strdup_printf("%s:%u-%u", file, loop->place.line, loop->last_line)
               : g_strdup_printf("%s:%u", file, loop->place.line);
}

const char *code_width_phrase(StoreWidth width)
{
    static const char *const phrases[STORE_WIDTHS] = {[STORE_WIDTH_128] = "128-bit",
                                                      [STORE_WIDTH_256] = "256-bit",
                                                      [STORE_WIDTH_512] = "512-bit"};
    return phrases[width] ?: code_width_name(width);
}

char *code_mix_phrase(const CodeMix *mix, int64_t whole)
{
    enum {
        FIRST_WIDTH = CODE_CLASSES,
        UNKNOWN = FIRST_WIDTH + STORE_WIDTHS,
        PARTS
    };
    int64_t parts[PARTS] = {[UNKNOWN] = whole - mix->all.amount};
    memcpy(parts, mix->by_class, sizeof mix->by_class);
    for (int width = STORE_WIDTH_X87; width < STORE_WIDTHS; width++)
        parts[CODE_FLOAT] -= parts[FIRST_WIDTH + width] = mix->by_width[width];

    GString *phrase = g_string_new(NULL);
    for (int i = 0; i < MOST_PARTS; i++) {
        uint32_t part = index_of_greatest(parts, PARTS);
        if (!(share_of(parts[part], whole) >= NOTABLE_PART))
            break;
        g_string_append_printf(phrase, "%s%s ", i ? ", " : "", percent_of(parts[part], whole).text);
        if (part == UNKNOWN)
            g_string_append(phrase, "without code");
        else if (part >= FIRST_WIDTH)
            g_string_append_printf(phrase, "%s float", code_width_phrase(part - FIRST_WIDTH));
        else
            g_string_append(phrase, code_class_name(part));
        parts[part] = 0;
    }
    return g_string_free(phrase, false);
}

char *code_explain_absence(const Result *result, uint32_t function_id)
{
    if (store_run_is_timeless(&result->run))
        return g_strdup("This result was imported from sums by stack, which hold no instructions. "
                        "`dwell run` records them.");
    if (function_id) {
        g_autofree char *why = result_explain_missing_code(result, function_id);
        return g_strdup_printf("There are no instructions of %s: %s.",
                               result->functions[function_id].name, why);
    }
    if (result->run.vector_bits == STORE_UNKNOWN)
        return g_strdup("This result is from a Dwell that kept no instructions. Record it again.");
    if (result->run.finished != 1)
        return g_strdup("This result holds no instructions so far.");
    return g_strdup("This result holds no instructions: too few samples fell in code that is in a "
                    "readable file. Record for longer, or with a higher -F.");
}

void code_note_skid(const CodeProfile *profile, Table *table)
{
    if (profile->skids)
        messages_add(table->notes, "These are estimates: a sample lands after the slow "
                                   "instruction, so it is blamed on the one that ran before.");
}

void code_warn_of_gaps(const CodeProfile *profile, Table *table)
{
    const Selection *selection = profile->selection;
    const Result *result = selection->result;
    if (result->routine_count <= 1) {
        g_ptr_array_add(table->warnings, code_explain_absence(result, 0));
        return;
    }
    g_autofree Tally *tallies = tally_functions(selection);
    g_autofree int64_t *gaps = g_new0(int64_t, result->function_count);
    int64_t all = 0, in_kernel = 0;
    for (uint32_t id = 1; id < result->function_count; id++) {
        all += gaps[id] = tallies[id].self.amount - profile->functions[id].all.amount;
        in_kernel += store_module_is_kernel(result_module_of(result, id)) ? gaps[id] : 0;
    }
    double share = share_of(all, selection->kept.amount);
    if (!(share >= NOTABLE_GAP))
        return;
    uint32_t greatest = index_of_greatest(gaps, result->function_count);
    g_autofree char *why =
        in_kernel > all / 2         ? g_strdup("Most is in the kernel, whose code is not kept.")
        : gaps[greatest] >= all / 4 ? code_explain_absence(result, greatest)
                                    : g_strdup("It is spread over functions that each had little.");
    messages_add(
        table->warnings,
        "%s of the %s is outside the stored code, so its classes and loops are unknown. %s",
        units_share(share).text, measure_facts(selection->measure)->noun, why);
}
