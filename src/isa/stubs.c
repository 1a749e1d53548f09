#include "isa/stubs.h"

#include "wire/tally_index.h"

enum {
    STUB_ALIGNMENT = 16,
    WORD = 8,
    SAVED_REGISTERS = 3,

    OP_IGNORED_PREFIX = 0x2e,
    OP_PUSH = 0x50,
    OP_POP = 0x58,
    OP_LEA = 0x8d,
    OP_TRAP = 0xcc,
    OP_CALL = 0xe8,
    OP_JUMP = 0xe9,
    OP_SHORT_JUMP = 0xeb,
    MODRM_OPERATION = 7 << 3,
    MODRM_JUMP = 4 << 3,
};

/* A distance in the code that can be filled in only once every stub is written. */
typedef struct {
    uint32_t at;
    uint32_t source; /* the original instruction that it stands for */
} Pending;

typedef struct {
    const StubOrder *order;
    GByteArray *code;
    GArray *exits; /* uint32_t, as is the next */
    GArray *addresses;
    GArray *patches;          /* WirePatch */
    GArray *places;           /* WirePlace */
    GArray *pending;          /* Pending */
    uint32_t *entries;        /* by function: where its stub is */
    GHashTable *copies;       /* a moved instruction's address -> where its copy is */
    GHashTable *destinations; /* a redirected instruction's address -> where it now leads */
} Writer;

#define PUT(writer, text) put(writer, text, sizeof(text) - 1)

static void put(Writer *writer, const void *bytes, size_t size)
{
    g_byte_array_append(writer->code, bytes, (guint)size);
}

static void put_8(Writer *writer, int number)
{
    put(writer, &(uint8_t){(uint8_t)number}, 1);
}

static void put_32(Writer *writer, uint32_t number)
{
    put(writer, &number, sizeof number);
}

static void set_32(Writer *writer, uint32_t at, uint32_t number)
{
    memcpy(writer->code->data + at, &number, sizeof number);
}

/* These three end an instruction. */
static void put_short_distance(Writer *writer, uint32_t offset)
{
    put_8(writer, (int)(offset - (writer->code->len + 1)));
}

static void put_distance_within(Writer *writer, uint32_t offset)
{
    put_32(writer, offset - (writer->code->len + 4));
}

static void put_distance_to_file(Writer *writer, uint64_t address)
{
    g_array_append_val(writer->exits, writer->code->len);
    put_distance_within(writer, (uint32_t)address);
}

static void place(Writer *writer, uint32_t original, unsigned stack_bytes, bool is_moved)
{
    WirePlace next = {writer->code->len, original, (uint16_t)stack_bytes, is_moved};
    g_array_append_val(writer->places, next);
}

static uint32_t begin_stub(Writer *writer)
{
    while (writer->code->len % STUB_ALIGNMENT != 0)
        put_8(writer, OP_TRAP);
    return writer->code->len;
}

/* On entry the stack holds `pushed` bytes more than at `original`, of which `dropped` are junk.
 * Returns how many it then holds. */
static unsigned put_skip_of_red_zone(Writer *writer, uint32_t original, unsigned pushed,
                                     unsigned dropped)
{
    place(writer, original, pushed, false);
    PUT(writer, "\x48\x8d\x64\x24"); /* lea -n(%rsp), %rsp */
    put_8(writer, (int)dropped - WIRE_RED_ZONE);
    place(writer, original, pushed + WIRE_RED_ZONE - dropped, false);
    return pushed + WIRE_RED_ZONE - dropped;
}

static void put_release_of_stack(Writer *writer, unsigned bytes)
{
    PUT(writer, "\x48\x8d\xa4\x24"); /* lea n(%rsp), %rsp */
    put_32(writer, bytes);
}

/* From beyond the red zone, and back to before it. */
static void put_routine_call(Writer *writer, uint32_t probe, uint32_t original, unsigned pushed)
{
    PUT(writer, "\x68"); /* push $probe */
    put_32(writer, probe);
    place(writer, original, pushed + WORD, false);
    PUT(writer, "\xff\x15"); /* call *routine(%rip) */
    put_distance_within(writer, writer->order->routine * WORD);
    put_release_of_stack(writer, WIRE_RED_ZONE + WORD);
}

static void put_probe(Writer *writer, uint32_t probe, uint32_t original, unsigned pushed,
                      unsigned dropped)
{
    put_routine_call(writer, probe, original,
                     put_skip_of_red_zone(writer, original, pushed, dropped));
}

/* These two are beyond the red zone. They keep %rax, %rcx, %rdx and, in %ax, the flags. */
static void put_saving(Writer *writer, uint32_t original)
{
    for (unsigned i = 0; i < SAVED_REGISTERS; i++) {
        put_8(writer, OP_PUSH + (int)i);
        place(writer, original, WIRE_RED_ZONE + (i + 1) * WORD, false);
    }
    PUT(writer, "\x9f\x0f\x90\xc0"); /* lahf; seto %al */
}

static void put_restoring(Writer *writer, uint32_t original)
{
    PUT(writer, "\x04\x7f\x9e"); /* add $0x7f, %al; sahf */
    for (unsigned i = SAVED_REGISTERS; i-- > 0;) {
        put_8(writer, OP_POP + (int)i);
        place(writer, original, WIRE_RED_ZONE + i * WORD, false);
    }
}

/* Adds one to the tally in the pair's first slot, or jumps to `miss` if that is not the pair's. */
static void put_tally(Writer *writer, uint32_t probe, uint32_t miss)
{
    const uint32_t return_slot = WIRE_RED_ZONE + SAVED_REGISTERS * WORD;
    PUT(writer, "\x48\x8b\x0d"); /* mov distance(%rip), %rcx */
    put_distance_within(writer, INDEX_DISTANCE_AT);
    PUT(writer, "\x64\x48\x8b\x09\xe3"); /* mov %fs:(%rcx), %rcx; jrcxz miss */
    put_short_distance(writer, miss);
    PUT(writer, "\x69\x94\x24"); /* imul $factor, return(%rsp), %edx */
    put_32(writer, return_slot);
    put_32(writer, TALLY_RETURN_FACTOR);
    PUT(writer, "\x81\xc2"); /* add $probe * factor, %edx */
    put_32(writer, probe * TALLY_PROBE_FACTOR);
    PUT(writer, "\xd3\xea\x48\x83\xe1"); /* shr %cl, %edx; and $-alignment, %rcx */
    put_8(writer, -INDEX_ALIGNMENT);
    PUT(writer, "\x48\x8b\x4c\xd1"); /* mov slots(%rcx, %rdx, 8), %rcx */
    put_8(writer, INDEX_SLOTS);
    PUT(writer, "\xe3"); /* jrcxz miss */
    put_short_distance(writer, miss);
    PUT(writer, "\x48\x8b\x94\x24"); /* mov return(%rsp), %rdx */
    put_32(writer, return_slot);
    PUT(writer, "\x48\x39\x11\x75"); /* cmp %rdx, (%rcx); jne miss */
    put_short_distance(writer, miss);
    PUT(writer, "\x81\x79"); /* cmpl $probe, probe(%rcx) */
    put_8(writer, TALLY_PROBE);
    put_32(writer, probe);
    PUT(writer, "\x75"); /* jne miss */
    put_short_distance(writer, miss);
    PUT(writer, "\x48\xff\x41"); /* incq calls(%rcx) */
    put_8(writer, TALLY_CALLS);
}

/* Like put_probe for a function, but the call to the agent is left for a miss: being far, it alone
 * costs twice as much as all this. The miss comes first, where short jumps reach it whatever is
 * moved. Returns the way in. */
static uint32_t put_probe_in_place(Writer *writer, uint32_t probe, uint32_t original, unsigned junk)
{
    uint32_t miss = writer->code->len;
    place(writer, original, WIRE_RED_ZONE + SAVED_REGISTERS * WORD, false);
    put_restoring(writer, original);
    put_routine_call(writer, probe, original, WIRE_RED_ZONE);
    place(writer, original, 0, false);
    put(writer, (uint8_t[]){OP_SHORT_JUMP, 0}, SHORT_JUMP_BYTES);

    uint32_t entry = writer->code->len;
    put_skip_of_red_zone(writer, original, junk, junk);
    put_saving(writer, original);
    put_tally(writer, probe, miss);
    put_restoring(writer, original);
    put_release_of_stack(writer, WIRE_RED_ZONE);
    writer->code->data[entry - 1] = (uint8_t)(writer->code->len - entry);
    return entry;
}

static void put_timing(Writer *writer, uint32_t number, uint32_t original)
{
    enum {
        INSTRUCTION_BYTES = 6,
    };
    uint32_t order_at = writer->code->len + 2 * INSTRUCTION_BYTES;
    place(writer, original, 0, false);
    PUT(writer, "\xff\x35"); /* push order(%rip) */
    put_distance_within(writer, order_at);
    place(writer, original, WORD, false);
    PUT(writer, "\xff\x25"); /* jmp *routine(%rip) */
    put_distance_within(writer, WIRE_ROUTINE_TRACE * WORD);
    g_array_append_val(writer->addresses, order_at);
    put(writer, &(uint64_t){probe_order(order_at + WORD, number)}, WORD);
}

static void put_jump_to_file(Writer *writer, uint32_t address)
{
    place(writer, address, 0, false);
    put_8(writer, OP_JUMP);
    put_distance_to_file(writer, address);
}

/* The callee must see the address that it always saw: exceptions are unwound by it. */
static void put_return_address(Writer *writer, const Instruction *call)
{
    PUT(writer, "\x50"); /* push %rax */
    place(writer, call->address, WORD, false);
    PUT(writer, "\x50");
    place(writer, call->address, 2 * WORD, false);
    PUT(writer, "\x48\x8d\x05"); /* lea return(%rip), %rax */
    put_distance_to_file(writer, instruction_end(call));
    PUT(writer, "\x48\x89\x44\x24\x08\x58"); /* mov %rax, 8(%rsp); pop %rax */
    place(writer, call->address, WORD, false);
}

static void put_as_it_is(Writer *writer, const Instruction *instruction)
{
    uint32_t start = writer->code->len;
    put(writer, instruction->bytes, instruction->size);
    if (instruction->flow == FLOW_CALL) {
        uint8_t *modrm = &writer->code->data[start + instruction->modrm_at];
        *modrm = (*modrm & ~MODRM_OPERATION) | MODRM_JUMP;
    }
    if (instruction->distance_size > 0) {
        uint32_t at = start + instruction->distance_at;
        set_32(writer, at, (uint32_t)instruction->target - writer->code->len);
        g_array_append_val(writer->exits, at);
    }
}

/* All but the distance, of an instruction that does the same with any address that it is given. */
static void put_far_form(Writer *writer, const Instruction *instruction)
{
    if (instruction->flow == FLOW_BRANCH) {
        uint8_t condition = instruction->bytes[instruction->distance_at - 1] & 0xf;
        put(writer, (uint8_t[]){0x0f, 0x80 | condition}, 2);
    } else if (instruction->is_word_load) {
        put(writer, (uint8_t[]){instruction->bytes[0], OP_LEA, instruction->bytes[2]}, 3);
    } else {
        put_8(writer, OP_JUMP);
    }
}

static void put_moved(Writer *writer, const Instruction *instruction)
{
    void *key = GUINT_TO_POINTER(instruction->address);
    g_hash_table_insert(writer->copies, key, GUINT_TO_POINTER(writer->code->len));
    place(writer, instruction->address, 0, true);
    if (instruction->flow == FLOW_CALL)
        put_return_address(writer, instruction);
    if (g_hash_table_contains(writer->destinations, key)) {
        put_far_form(writer, instruction);
        g_array_append_val(writer->pending, ((Pending){writer->code->len, instruction->address}));
        put_32(writer, 0);
    } else if (instruction->is_direct) {
        put_far_form(writer, instruction);
        put_distance_to_file(writer, instruction->target);
    } else {
        put_as_it_is(writer, instruction);
    }
}

/* A patch of `size` bytes, all of which are as they were so far. */
static WirePatch *add_patch(Writer *writer, uint32_t address, unsigned size)
{
    WirePatch patch = {.address = address, .size = (uint8_t)size};
    Cursor file = cursor_at(elf_image_segment_at(writer->order->survey->image, address), address);
    cursor_copy(&file, patch.before, size);
    memcpy(patch.after, patch.before, size);
    g_array_append_val(writer->patches, patch);
    return &g_array_index(writer->patches, WirePatch, writer->patches->len - 1);
}

static void lead_to_stub(WirePatch *patch, uint32_t offset)
{
    memcpy(patch->after + patch->size - 4, &(uint32_t){offset - (patch->address + patch->size)}, 4);
    patch->leads_to_stub = true;
}

/* One instruction, however long, so that a thread is never in the middle of it. */
static void patch_transfer(Writer *writer, uint32_t address, unsigned size, uint8_t opcode,
                           uint32_t offset)
{
    WirePatch *patch = add_patch(writer, address, size);
    memset(patch->after, OP_IGNORED_PREFIX, size);
    patch->after[size - JUMP_BYTES] = opcode;
    lead_to_stub(patch, offset);
}

/* Where the window ends in a call, the patch is a call that ends there too. The processor then
 * expects the very return that will come, which saves it a wrong guess for each open frame. */
static bool is_entered_by_call(const Window *window)
{
    return window->ends_in_call && window->used == JUMP_BYTES &&
           window->end - window->start <= WIRE_PATCH_LIMIT;
}

static void patch_entry(Writer *writer, const Window *window, uint32_t stub)
{
    if (window->island) {
        WirePatch *patch = add_patch(writer, window->start, SHORT_JUMP_BYTES);
        patch->after[0] = OP_SHORT_JUMP;
        patch->after[1] = (uint8_t)(window->island - (window->start + SHORT_JUMP_BYTES));
        patch_transfer(writer, window->island, JUMP_BYTES, OP_JUMP, stub);
    } else if (is_entered_by_call(window)) {
        patch_transfer(writer, window->start, window->end - window->start, OP_CALL, stub);
    } else if (window->used > 0) {
        patch_transfer(writer, window->start, JUMP_BYTES, OP_JUMP, stub);
    }
}

static void write_function(Writer *writer, guint index)
{
    const StubOrder *order = writer->order;
    const Window *window = &order->layout->windows[index];
    unsigned junk = is_entered_by_call(window) ? WORD : 0;
    uint32_t probe = order->first_probe + index;
    writer->entries[index] = begin_stub(writer);
    if (order->counts_in_place)
        writer->entries[index] = put_probe_in_place(writer, probe, window->start, junk);
    else
        put_probe(writer, probe, window->start, junk, junk);
    patch_entry(writer, window, writer->entries[index]);
    void *number = NULL;
    if (order->timed &&
        g_hash_table_lookup_extended(order->timed, GUINT_TO_POINTER(index), NULL, &number))
        put_timing(writer, GPOINTER_TO_UINT(number), window->start);

    Instruction last = {0};
    for (uint32_t at = window->start; at < window->end && survey_decode(order->survey, at, &last);
         at = instruction_end(&last))
        put_moved(writer, &last);
    if (!instruction_ends_flow(&last) && last.flow != FLOW_CALL)
        put_jump_to_file(writer, window->end);
}

static void write_import(Writer *writer, const ImportSite *site)
{
    const StubOrder *order = writer->order;
    Instruction use;
    Instruction transfer;
    if (!survey_decode(order->survey, site->address, &use) || use.size > WIRE_PATCH_LIMIT ||
        !survey_decode(order->survey, site->transfer, &transfer))
        return;
    uint32_t stub = begin_stub(writer);
    unsigned pushed = transfer.flow == FLOW_CALL ? WORD : 0;
    put_probe(writer, order->first_probe + order->survey->functions->len + site->import,
              site->transfer, pushed, 0);
    place(writer, site->transfer, pushed, false);
    PUT(writer, "\xff\x25"); /* jmp *slot(%rip) */
    put_distance_to_file(writer, use.target);

    if (survey_marks(order->survey, use.address) & MARK_MOVED) {
        g_hash_table_insert(writer->destinations, GUINT_TO_POINTER(use.address),
                            GUINT_TO_POINTER(stub));
    } else if (use.is_word_load) {
        WirePatch *patch = add_patch(writer, use.address, use.size);
        patch->after[1] = OP_LEA;
        lead_to_stub(patch, stub);
    } else {
        patch_transfer(writer, use.address, use.size, pushed ? OP_CALL : OP_JUMP, stub);
    }
}

static void redirect(Writer *writer, const Redirection *redirection)
{
    const Survey *survey = writer->order->survey;
    uint32_t offset = redirection->moved
                          ? GPOINTER_TO_UINT(g_hash_table_lookup(
                                writer->copies, GUINT_TO_POINTER(redirection->moved)))
                          : writer->entries[redirection->function];
    g_hash_table_insert(writer->destinations, GUINT_TO_POINTER(redirection->source),
                        GUINT_TO_POINTER(offset));
    Instruction branch;
    if ((survey_marks(survey, redirection->source) & MARK_MOVED) ||
        !survey_decode(survey, redirection->source, &branch))
        return;
    WirePatch *patch = add_patch(writer, branch.address + branch.distance_at, branch.distance_size);
    if (!redirection->island) {
        lead_to_stub(patch, offset);
        return;
    }
    patch->after[0] = (uint8_t)(redirection->island - instruction_end(&branch));
    patch_transfer(writer, redirection->island, JUMP_BYTES, OP_JUMP, offset);
}

static void write_all(Writer *writer)
{
    const StubOrder *order = writer->order;
    const GArray *redirections = order->layout->redirections;
    const uint8_t for_the_agent[INDEX_DISTANCE_AT + WORD] = {0};
    put(writer, for_the_agent, sizeof for_the_agent);
    for (guint i = 0; order->imports && i < order->imports->sites->len; i++)
        write_import(writer, &g_array_index(order->imports->sites, ImportSite, i));
    for (guint i = 0; i < redirections->len; i++)
        g_hash_table_add(writer->destinations,
                         GUINT_TO_POINTER(g_array_index(redirections, Redirection, i).source));
    for (guint i = 0; i < order->survey->functions->len; i++)
        if (order->layout->windows[i].is_chosen)
            write_function(writer, i);
    for (guint i = 0; i < redirections->len; i++)
        redirect(writer, &g_array_index(redirections, Redirection, i));
    for (guint i = 0; i < writer->pending->len; i++) {
        Pending pending = g_array_index(writer->pending, Pending, i);
        void *offset = g_hash_table_lookup(writer->destinations, GUINT_TO_POINTER(pending.source));
        set_32(writer, pending.at, GPOINTER_TO_UINT(offset) - (pending.at + 4));
    }
}

static int compare_patches(const void *a, const void *b)
{
    uint32_t left = ((const WirePatch *)a)->address;
    uint32_t right = ((const WirePatch *)b)->address;
    return (left > right) - (left < right);
}

/* Frees `items`. */
static WireList append_list(GByteArray *plan, GArray *items)
{
    WireList list = {plan->len, items->len};
    g_byte_array_append(plan, (const uint8_t *)items->data,
                        items->len * g_array_get_element_size(items));
    g_array_unref(items);
    return list;
}

GBytes *stubs_write(const StubOrder *order)
{
    g_autofree uint32_t *entries = g_new0(uint32_t, order->survey->functions->len);
    g_autoptr(GByteArray) code = g_byte_array_new();
    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(Pending));
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) destinations = g_hash_table_new(NULL, NULL);
    Writer writer = {.order = order,
                     .code = code,
                     .exits = g_array_new(false, false, sizeof(uint32_t)),
                     .addresses = g_array_new(false, false, sizeof(uint32_t)),
                     .patches = g_array_new(false, false, sizeof(WirePatch)),
                     .places = g_array_new(false, false, sizeof(WirePlace)),
                     .pending = pending,
                     .entries = entries,
                     .copies = copies,
                     .destinations = destinations};
    write_all(&writer);
    g_array_sort(writer.patches, compare_patches);

    GByteArray *plan = g_byte_array_set_size(g_byte_array_new(), sizeof(WirePlan));
    WirePlan head;
    head.exits = append_list(plan, writer.exits);
    head.addresses = append_list(plan, writer.addresses);
    head.patches = append_list(plan, writer.patches);
    head.places = append_list(plan, writer.places);
    head.code = (WireList){plan->len, code->len};
    g_byte_array_append(plan, code->data, code->len);
    memcpy(plan->data, &head, sizeof head);
    return g_byte_array_free_to_bytes(plan);
}
