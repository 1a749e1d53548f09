#include "isa/survey.h"

#include <dwarf.h>

#include "isa/linkage.h"
#include "symbols/sections.h"

enum {
    /* Leaves room to place the stubs within the reach of a 32-bit distance. */
    HIGHEST_ADDRESS = 1 << 30,
};

/* One stretch of code while it is decoded. */
typedef struct {
    Function *function; /* NULL for the linker's stubs, and between functions */
    bool is_trusted;    /* these bytes are surely instructions */
    GArray *telling;    /* Instruction: those that branch, or hold an address */
} Stretch;

void survey_mark(Survey *survey, uint64_t start, uint64_t end, unsigned set, unsigned clear)
{
    for (uint64_t at = MAX(start, survey->low); at < MIN(end, survey->high); at++)
        survey->marks[at - survey->low] = (survey->marks[at - survey->low] | set) & ~clear;
}

static void pin(Survey *survey, uint64_t address)
{
    survey_mark(survey, address, address + 1, MARK_PINNED, 0);
}

bool survey_decode(const Survey *survey, uint64_t address, Instruction *out)
{
    return instruction_decode(elf_image_segment_at(survey->image, address), address, out);
}

static bool is_code(const ElfSection *section)
{
    const uint64_t flags = SHF_ALLOC | SHF_EXECINSTR;
    return (section->header.sh_flags & flags) == flags && section->data.size > 0;
}

static void take_branch(Survey *survey, const Stretch *stretch, const Instruction *branch)
{
    survey_mark(survey, branch->target, branch->target + 1,
                stretch->is_trusted ? MARK_TARGET : MARK_PINNED, 0);
    Function *from = stretch->function;
    if (!stretch->is_trusted || !from)
        return;
    bool is_inner = branch->target >= from->start && branch->target < from->end;
    Function *to = is_inner ? from : functions_find(survey->functions, branch->target);
    if (!to)
        return;
    if (!is_inner && branch->flow != FLOW_CALL && branch->target != to->start)
        from->rejoins = to->start;
    if (branch->target - to->start >= SURVEY_HEAD_BYTES)
        return;
    Edge edge = {branch->address, (uint32_t)branch->target,  to->first_edge,
                 branch->size,    branch->distance_size < 4, branch->flow == FLOW_CALL};
    to->first_edge = survey->edges->len;
    g_array_append_val(survey->edges, edge);
}

static void take_instruction(Survey *survey, const Stretch *stretch, const Instruction *instruction)
{
    if (instruction->is_direct) {
        take_branch(survey, stretch, instruction);
        return;
    }
    if (survey->is_at_fixed_address)
        pin(survey, instruction->constant);
    if (instruction->distance_size == 0)
        return;
    pin(survey, instruction->target);
    if (stretch->is_trusted && (instruction->flow != FLOW_ON || instruction->is_word_load) &&
        g_hash_table_contains(survey->slots, GSIZE_TO_POINTER(instruction->target)))
        g_array_append_val(survey->slot_uses, instruction->address);
}

/* Two neighbours in a table. Beside a place within a function, its start is a label too. */
static void compare_labels(Survey *survey, uint64_t one, uint64_t other)
{
    Function *function = functions_find(survey->functions, MIN(one, other));
    if (function && function->has_computed_jump && function->start == MIN(one, other) &&
        one != other && MAX(one, other) < function->end)
        function->has_label_at_start = true;
}

/* Any address that a function with a computed jump forms may be that of a table of distances. Its
 * length is not known, so it is read for as long as it leads to instructions. */
static void pin_jump_table(Survey *survey, uint64_t table, uint64_t next_table)
{
    Cursor rest = cursor_at(elf_image_segment_at(survey->image, table), table);
    for (uint64_t previous = 0;;) {
        uint64_t target = table + (uint64_t)cursor_signed(&rest, 4);
        if (rest.failed || target == table || !(survey_marks(survey, target) & MARK_INSTRUCTION))
            return;
        pin(survey, target);
        if (rest.rest.address <= next_table)
            compare_labels(survey, previous, target);
        previous = target;
    }
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static void pin_jump_tables(Survey *survey, GArray *tables)
{
    g_array_sort(tables, compare_addresses);
    for (guint i = 0; i < tables->len; i++) {
        uint64_t next = i + 1 < tables->len ? g_array_index(tables, uint64_t, i + 1) : UINT64_MAX;
        if (next != g_array_index(tables, uint64_t, i))
            pin_jump_table(survey, g_array_index(tables, uint64_t, i), next);
    }
}

/* Whether only a fault could throw in a range that has a landing pad. */
static bool guards_fault(const Survey *survey, uint64_t start, uint64_t end)
{
    bool may_fault = false;
    Instruction next;
    for (uint64_t at = start; at < end && survey_decode(survey, at, &next); at += next.size) {
        if (next.flow == FLOW_CALL)
            return false;
        may_fault |= next.may_fault;
    }
    return may_fault;
}

static void pin_landing_pads(Survey *survey, const Function *function)
{
    Cursor table =
        cursor_at(elf_image_segment_at(survey->image, function->handlers), function->handlers);
    uint8_t encoding = cursor_byte(&table);
    uint64_t base =
        encoding == DW_EH_PE_omit ? function->start : eh_frame_read_pointer(&table, encoding);
    if (cursor_byte(&table) != DW_EH_PE_omit)
        cursor_uleb(&table); /* where the types are */
    encoding = cursor_byte(&table);
    for (Cursor calls = cursor_split(&table, cursor_uleb(&table)); calls.rest.size > 0;) {
        uint64_t start = function->start + eh_frame_read_pointer(&calls, encoding);
        uint64_t end = start + eh_frame_read_pointer(&calls, encoding);
        uint64_t pad = eh_frame_read_pointer(&calls, encoding);
        cursor_uleb(&calls); /* the action */
        if (pad == 0)
            continue;
        pin(survey, base + pad);
        survey->throws_from_faults |= guards_fault(survey, start, end);
        range_index_add(survey->landing_pads, start, end, (uint32_t)(base + pad));
    }
}

/* How a stretch ends: from `padding` on there is only that, which nothing runs into if `is_shut`.
 */
typedef struct {
    uint32_t padding;
    bool is_shut;
} Tail;

static void decode_stretch(Survey *survey, Stretch *stretch, Span code, Tail *tail)
{
    g_array_set_size(stretch->telling, 0);
    for (uint64_t at = code.address; span_holds(code, at);) {
        Instruction instruction;
        if (!instruction_decode(code, at, &instruction)) {
            stretch->is_trusted = false;
            *tail = (Tail){(uint32_t)++at, false};
            continue;
        }
        survey->marks[at - survey->low] |= MARK_INSTRUCTION;
        at += instruction.size;
        if (!instruction.is_padding)
            *tail = (Tail){(uint32_t)at, instruction_ends_flow(&instruction)};
        if (instruction.distance_size > 0 || instruction.constant)
            g_array_append_val(stretch->telling, instruction);
        else if (instruction.flow == FLOW_JUMP && stretch->function)
            stretch->function->has_computed_jump = true;
    }
}

/* Adds to `tables` the addresses at which jump tables may lie. */
static void read_stretch(Survey *survey, Stretch stretch, Span code, Tail *tail, GArray *tables)
{
    decode_stretch(survey, &stretch, code, tail);
    Function *function = stretch.function;
    /* A table of constants may decode by chance, but seldom ends as code does. */
    if (function && function->may_be_data && !tail->is_shut)
        stretch.is_trusted = false;
    for (guint i = 0; i < stretch.telling->len; i++) {
        const Instruction *instruction = &g_array_index(stretch.telling, Instruction, i);
        take_instruction(survey, &stretch, instruction);
        if ((!function || function->has_computed_jump) && !instruction->is_direct &&
            instruction->distance_size > 0)
            g_array_append_val(tables, instruction->target);
    }
    if (function)
        function->is_undecodable = !stretch.is_trusted;
    if (function && function->handlers)
        pin_landing_pads(survey, function);
}

static Span part_of(Span whole, uint64_t start, uint64_t end)
{
    Cursor rest = cursor_at(whole, start);
    return cursor_split(&rest, end - start).rest;
}

static void read_section(Survey *survey, const ElfSection *section, GArray *tables)
{
    g_autoptr(GArray) telling = g_array_new(false, false, sizeof(Instruction));
    Span code = section->data;
    uint64_t end = code.address + code.size;
    uint64_t at = code.address;
    Tail tail = {(uint32_t)at, false};
    for (guint i = 0; i <= survey->functions->len; i++) {
        Function *function =
            i < survey->functions->len ? &g_array_index(survey->functions, Function, i) : NULL;
        if (function && (function->start < at || function->end > end))
            continue;
        uint64_t next = function ? function->start : end;
        read_stretch(survey, (Stretch){NULL, is_linkage_section(section->name), telling},
                     part_of(code, at, next), &tail, tables);
        if (tail.is_shut && tail.padding <= at)
            survey_mark(survey, at, next, MARK_SPARE, 0);
        if (!function)
            break;
        at = function->end;
        tail = (Tail){function->start, false};
        read_stretch(survey, (Stretch){function, true, telling}, part_of(code, function->start, at),
                     &tail, tables);
    }
}

/* Function pointers, tables of labels, relocations and exported symbols all hold whole words. */
static void pin_addresses_in_data(Survey *survey, const ElfSection *section)
{
    if (!(section->header.sh_flags & SHF_ALLOC) || g_str_has_prefix(section->name, ".eh_frame"))
        return;
    Cursor words = cursor_from(section->data, -section->data.address % sizeof(uint64_t));
    for (uint64_t previous = 0; words.rest.size >= sizeof(uint64_t);) {
        uint64_t address = cursor_unsigned(&words, sizeof(uint64_t));
        if (!(survey_marks(survey, address) & MARK_INSTRUCTION))
            continue;
        pin(survey, address);
        compare_labels(survey, previous, address);
        previous = address;
    }
}

/* GCC puts a cold piece before all warm code, but its unwind entry right after its function's. */
static bool is_cold_piece_of(const Function *piece, const Function *whole)
{
    enum {
        LONGEST_ENTRY_HEAD = 28,
    };
    uint64_t gap = piece->unwinding.address - (whole->unwinding.address + whole->unwinding.size);
    return piece->start < whole->start && gap <= LONGEST_ENTRY_HEAD;
}

/* Without a name, a piece that was split off shows by that, or by jumping back. */
static bool is_split_off(const Survey *survey, const Function *function)
{
    if (function->symbol || (survey_marks(survey, function->start) & MARK_PINNED))
        return false;
    bool is_piece = false;
    SURVEY_FOR_EACH_EDGE (edge, survey, function) {
        const Function *from = functions_find(survey->functions, edge->source);
        if (edge->is_call)
            return false;
        is_piece |= edge->target == function->start && from->is_entry &&
                    (function->rejoins == from->start || is_cold_piece_of(function, from));
    }
    return is_piece;
}

/* Padding that something leads to is code after all, from there on. */
static void withdraw_reached_padding(Survey *survey)
{
    for (guint i = 0; i < survey->functions->len; i++) {
        bool is_reached = false;
        for (uint64_t at = g_array_index(survey->functions, Function, i).end;
             survey_marks(survey, at) & MARK_SPARE; at++) {
            is_reached |= survey_marks(survey, at) & (MARK_TARGET | MARK_PINNED);
            survey_mark(survey, at, at + is_reached, 0, MARK_SPARE);
        }
    }
}

static void read_file(Survey *survey)
{
    g_autoptr(GArray) tables = g_array_new(false, false, sizeof(uint64_t));
    const ElfSection *section = NULL;
    for (size_t i = 1; (section = elf_image_section_at(survey->image, i)); i++)
        if (is_code(section))
            read_section(survey, section, tables);
    for (size_t i = 1; (section = elf_image_section_at(survey->image, i)); i++)
        if (!is_code(section))
            pin_addresses_in_data(survey, section);
    pin_jump_tables(survey, tables);
    withdraw_reached_padding(survey);
    for (guint i = 0; i < survey->functions->len; i++) {
        Function *function = &g_array_index(survey->functions, Function, i);
        function->is_entry &= !is_split_off(survey, function);
    }
}

static const char *runtime_problem(const Survey *survey)
{
    static const struct {
        const char *symbol_prefix, *problem;
    } runtimes[] = {
        {"caml_runstack", "OCaml 5 runs its code on stacks too small for a probe"},
        {"__morestack", "it was built with -fsplit-stack, whose stacks are too small for a probe"},
        {"Builtins_Abort", "it holds V8, which copies its own code"},
    };
    if (elf_image_section(survey->image, ".note.go.buildid") ||
        elf_image_section(survey->image, ".go.buildinfo"))
        return "Go inspects its own code's addresses, and its stacks are too small for a probe";
    for (guint i = 0; i < survey->functions->len; i++) {
        const char *symbol = g_array_index(survey->functions, Function, i).symbol;
        for (size_t j = 0; symbol && j < G_N_ELEMENTS(runtimes); j++)
            if (g_str_has_prefix(symbol, runtimes[j].symbol_prefix))
                return runtimes[j].problem;
    }
    return NULL;
}

static const char *measure(Survey *survey)
{
    const ElfSection *section = NULL;
    for (size_t i = 1; (section = elf_image_section_at(survey->image, i)); i++) {
        if (!(section->header.sh_flags & SHF_ALLOC))
            continue;
        if (section->header.sh_addr > HIGHEST_ADDRESS ||
            (is_code(section) && section->data.size > HIGHEST_ADDRESS - section->header.sh_addr))
            return "it is linked at addresses above 1 GB";
        if (!is_code(section))
            continue;
        survey->low = MIN(survey->low, (uint32_t)section->data.address);
        survey->high = MAX(survey->high, (uint32_t)(section->data.address + section->data.size));
    }
    if (survey->high == 0)
        return "it has no section headers to say where its code is";
    return linkage_relocates_code(survey->image)
               ? "the loader rewrites its code; build it with -fPIC"
               : NULL;
}

Survey *survey_new(const ElfImage *image, const char **problem)
{
    Cursor type = cursor_from(elf_image_contents(image), offsetof(Elf64_Ehdr, e_type));
    Survey *survey = g_new(Survey, 1);
    *survey = (Survey){
        .image = image,
        .functions = functions_list(image),
        .edges = g_array_set_size(g_array_new(false, true, sizeof(Edge)), 1),
        .slots = linkage_slots(image),
        .slot_uses = g_array_new(false, false, sizeof(uint32_t)),
        .landing_pads = range_index_new(),
        .low = UINT32_MAX,
        .is_at_fixed_address = cursor_unsigned(&type, sizeof(Elf64_Half)) == ET_EXEC,
    };
    *problem = measure(survey) ?: runtime_problem(survey);
    if (*problem) {
        survey_free(survey);
        return NULL;
    }
    survey->marks = g_malloc0(survey->high - survey->low);
    read_file(survey);
    return survey;
}

void survey_free(Survey *survey)
{
    g_array_unref(survey->functions);
    g_array_unref(survey->edges);
    g_hash_table_unref(survey->slots);
    g_array_unref(survey->slot_uses);
    range_index_free(survey->landing_pads);
    g_free(survey->marks);
    g_free(survey);
}
