#include "analysis/names.h"
#include "analysis/units.h"
#include "output/text.h"
#include "unit.h"

static void assert_text(char *found, const char *expected)
{
    assert_string_equal(found, expected);
    g_free(found);
}

TEST(templates_go_first_from_the_innermost)
{
    const char *name = "db::Map<std::pair<std::vector<int>, long>, Hash>::find";
    assert_text(text_shorten_function(name, 54, "…"), name);
    assert_text(text_shorten_function(name, 53, "…"),
                "db::Map<std::pair<std::vector<…>, long>, Hash>::find");
    assert_text(text_shorten_function(name, 40, "…"), "db::Map<std::pair<…>, Hash>::find");
    assert_text(text_shorten_function(name, 20, "…"), "db::Map<…>::find");
    assert_text(text_shorten_function(name, 13, "…"), "db::Map::find");
    assert_text(text_shorten_function(name, 12, "…"), "Map::find");
    assert_text(text_shorten_function(name, 4, "…"), "find");
    assert_text(text_shorten_function(name, 3, "…"), "fi…");
}

TEST(operators_and_rust_impls_are_no_templates)
{
    static const char *const cases[][2] = {
        {"S<int>::operator<<", "S::operator<<"},
        {"S<int>::operator->", "S::operator->"},
        {"std::operator< <int>", "std::operator< "},
        {"S<T<int>>::operator>>=", "S::operator>>="},
        {"cooperator<int>", "cooperator"},
        {"<Vec<T> as Drop>::drop", "<Vec as Drop>::drop"},
        {"call<fn() -> u8>::go", "call::go"},
        {"a<b", "a<b"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_text(name_elide_templates(cases[i][0], 0, ""), cases[i][1]);
}

TEST(the_telling_part_is_kept)
{
    assert_text(text_shorten_function("a::RangeHashing::operator()", 18, "…"),
                "Range…::operator()");
    assert_text(text_shorten_source_line("hashtable_policy.h:1666", 15, "…"), "hashtable…:1666");
    assert_text(text_shorten_function("liblzma.so.5.4.1+0x1a2b0", 12, "…"), "…4.1+0x1a2b0");
}

TEST(nothing_outgrows_its_width)
{
    static const char *const names[] = {"名前::空間<型>::関数",
                                        "a::{lambda(b::c)#1}::operator()",
                                        "<a::B as c::D>::e",
                                        "e\u0301e\u0301::",
                                        "文件文件文件文件.c:12",
                                        "::",
                                        ""};
    TextFitter *const fitters[] = {text_shorten_function, text_cut_start, text_shorten_source_line};
    for (size_t i = 0; i < G_N_ELEMENTS(names) * G_N_ELEMENTS(fitters); i++) {
        for (int width = 0; width < 40; width++) {
            g_autofree char *text = fitters[i % 3](names[i / 3], width, "...");
            assert_true(g_utf8_validate(text, -1, NULL));
            assert_in_range(text_width(text), 0, width);
        }
    }
    assert_int_equal(text_width("a関e\u0301"), 4);
}

TEST(only_harmless_characters_pass)
{
    assert_text(text_escape("é関\033[m\n\xc2\x9b\xff\xe9"), "é関\\x1b[m\\x0a\\xc2\\x9b\\xff\\xe9");
}

TEST(figures_round_into_the_next_unit)
{
    assert_string_equal(units_time(999).text, "999 ns");
    assert_string_equal(units_time(999600).text, "1.00 ms");
    assert_string_equal(units_time(99960000).text, "100 ms");
    assert_string_equal(units_time(40960000000000).text, "40,960 s");
    assert_string_equal(units_time(7200000000000).text, "7200 s");
    assert_string_equal(units_count(1234567).text, "1,234,567");
    assert_string_equal(units_share(0.99999).text, "99.9%");
    assert_string_equal(units_share(0.00001).text, "<0.1%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(templates_go_first_from_the_innermost),
        cmocka_unit_test(operators_and_rust_impls_are_no_templates),
        cmocka_unit_test(the_telling_part_is_kept),
        cmocka_unit_test(nothing_outgrows_its_width),
        cmocka_unit_test(only_harmless_characters_pass),
        cmocka_unit_test(figures_round_into_the_next_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
