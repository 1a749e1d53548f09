#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "symbols/jit/spelling.h"

static void expect(const char *name, const char *module, const char *spelled)
{
    g_autoptr(GStringChunk) text = g_string_chunk_new(64);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(SymbolFrame));
    assert_string_equal(jit_spell(&(JitFrame){name}, 1, 0, text, frames), module);
    const SymbolFrame *frame = (const SymbolFrame *)frames->data;
    assert_string_equal(frame->signature ?: frame->function, spelled);
}

static void compilers_names_become_the_sources(G_GNUC_UNUSED void **state)
{
    expect("void [App] Program::<Main>$(string[])[OptimizedTier1OSR]", "App.dll",
           "Program.Main(string[])");
    expect("int64 [App] Program::<<Main>$>g__Work|0_1(int32)", "App.dll", "Program.Main.Work(int)");
    expect("instance void [App] A.B+<>c+<<Run>b__2_1>d::MoveNext()[QuickJitted]", "App.dll",
           "A.B.Run.{lambda#1}.MoveNext()");
    expect("instance void [App] A.Map`2+<Walk>d__3`1[System.Int32,A.B+C]::MoveNext()", "App.dll",
           "A.Map<,>.Walk.MoveNext()");
    expect("A.B/<Run>c__AnonStorey0:<>m__0 (single,int[,])", "[mono]",
           "A.B.Run.{lambda#0}(float, int[,])");
}

static void parameters_lose_what_differs_between_tiers(G_GNUC_UNUSED void **state)
{
    expect(
        "void [App] A::F(class [System.Runtime]System.Func`2<!!0,native uint>,float64[0...,0...],"
        "valuetype A/B& modreq([System.Runtime]System.InAttribute),A/C /* MT: 0x7f00 */)",
        "App.dll", "A.F(Func<M0, nuint>, double[,], B&, C)");
}

static void stubs_are_marked(G_GNUC_UNUSED void **state)
{
    expect("stub<12> GenerateResolveStub<GenerateResolveStub>", "[dotnet]", "[stub] ResolveStub");
    expect("int32 [App] dynamicClass::IL_STUB_PInvoke(int32)[Optimized]", "[dotnet]",
           "[stub] PInvoke");
    expect("(wrapper alloc) object:AllocSmall (intptr,intptr)", "[mono]",
           "[alloc] object.AllocSmall");
}

static void other_names_are_left_alone(G_GNUC_UNUSED void **state)
{
    static const char *const names[] = {"space::parse(int)", "void [App] A::F", "stub", "a:b", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        expect(names[i], "[jit]", names[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compilers_names_become_the_sources),
        cmocka_unit_test(parameters_lose_what_differs_between_tiers),
        cmocka_unit_test(stubs_are_marked),
        cmocka_unit_test(other_names_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
