/* Walks over a process that the input describes, in parts: registers, stack, code, a table. */
#include "fuzz.h"
#include "unwind/unwind32.h"

enum {
    CODE = 0x1000,
    TABLE = 0x2000,
    GENERATED = 0x10000, /* the same code again, with no file */
    STACK = 0x20000,
    CAPACITY = 32,
    MOST_SCANS = 64,
};

typedef struct {
    GBytes *registers, *stack, *code, *table, *rest;
    UnwindModule file;
} Scene;

static Scene scene_new(Span input)
{
    Cursor parts = {input};
    Scene scene = {0};
    GBytes **in_order[] = {&scene.registers, &scene.stack, &scene.code, &scene.table, &scene.rest};
    for (size_t i = 0; i < G_N_ELEMENTS(in_order); i++)
        *in_order[i] = fuzz_copy_part(&parts);
    scene.file = (UnwindModule){CODE, TABLE, .id = 1, .code = fuzz_span(scene.code, CODE)};
    return scene;
}

static void scene_clear(Scene *scene)
{
    GBytes *parts[] = {scene->registers, scene->stack, scene->code, scene->table, scene->rest};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        g_bytes_unref(parts[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scene, scene_clear)

static bool find_module(void *context, uint64_t address, UnwindModule *out)
{
    const Scene *scene = context;
    Span copy = fuzz_span(scene->code, GENERATED);
    *out = span_holds(copy, address)
               ? (UnwindModule){GENERATED, GENERATED + copy.size, .code = copy}
               : scene->file;
    return address >= out->start && address < out->end;
}

/* The first three numbers are the program counter, the stack pointer and the frame pointer. */
static Registers read_registers(const Scene *scene)
{
    Cursor numbers = {fuzz_span(scene->registers, 0)};
    Cursor others = cursor_from(numbers.rest, 3 * sizeof(uint32_t));
    Registers registers;
    for (size_t i = 0; i < ARCH_REGISTER_COUNT; i++)
        registers.value[i] = (uint64_t)cursor_signed(&others, 4);
    registers.value[ARCH_PROGRAM_COUNTER] = (uint64_t)cursor_signed(&numbers, 4);
    registers.value[ARCH_STACK_POINTER] = (uint64_t)cursor_signed(&numbers, 4);
    registers.value[ARCH_FRAME_POINTER] = (uint64_t)cursor_signed(&numbers, 4);
    return registers;
}

/* Returns whether a caller was found. */
static bool walk(Scene *scene, bool is_32_bit)
{
    static RuleCache cache;
    memset(&cache, 0, sizeof cache);
    Unwinder unwinder = {&cache, find_module, .context = scene};
    Registers registers = read_registers(scene);
    Span copy = fuzz_span(scene->stack, STACK);
    StackReader stack = {copy.bytes, STACK, copy.size, .chain = copy,
                         .chain_record = registers.value[ARCH_FRAME_POINTER]};
    CodeLocation frames[CAPACITY];
    UnwindResult result = (is_32_bit ? unwind_stack_32 : unwind_stack)(&unwinder, &registers,
                                                                       &stack, frames, CAPACITY);
    g_assert_cmpuint(result.count, <=, CAPACITY);
    return result.count > 1;
}

/* The table is .eh_frame. A last part, of any content, makes the process a 32-bit one. */
bool fuzz_eh_frame(Span input)
{
    g_auto(Scene) scene = scene_new(input);
    bool is_32_bit = g_bytes_get_size(scene.rest) > 0;
    Span table = fuzz_span(scene.table, TABLE);
    size_t count = eh_frame_list(table, NULL, 0, is_32_bit);
    g_autofree EhIndexRow *index = g_new(EhIndexRow, count);
    eh_frame_list(table, index, count, is_32_bit);
    scene.file.eh_frame = count > 0 ? (EhFrame){table, index, count, TABLE, is_32_bit}
                                    : eh_frame_from_header(table, TABLE, is_32_bit);
    return walk(&scene, is_32_bit) && count > 0;
}

/* There is no table, and the instructions are also scanned from each of the first bytes. */
bool fuzz_scanner(Span input)
{
    g_auto(Scene) scene = scene_new(input);
    Span code = scene.file.code;
    for (size_t offset = 0; offset < MIN(code.size, MOST_SCANS); offset++) {
        FrameShape shape;
        size_t after = code.size - offset;
        arch_scan_frame(code.bytes, code.size, offset, offset % 2, &shape);
        arch_follows_call(code.bytes, offset);
        arch_called_function(code.bytes, code.size, after, &(size_t){0});
        arch_direct_call_distance(code.bytes, offset, &(int64_t){0});
        arch_jump_distance(code.bytes + after, offset, &(int64_t){0});
        arch_resumes_interpreter(code.bytes, code.size, after);
    }
    walk(&scene, true);
    return walk(&scene, false);
}

/* The table is Go's, and the last part its functions' data. */
bool fuzz_go_table(Span input)
{
    g_auto(Scene) scene = scene_new(input);
    GoTable table;
    if (!go_table_read(fuzz_span(scene.table, TABLE), &table))
        return false;
    table.text = CODE;
    table.function_data = fuzz_span(scene.rest, 0);
    scene.file.go = &table;
    GoFunction function;
    for (uint64_t i = 0; go_table_function(&table, i, &function); i++) {
        go_function_line(&table, &function, function.end - 1);
        go_function_inlined(&table, &function, function.end - 1, &(GoInlined){0});
    }
    return walk(&scene, false);
}
