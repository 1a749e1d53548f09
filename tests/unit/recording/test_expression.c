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
    return expression_evaluate((Cursor){{code, size}}, &frame, &(StackReader){0}, NULL, &value)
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
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_stack),
        cmocka_unit_test(test_signs_and_registers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
