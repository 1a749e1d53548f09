/* CoreCLR's names: "instance void [App] Shop.Basket`1[System.Int32]::Weigh(!0,int32)[QuickJitted]",
 * where the tier may be left out; and "stub<7> GenerateResolveStub<GenerateResolveStub>". */
#include "symbols/dotnet/csharp_names.h"

#define NO_CLASS "dynamicClass"
#define INTEROP_STUB "IL_STUB_"

static void spell_stub(const char *kind, size_t length, GStringChunk *text, JitSpelling *out)
{
    g_autofree char *name = g_strdup_printf("[stub] %.*s", (int)length, kind);
    *out = (JitSpelling){"[dotnet]", g_string_chunk_insert_const(text, name)};
}

static bool spell_method(const char *name, GStringChunk *text, JitSpelling *out)
{
    const char *divide = strstr(name, "::");
    const char *assembly = divide ? g_strrstr_len(name, divide - name, " [") : NULL;
    const char *type = assembly ? g_strstr_len(assembly, divide - assembly, "] ") : NULL;
    const char *opening = type ? csharp_find_outside(divide, "(") : "";
    if (*opening == '\0')
        return false;
    g_autofree char *module = g_strdup_printf("%.*s.dll", (int)(type - assembly - 2), assembly + 2);
    g_autofree char *type_name = g_strndup(type + 2, (size_t)(divide - type - 2));
    g_autofree char *method = g_strndup(divide + 2, (size_t)(opening - divide - 2));
    g_autofree char *parameters =
        g_strndup(opening + 1, (size_t)(csharp_find_outside(opening + 1, ")") - opening - 1));
    if (g_str_has_prefix(method, INTEROP_STUB)) {
        spell_stub(method + strlen(INTEROP_STUB), strlen(method) - strlen(INTEROP_STUB), text, out);
        return true;
    }
    out->module = g_string_chunk_insert_const(text, module);
    csharp_spell_method(g_str_equal(type_name, NO_CLASS) ? "" : type_name, method, parameters, text,
                        out);
    return true;
}

static bool spell(const char *name, G_GNUC_UNUSED bool is_present, GStringChunk *text,
                  JitSpelling *out)
{
    bool is_stub = (g_str_has_prefix(name, "stub ") || g_str_has_prefix(name, "stub<")) &&
                   g_str_has_suffix(name, ">") && strchr(name, '<');
    if (!is_stub)
        return spell_method(name, text, out);
    const char *kind = strrchr(name, '<') + 1;
    kind += g_str_has_prefix(kind, "Generate") ? strlen("Generate") : 0;
    spell_stub(kind, strlen(kind) - 1, text, out);
    return true;
}

const JitSpeller dotnet_speller = {(const char *const[]){"libcoreclr.so", NULL}, spell};
