/* For each address on stdin, in the file named: prints the length of the instruction there, and
 * how the frame that the scanner finds compares with the one in the unwind table. */
#include <inttypes.h>
#include <stdio.h>

#include "arch/x86_64_decode.h"
#include "record/modules.h"
#include "unwind/rule.h"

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
    /* The table keeps a slot that has been popped. */
    int64_t slot = rule.frame_pointer_slot + rule.cfa_offset >= 0 ? rule.frame_pointer_slot : 0;
    bool same_slot = shape.frame_pointer_slot == slot || shape.frame_pointer_slot == 0 || slot == 0;
    return shape.cfa_offset == rule.cfa_offset && same_slot ? "agrees" : "differs";
}

int main(int argc, char **argv)
{
    g_assert(argc == 2);
    Modules *modules = modules_new();
    const Module *module = modules_open(modules, &(MappedFile){.path = argv[1]});
    for (char line[32]; fgets(line, sizeof line, stdin);) {
        uint64_t address = strtoull(line, NULL, 16);
        Span rest = cursor_at(module_code_at(module, address), address).rest;
        X86Instruction instruction;
        bool known = x86_decode(rest.bytes, rest.size, &instruction);
        printf("%d %s\n", known ? instruction.length : 0, compare(module, address));
    }
    modules_free(modules);
    return 0;
}
