/* The instructions of hot functions, with their loops and what each location is blamed on. All but
 * what the summary needs goes in the annex. Instructions, origins and loops are numbered through
 * all routines, from 1. */
#include <inttypes.h>
#include <string.h>

#include "analysis/code/atlas.h"
#include "output/page/parts.h"
#include "output/text.h"

/* A routine, and what to add to its own numbers to get the page's. */
typedef struct {
    const CodeRoutine *code;
    uint32_t instructions, origins, loops;
} Placed;

typedef struct {
    Page *page;
    CodeAtlas *atlas;
    Placed *placed; /* by routine id */
    uint32_t routine_count;
} Layout;

static bool place_routines(const Layout *layout, GError **error)
{
    Placed next = {.instructions = 1};
    for (uint32_t id = 1; id < layout->routine_count; id++) {
        if (!(next.code = code_atlas_routine(layout->atlas, id, error)))
            return false;
        layout->placed[id] = next;
        next.instructions += next.code->count;
        next.origins += next.code->listing->origins->len - 1;
        next.loops += next.code->loop_count - 1;
    }
    return true;
}

static uint32_t instruction_number(const Placed *placed, uint32_t instruction)
{
    return instruction == CODE_NONE ? 0 : placed->instructions + instruction;
}

/* For origins and loops, of which 0 is none. */
static uint32_t shifted(uint32_t id, uint32_t by)
{
    return id ? id + by : 0;
}

static uint32_t loop_of(const Placed *placed, uint32_t instruction)
{
    return shifted(placed->code->facts[instruction].loop, placed->loops);
}

/* It may be in another routine: a callee, or a function's cold part. 0 if that was not stored. */
static uint32_t target_of(const Layout *layout, const Placed *placed, uint32_t instruction)
{
    const CodeRoutine *code = placed->code;
    uint64_t address = code->instructions[instruction].target;
    uint32_t id =
        address ? code_atlas_find_address(layout->atlas, code->stored->module_id, address) : 0;
    const Placed *other = &layout->placed[id];
    return id ? instruction_number(other, code_instruction_at(other->code, address)) : 0;
}

/* Scalar code copies and masks whole registers, which must not pass for vector work. */
static StoreWidth width_of(const StoreInstruction *instruction)
{
    unsigned traits = instruction->traits & (STORE_ONLY_MOVES | STORE_LOADS | STORE_STORES);
    return traits == STORE_ONLY_MOVES ? STORE_WIDTH_NONE : instruction->width;
}

static void add_instructions(const Layout *layout, const Placed *placed, PageTable *table)
{
    const CodeRoutine *code = placed->code;
    for (uint32_t i = 0; i < code->count; i++) {
        const StoreInstruction *instruction = &code->instructions[i];
        const CodeFacts *facts = &code->facts[i];
        int64_t target = target_of(layout, placed, i);
        PAGE_ROW(table, instruction->size, instruction->flow, width_of(instruction), facts->class,
                 facts->access, shifted(instruction->origin, placed->origins), loop_of(placed, i),
                 target != 0, target ? target - instruction_number(placed, i) : 0);
    }
}

static void add_origins(const Placed *placed, PageTable *table)
{
    const GArray *origins = placed->code->listing->origins;
    for (unsigned i = 1; i < origins->len; i++) {
        const CodeOrigin *origin = &g_array_index(origins, CodeOrigin, i);
        PAGE_ROW(table, shifted(origin->parent, placed->origins), origin->frame.function_id,
                 origin->frame.file_id, origin->frame.line);
    }
}

static void add_loops(const Placed *placed, PageTable *table)
{
    for (uint32_t id = 1; id < placed->code->loop_count; id++) {
        const CodeLoop *loop = &placed->code->loops[id];
        PAGE_ROW(table, shifted(loop->parent, placed->loops), loop->depth,
                 instruction_number(placed, loop->head), loop->instructions, loop->width,
                 loop->is_irreducible, loop->place.function_id, loop->place.file_id,
                 loop->place.line, loop->last_line);
    }
}

/* A jump's text loses its target's address, which the viewer can work out and gzip cannot. */
static void append_text(GString *lines, const CodeRoutine *code, uint32_t instruction)
{
    g_autofree char *safe = text_escape(code->instructions[instruction].text);
    g_string_append(lines, safe);
    uint32_t target = code->facts[instruction].target;
    g_autofree char *ending =
        target == CODE_NONE ? NULL
                            : g_strdup_printf(" 0x%" PRIx64, code->instructions[target].address);
    if (ending && g_str_has_suffix(safe, ending))
        g_string_append_c(g_string_truncate(lines, lines->len - strlen(ending)), '\t');
    g_string_append_c(lines, '\n');
}

/* Its address is text, since a kernel's has more digits than a JavaScript number. */
static json_t *value_of_routine(const Placed *placed)
{
    const CodeRoutine *code = placed->code;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (uint32_t i = 0; i < code->count; i++)
        append_text(lines, code, i);
    return json_pack("{si so si si sb so}", "fn", code->stored->function_id, "address",
                     json_sprintf("0x%" PRIx64, code->stored->address), "first",
                     placed->instructions, "end", placed->instructions + code->count,
                     "isUnoptimised", code->stored->optimised == 0, "text",
                     json_string_nocheck(lines->str));
}

/* By name, since their numbers are no part of any format. */
static json_t *names_of_accesses(void)
{
    json_t *names = json_array();
    for (CodeAccess access = ACCESS_NONE; access <= ACCESS_CHASED; access++)
        json_array_append_new(names, json_string(code_access_name(access) ?: ""));
    return names;
}

static void add_routines(const Layout *layout)
{
    Page *annex = layout->page->annex;
    PageTable *instructions = page_table(
        annex, "instructions", "size flow width kind access +origin +loop hasTarget distance");
    PageTable *origins = page_table(annex, "origins", "+parent +fn +file +line");
    PageTable *loops =
        page_table(layout->page, "loops",
                   "+parent depth +head instructions width irreducible fn file line lastLine");
    page_add_blank_row(instructions);
    page_add_blank_row(origins);
    page_add_blank_row(loops);
    json_t *routines = json_array();
    for (uint32_t id = 1; id < layout->routine_count; id++) {
        add_instructions(layout, &layout->placed[id], instructions);
        add_origins(&layout->placed[id], origins);
        add_loops(&layout->placed[id], loops);
        json_array_append_new(routines, value_of_routine(&layout->placed[id]));
    }
    page_put(annex, "routines", routines);
    page_put(annex, "accesses", names_of_accesses());
}

/* The blamed instruction may be of a file in which no sample landed. */
static void note_files(Page *page, const CodeRoutine *code, uint32_t instruction)
{
    for (uint32_t id = code->instructions[instruction].origin; id;) {
        const CodeOrigin *origin = &g_array_index(code->listing->origins, CodeOrigin, id);
        page->file_has_time[origin->frame.file_id] = true;
        id = origin->parent;
    }
}

/* Each has the blame for a sample that is exact, and for one that lands late. */
static void add_locations(const Layout *layout)
{
    Page *page = layout->page;
    PageTable *kinds =
        page_table(page, "blamedKinds", "+location kind width loop lateKind lateWidth lateLoop");
    PageTable *blames = page_table(page->annex, "blames", "+location +at toLate toCaller");
    for (uint32_t id = 1; id < page->result->location_count; id++) {
        const Placed *placed = &layout->placed[code_atlas_find(layout->atlas, id)];
        uint64_t address = page->result->locations[id].address;
        uint32_t at = placed->code ? code_instruction_at(placed->code, address) : CODE_NONE;
        if (at == CODE_NONE)
            continue;
        CodeBlame exact = code_blame_at(placed->code, address, false);
        CodeBlame late = code_blame_at(placed->code, address, true);
        note_files(page, placed->code, late.instruction);
        PAGE_ROW(kinds, id, exact.class, exact.width, loop_of(placed, exact.instruction),
                 late.class, late.width, loop_of(placed, late.instruction));
        PAGE_ROW(blames, id, instruction_number(placed, at), (int64_t)late.instruction - at,
                 (int64_t)code_caller_at(placed->code, address) - at);
    }
}

/* By function, why it would have no instructions. There are few reasons. */
static void add_absences(Page *page)
{
    PageTable *table = page_table(page->annex, "absences", "reason");
    g_autoptr(GPtrArray) reasons = g_ptr_array_new_with_free_func(g_free);
    page_add_blank_row(table);
    for (uint32_t id = 1; id < page->result->function_count; id++) {
        g_autofree char *reason = result_explain_missing_code(page->result, id);
        unsigned index = reasons->len;
        if (!g_ptr_array_find_with_equal_func(reasons, reason, g_str_equal, &index))
            g_ptr_array_add(reasons, g_steal_pointer(&reason));
        PAGE_ROW(table, index);
    }
    page_put(page->annex, "absenceReasons", page_messages(reasons));
}

bool page_add_machine_code(Page *page, GError **error)
{
    g_autoptr(CodeAtlas) atlas = code_atlas_new(page->result);
    g_autofree Placed *placed = g_new0(Placed, page->result->routine_count);
    Layout layout = {page, atlas, placed, page->result->routine_count};
    if (!place_routines(&layout, error))
        return false;
    add_routines(&layout);
    add_locations(&layout);
    if (page->result->routine_count > 1)
        add_absences(page);
    return true;
}
