/* What .eh_frame and notes may hold, though the compilers at hand do not write it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>
#include <glib.h>

#include "unwind/notes.h"
#include "unwind/rule.h"

#define BYTES(...) ((Span){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
#define FACTORS_AND_COLUMN 1, 0x78, ARCH_PROGRAM_COUNTER
#define RELATIVE (DW_EH_PE_pcrel | DW_EH_PE_sdata4)
#define REMEMBER(offset) DW_CFA_def_cfa_offset, offset, DW_CFA_remember_state
#define RESTORE DW_CFA_restore_state

enum {
    START = 0x1000,
    TABLE = 0x2000,
    SET_RA_STATE = 0x2b,
};

static void append_word(GByteArray *table, uint32_t word)
{
    g_byte_array_append(table, (const uint8_t *)&word, sizeof word);
}

/* `shared` is a CIE from its version on. Its one function's start is four bytes and relative. */
static EhFrame make_table(GByteArray *table, Span shared, bool is_32_bit)
{
    static EhIndexRow row;
    append_word(table, 4 + shared.size);
    append_word(table, 0);
    g_byte_array_append(table, shared.bytes, shared.size);
    row = (EhIndexRow){START - TABLE, (int32_t)table->len};
    append_word(table, 16);
    append_word(table, table->len);
    append_word(table, START - TABLE - table->len);
    append_word(table, 32);
    append_word(table, 0);
    return (EhFrame){{table->data, table->len, TABLE}, &row, 1, TABLE, is_32_bit};
}

static bool is_found(Span shared, bool is_32_bit)
{
    g_autoptr(GByteArray) table = g_byte_array_new();
    EhFrame frame = make_table(table, shared, is_32_bit);
    EhFunction function;
    return eh_frame_find(&frame, START, &function) && function.end == START + 32;
}

static void test_versions(void **state)
{
    (void)state;
    Span fourth = BYTES(4, 'z', 'R', 0, 8, 0, FACTORS_AND_COLUMN, 1, RELATIVE);
    assert_true(is_found(fourth, false));
    assert_false(is_found(fourth, true));
    assert_true(is_found(BYTES(3, 'z', 'R', 0, FACTORS_AND_COLUMN, 1, RELATIVE), false));
    assert_false(is_found(BYTES(5, 'z', 'R', 0, FACTORS_AND_COLUMN, 1, RELATIVE), false));
}

static void test_augmentations(void **state)
{
    (void)state;
    assert_true(is_found(BYTES(1, 'z', 'B', 'G', 'R', 0, FACTORS_AND_COLUMN, 1, RELATIVE), false));
    assert_true(is_found(BYTES(1, 'z', 'R', '?', 0, FACTORS_AND_COLUMN, 2, RELATIVE, 7), false));
    assert_false(is_found(BYTES(1, 'z', '?', 'R', 0, FACTORS_AND_COLUMN, 2, RELATIVE, 7), false));
    assert_true(is_found(BYTES(1, 'z', 'R', 0, FACTORS_AND_COLUMN, 1, DW_EH_PE_pcrel), true));
}

static RuleKind kind_with_frame_pointer_in(uint8_t slot)
{
    static CfiScratch scratch;
    static const uint8_t code[32];
    g_autoptr(GByteArray) table = g_byte_array_new();
    Span shared = BYTES(1, 'z', 'R', 0, FACTORS_AND_COLUMN, 1, RELATIVE, DW_CFA_def_cfa,
                        ARCH_STACK_POINTER, 16, DW_CFA_offset | ARCH_PROGRAM_COUNTER, 1,
                        DW_CFA_offset | ARCH_FRAME_POINTER, slot);
    UnwindModule module = {.code = {code, sizeof code, START},
                           .eh_frame = make_table(table, shared, false)};
    return rule_compile(&module, START + 7, true, &scratch).kind;
}

static void test_a_frame_pointer_saved_at_the_cfa_is_not_taken_for_unchanged(void **state)
{
    (void)state;
    assert_int_equal(kind_with_frame_pointer_in(2), RULE_STACK_POINTER);
    assert_int_equal(kind_with_frame_pointer_in(0), RULE_FULL_ROW);
}

static const CfiRow *row_after(Span instructions, uint8_t return_column)
{
    static CfiScratch scratch;
    EhFunction function = {.code_alignment = 1,
                           .data_alignment = -8,
                           .return_column = return_column,
                           .instructions = {instructions}};
    return cfi_row_at(&function, 0, &scratch);
}

static int64_t offset_after(Span instructions)
{
    const CfiRow *row = row_after(instructions, ARCH_PROGRAM_COUNTER);
    return row ? (int64_t)row->cfa_offset : -1;
}

static void test_the_latest_rows_are_remembered(void **state)
{
    (void)state;
#define FIVE_ROWS REMEMBER(8), REMEMBER(16), REMEMBER(24), REMEMBER(32), REMEMBER(40)
    assert_int_equal(offset_after(BYTES(FIVE_ROWS, RESTORE, RESTORE, RESTORE, RESTORE)), 16);
    assert_int_equal(offset_after(BYTES(FIVE_ROWS, RESTORE, RESTORE, RESTORE, RESTORE, RESTORE)),
                     -1);
    assert_int_equal(offset_after(BYTES(RESTORE)), -1);
}

static void test_the_state_of_signing_is_passed_over(void **state)
{
    (void)state;
    assert_int_equal(offset_after(BYTES(SET_RA_STATE, 2, 0x7c, DW_CFA_def_cfa_offset, 16)), 16);
}

static void test_the_return_column_counts(void **state)
{
    (void)state;
    Span usual = BYTES(DW_CFA_offset | ARCH_PROGRAM_COUNTER, 1);
    for (uint8_t column = 2; column < 100; column += 64) {
        CfiRegister found = row_after(usual, column)->registers[ARCH_PROGRAM_COUNTER];
        assert_int_equal(found.kind, CFI_IN_REGISTER);
        assert_int_equal(found.operand, column);
    }
}

static void test_notes_are_padded_to_their_alignment(void **state)
{
    (void)state;
    static const struct {
        uint32_t first[3];
        char first_name[12], first_content[8];
        uint32_t second[3];
        char second_name[4], second_content[8];
    } notes = {{6, 4, 3}, "Linux", "one", {4, 4, 3}, "GNU", "two"};
    Span span = {(const uint8_t *)&notes, sizeof notes, 0};
    assert_ptr_equal(notes_find(span, 8, "GNU", 3).bytes, notes.second_content);
    assert_int_equal(notes_find(span, 4, "GNU", 3).size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_versions),
        cmocka_unit_test(test_augmentations),
        cmocka_unit_test(test_a_frame_pointer_saved_at_the_cfa_is_not_taken_for_unchanged),
        cmocka_unit_test(test_the_latest_rows_are_remembered),
        cmocka_unit_test(test_the_state_of_signing_is_passed_over),
        cmocka_unit_test(test_the_return_column_counts),
        cmocka_unit_test(test_notes_are_padded_to_their_alignment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
