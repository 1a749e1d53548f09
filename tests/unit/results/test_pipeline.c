/* Which model a core gets, and its events' encodings. tests/test_pipeline.py has the formulas. */
#include "pmu/pipeline.h"
#include "unit.h"

#ifdef HAVE_LIBPFM
#include <perfmon/pfmlib.h>
#endif

#define INTEL(model, ...)                                                                          \
    {                                                                                              \
        "GenuineIntel", 6, model, 0, __VA_ARGS__                                                   \
    }
#define AMD(family, model)                                                                         \
    {                                                                                              \
        "AuthenticAMD", family, model, 0, "cpu", true                                              \
    }
#define ARM(midr)                                                                                  \
    {                                                                                              \
        NULL, 0, 0, midr, "armv8_pmuv3_0"                                                          \
    }

TEST(cores_get_their_models)
{
    static const struct {
        CoreIdentity core;
        const char *model;
    } cases[] = {
        {INTEL(44, "cpu"), NULL}, /* Westmere */
        {INTEL(42, "cpu"), "sandybridge"},
        {INTEL(79, "cpu", true), "sandybridge-smt"},
        {INTEL(85, "cpu"), "skylake"},
        {INTEL(158, "cpu", true), "skylake-smt"},
        {INTEL(106, "cpu", true), "icelake"},
        {INTEL(143, "cpu", true), "goldencove"},
        {INTEL(183, "cpu_core", true), "goldencove"},
        {INTEL(183, "cpu_atom", true), "gracemont"},
        {INTEL(151, "cpu"), "goldencove"}, /* with its small cores off */
        {INTEL(190, "cpu"), "gracemont"},
        {INTEL(170, "cpu_atom"), "crestmont"},
        {INTEL(197, "cpu_core"), "lioncove"},
        {INTEL(197, "cpu_atom"), "skymont"},
        {INTEL(197, "cpu_lowpower"), "crestmont"},
        {INTEL(204, "cpu_atom"), "darkmont"},
        {INTEL(156, "cpu"), "tremont"},
        {INTEL(0, "cpu"), NULL},
        {{"GenuineIntel", 15, 42, 0, "cpu"}, NULL},
        {{"HygonGenuine", 25, 17, 0, "cpu"}, NULL},
        {AMD(23, 49), NULL},
        {AMD(25, 1), NULL}, /* Zen 3 */
        {AMD(25, 33), NULL},
        {AMD(25, 80), NULL},
        {AMD(25, 17), "zen4"},
        {AMD(25, 97), "zen4"},
        {AMD(25, 160), "zen4"},
        {AMD(26, 2), "zen5"},
        {ARM(0x411fd070), NULL}, /* Cortex-A57 */
        {ARM(0x413fd0c1), NULL}, /* Neoverse N1 counts no slots. */
        {ARM(0x411fd401), "neoverse-v1"},
        {ARM(0x410fd490), "neoverse-n2-r0p2"},
        {ARM(0x6d0fd492), "neoverse-n2-r0p2"},
        {ARM(0x410fd493), "neoverse-n2"},
        {ARM(0x411fd490), "neoverse-n2"},
        {ARM(0x410fd4f1), "neoverse-v2"},
        {ARM(0x410fd8e0), "neoverse-n3"},
        {ARM(0x410fd840), "neoverse-v3"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const PipelineModel *model = pipeline_model_for(&cases[i].core);
        assert_string_equal(model ? model->name : "none", cases[i].model ?: "none");
    }
}

TEST(counts_of_nothing_give_no_shares)
{
    for (const PipelineModel *model = pipeline_models; model->name; model++) {
        double counts[PIPELINE_MOST_EVENTS] = {0}, shares[PIPELINE_PARTS];
        assert_false(pipeline_shares(model, counts, shares));
        counts[0] = model->events[0].config == 0x3c || model->events[0].config == 0x76 ? 1e9 : 0;
        assert_false(pipeline_shares(model, counts, shares));
    }
}

TEST(no_group_outgrows_the_four_counters_of_a_thread)
{
    for (const PipelineModel *model = pipeline_models; model->name; model++) {
        unsigned members = 0;
        for (const PipelineEvent *event = model->events; event->name; event++) {
            members = event->starts_group ? 1 : members + 1;
            assert_true(members <= 4 || !g_str_has_suffix(model->name, "-smt"));
        }
    }
}

#if defined(HAVE_LIBPFM) && defined(__x86_64__)
#define PRIVILEGE_AND_ENABLE_BITS 0x530000

static void check_encoding(const PipelineEvent *event, const char *pmu, const char *name)
{
    g_autofree char *spelled = g_strdelimit(g_strconcat(pmu, "::", name, NULL), ".", ':');
    uint64_t code = 0;
    pfm_pmu_encode_arg_t encoding = {.codes = &code, .count = 1};
    assert_int_equal(pfm_get_os_event_encoding(spelled, PFM_PLM3, PFM_OS_NONE, &encoding),
                     PFM_SUCCESS);
    assert_int_equal(event->config, code & ~(uint64_t)PRIVILEGE_AND_ENABLE_BITS);
}

TEST(encodings_agree_with_libpfm)
{
    g_setenv("LIBPFM_ENCODE_INACTIVE", "1", true);
    assert_int_equal(pfm_initialize(), PFM_SUCCESS);
    static const char *const intel[][2] = {
        {"sandybridge-smt", "snb"}, {"sandybridge", "ivb"}, {"sandybridge-smt", "hsw"},
        {"sandybridge", "bdw"},     {"skylake", "skl"},     {"skylake-smt", "clx"},
        {"icelake", "icl"},         {"icelake", "icx"},     {"goldencove", "spr"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(intel); i++)
        for (const PipelineEvent *event = pipeline_model_named(intel[i][0])->events; event->name;
             event++) {
            const char *name = g_str_equal(event->name, "slots") ? "topdown.slots"
                               : g_str_has_suffix(event->name, ".thread")
                                   ? "cpu_clk_unhalted.thread_p"
                                   : event->name;
            if (!g_str_has_prefix(name, "topdown-")) /* These are the kernel's own. */
                check_encoding(event, intel[i][1], name);
        }
    static const char *const zen[] = {
        "cycles_not_in_halt", "retired_ops", "dispatch_stalls_1.fe_no_ops",
        "dispatch_stalls_1.be_stalls",
        "ops_source_dispatched_from_decoder.decoder.opcache.loop_buffer"};
    for (size_t i = 0; i < G_N_ELEMENTS(zen); i++)
        check_encoding(&pipeline_model_named("zen4")->events[i], "amd64_fam19h_zen4", zen[i]);
}
#else
TEST(encodings_agree_with_libpfm)
{
    skip(); /* Only its build for x86 has these tables. */
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cores_get_their_models),
        cmocka_unit_test(counts_of_nothing_give_no_shares),
        cmocka_unit_test(no_group_outgrows_the_four_counters_of_a_thread),
        cmocka_unit_test(encodings_agree_with_libpfm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
