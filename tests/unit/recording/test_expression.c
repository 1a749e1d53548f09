/* The operations of DWARF's stack machine that no compiler's tables are sure to exercise. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>

#include "unwind/expression.h"

#define FAILS 12345
#define VALUE_OF(...) value_of((const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static int64_t value_of(const uint8_t *code, size_t size)
{
    FrameState frame = {.known = register_bit(3)};
    frame.registers.value[3] = 100;
    uint64_t value = 0;
    StackReader stack = {(const uint8_t *)"\x01\x82\x03\0\0\0\0\0", 100, 8};
    return expression_evaluate((Cursor){{code, size}}, &frame, &stack, NULL, &value)
               ? (int64_t)value
               : FAILS;
}

static void test_the_stack(void **state)
{
    (void)state;
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_lit2, DW_OP_drop, DW_OP_nop), 7);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_lit2, DW_OP_swap, DW_OP_minus), -5);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_lit2, DW_OP_over), 7);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_lit2, DW_OP_dup, DW_OP_pick, 2), 7);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_lit2, DW_OP_lit3, DW_OP_rot), 2);
    assert_int_equal(
        VALUE_OF(DW_OP_lit7, DW_OP_lit2, DW_OP_lit3, DW_OP_rot, DW_OP_drop, DW_OP_minus), -4);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_pick, 1), FAILS);
    assert_int_equal(VALUE_OF(DW_OP_drop, DW_OP_lit7), FAILS);
}

static void test_signs_and_registers(void **state)
{
    (void)state;
    assert_int_equal(VALUE_OF(DW_OP_lit8, DW_OP_neg, DW_OP_lit2, DW_OP_shra), -2);
    assert_int_equal(VALUE_OF(DW_OP_lit0, DW_OP_not, DW_OP_lit1, DW_OP_gt), 0);
    assert_int_equal(VALUE_OF(DW_OP_lit6, DW_OP_lit3, DW_OP_xor, DW_OP_lit5, DW_OP_eq), 1);
    assert_int_equal(VALUE_OF(DW_OP_bregx, 3, 8), 108);
    assert_int_equal(VALUE_OF(DW_OP_bregx, 46, 0), FAILS);
    assert_int_equal(VALUE_OF(DW_OP_reg3, DW_OP_regx, 3, DW_OP_plus), 200);
    assert_int_equal(VALUE_OF(DW_OP_lit8, DW_OP_neg, DW_OP_abs, DW_OP_abs), 8);
}

static void test_division(void **state)
{
    (void)state;
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_neg, DW_OP_lit2, DW_OP_div), -3);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_neg, DW_OP_lit4, DW_OP_mod), 1);
    assert_int_equal(
        VALUE_OF(DW_OP_lit1, DW_OP_const1u, 63, DW_OP_shl, DW_OP_lit1, DW_OP_neg, DW_OP_div),
        INT64_MIN);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_lit0, DW_OP_div), FAILS);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_lit0, DW_OP_mod), FAILS);
}

static void test_memory(void **state)
{
    (void)state;
    assert_int_equal(VALUE_OF(DW_OP_breg3, 0, DW_OP_deref), 0x38201);
    assert_int_equal(VALUE_OF(DW_OP_breg3, 0, DW_OP_deref_size, 2), 0x8201);
    assert_int_equal(VALUE_OF(DW_OP_breg3, 0, DW_OP_deref_size, 9), FAILS);
    assert_int_equal(VALUE_OF(DW_OP_breg3, 8, DW_OP_deref), FAILS);
}

static void test_jumps(void **state)
{
    (void)state;
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_skip, 1, 0, DW_OP_neg), 7);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_lit0, DW_OP_bra, 1, 0, DW_OP_neg), -7);
    assert_int_equal(
        VALUE_OF(DW_OP_lit7, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra, 0xfa, 0xff), 0);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_skip, 1, 0), FAILS);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_skip, 0xfb, 0xff), FAILS);
    assert_int_equal(VALUE_OF(DW_OP_lit7, DW_OP_skip, 0xfd, 0xff), FAILS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_stack), cmocka_unit_test(test_signs_and_registers),
        cmocka_unit_test(test_division),  cmocka_unit_test(test_memory),
        cmocka_unit_test(test_jumps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
