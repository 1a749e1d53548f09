/* What the rules about machine code share. docs/code.md lists them. */
#pragma once

#include "analysis/code/wording.h"
#include "analysis/findings/rules.h"

typedef struct {
    const Inquiry *inquiry;
    CodeProfile *profile; /* of the hot routines that the user can change */
} CodeInquiry;

/* Time that is blamed on one kind of instruction, and the one that has most of it. */
typedef struct {
    Weight all;
    const RoutineTime *host;
    uint32_t instruction;
} Evidence;

typedef bool InstructionTest(const CodeRoutine *routine, uint32_t instruction);
Evidence evidence_gather(const CodeInquiry *code, InstructionTest *test);

/* Whether this much, of the CPU time and of the run, is worth a finding, and no accident. */
bool code_is_notable(const CodeInquiry *code, Weight weight, double least_share);

/* Adds a finding that starts: "An estimated 41% of the CPU time ". */
void code_report(const CodeInquiry *code, const char *kind, int64_t ns, uint32_t function_id,
                 const char *format, ...) G_GNUC_PRINTF(5, 6);

/* "`div rsi` in mean (stats.c:41)", and that function. The caller frees it. */
char *evidence_describe(const CodeInquiry *code, Evidence evidence, uint32_t *function_id);

/* By the ending of its file's name, so false without debug data. */
bool code_is_written_in(const CodeInquiry *code, uint32_t function_id, const char *suffix);

/* Whether it is in no library or program that came with the system. */
bool routine_is_changeable(const Result *result, const StoreRoutine *routine);

/* Adds the finding, and ceases to want those routines: their code says nothing of the source. */
void find_unoptimised_code(const CodeInquiry *code);
void find_slow_instructions(const CodeInquiry *code);
void find_narrow_loops(const CodeInquiry *code);
bool find_contended_atomics(const CodeInquiry *code, GError **error);
