/* For each address on stdin, in the file named: prints the length of the instruction there, and
 * how the frame that the scanner finds compares with the one in the unwind table. */
#include <inttypes.h>
#include <stdio.h>

#include "record/modules.h"
#include "unwind/rule.h"

#if defined(__x86_64__)
#include "arch/x86_64_decode.h"

static int length_of(Span code)
{
    X86Instruction instruction;
    return x86_decode(code.bytes, code.size, &instruction) ? instruction.length : 0;
}
#else
static int length_of(Span code)
{
    return code.size >= 4 ? 4 : 0;
}
#endif

/* A table may keep a slot that has been popped, or name one for a register that still has it. */
static bool slots_agree(int64_t scanned, int64_t in_table, int64_t cfa_offset)
{
    return scanned == in_table || scanned == 0 || in_table == 0 || in_table + cfa_offset < 0;
}

static const char *compare(const Module *module, uint64_t address)
{
    static CfiScratch scratch;
    UnwindModule tables = {.code = module_code_at(module, address), .eh_frame = module->eh_frame};
    Rule rule = rule_compile(&tables, address, false, &scratch);
    if (rule.scanned || rule.kind != RULE_STACK_POINTER)
        return "no-oracle";
    FrameShape shape;
    if (!arch_scan_frame(tables.code.bytes, tables.code.size, address - tables.code.address, false,
                         &shape))
        return "gives-up";
    if (shape.cfa_from_frame_pointer)
        return "no-oracle";
    bool agrees = shape.cfa_offset == rule.cfa_offset &&
                  slots_agree(shape.frame_pointer_slot, rule.frame_pointer_slot, rule.cfa_offset) &&
                  slots_agree(shape.return_slot, RULE_RETURN_SLOT(rule), rule.cfa_offset);
    return agrees ? "agrees" : "differs";
}

int main(int argc, char **argv)
{
    g_assert(argc == 2);
    Modules *modules = modules_new();
    const Module *module = modules_open(modules, &(MappedFile){.path = argv[1]});
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoull(line, NULL, 16);
        Span rest = cursor_at(module_code_at(module, address), address).rest;
        printf("%d %s\n", length_of(rest), compare(module, address));
    }
    modules_free(modules);
    return 0;
}
