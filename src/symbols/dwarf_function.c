/* Inlined, cloned and out-of-line copies all point at one abstract entry, so only that is read.
 * Its mangled name is used where there is one. GCC gives none to what is private to a unit, so
 * there the name is put together from the enclosing scopes and the types of the parameters. */
#include "symbols/dwarf_function.h"

#include "symbols/names.h"

#include <dwarf.h>

/* Damaged data can refer in circles. */
enum {
    MAX_LINKS = 8,
    MAX_DEPTH = 32,
};

struct DwarfFunctions {
    DwarfUnits *units;
    SymbolTable *symbols;
    GStringChunk *strings;
    GHashTable *known; /* address of the abstract entry -> SymbolFrame */
    int language;      /* of the unit being resolved, for those that state none */
};

DwarfFunctions *dwarf_functions_new(DwarfUnits *units, SymbolTable *symbols, GStringChunk *strings)
{
    DwarfFunctions *functions = g_new(DwarfFunctions, 1);
    *functions = (DwarfFunctions){units, symbols, strings,
                                  g_hash_table_new_full(NULL, NULL, NULL, g_free), -1};
    return functions;
}

void dwarf_functions_free(DwarfFunctions *functions)
{
    if (functions)
        g_hash_table_unref(functions->known);
    g_free(functions);
}

static bool language_is_cxx(int language)
{
    /* The numbers are DW_LANG_C_plus_plus_17 and _20, which older <dwarf.h> lacks. */
    return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
           language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14 ||
           language == 0x2a || language == 0x2b;
}

static bool language_is_fortran(int language)
{
    return language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
           language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
           language == DW_LANG_Fortran08;
}

static Dwarf_Die follow_links(Dwarf_Die die, unsigned name)
{
    for (unsigned i = 0; i < MAX_LINKS && die_follow(&die, name, &die); i++)
        continue;
    return die;
}

static bool find_parent(DwarfFunctions *functions, Dwarf_Die *die, Dwarf_Die *parent)
{
    Dwarf_Die declaration = follow_links(*die, DW_AT_specification);
    return dwarf_unit_parent(dwarf_units_owner(functions->units, &declaration), &declaration,
                             parent);
}

/* A definition states only what differs from its declaration, which may be in another unit. */
static void find_definition(DwarfFunctions *functions, Dwarf_Die die, SymbolFrame *frame)
{
    for (unsigned i = 0; i < MAX_LINKS; i++) {
        uint64_t file = die_number(&die, DW_AT_decl_file, UINT64_MAX);
        if (!frame->function_file && file != UINT64_MAX) {
            LineTable *lines = dwarf_unit_lines(dwarf_units_owner(functions->units, &die));
            frame->function_file = line_table_file(lines, file);
        }
        if (!frame->function_line)
            frame->function_line = die_number(&die, DW_AT_decl_line, 0);
        if (!die_follow(&die, DW_AT_specification, &die))
            break;
    }
}

static bool is_closure(Dwarf_Die *type)
{
    Dwarf_Die member;
    for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
        const char *name = dwarf_diename(&member);
        if (name && (g_str_has_prefix(name, "operator()") || g_str_has_suffix(name, "<lambda>")))
            return true;
    }
    return false;
}

static void append_own_name(GString *text, Dwarf_Die *die)
{
    Dwarf_Die full = follow_links(*die, DW_AT_signature);
    const char *name = dwarf_diename(&full);
    if (name)
        g_string_append(text, name);
    else if (dwarf_tag(die) == DW_TAG_namespace)
        g_string_append(text, "(anonymous namespace)");
    else if (is_closure(&full))
        g_string_append_printf(text, "{lambda@%" G_GUINT64_FORMAT "}",
                               die_number(&full, DW_AT_decl_line, 0));
    else
        g_string_append(text, "{unnamed type}");
}

static SymbolFrame identify(DwarfFunctions *functions, Dwarf_Die *die, unsigned depth);

static void append_qualified_name(DwarfFunctions *functions, GString *text, Dwarf_Die *die,
                                  unsigned depth)
{
    Dwarf_Die parent;
    if (depth < MAX_DEPTH && find_parent(functions, die, &parent)) {
        if (dwarf_tag(&parent) == DW_TAG_subprogram) {
            const char *outer = identify(functions, &parent, depth + 1).function;
            if (outer)
                g_string_append_printf(text, "%s::", outer);
        } else {
            append_qualified_name(functions, text, &parent, depth + 1);
            g_string_append(text, "::");
        }
    }
    append_own_name(text, die);
}

static const char *type_suffix(int tag)
{
    switch (tag) {
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return " const";
    case DW_TAG_volatile_type:
        return " volatile";
    case DW_TAG_array_type:
        return "[]";
    case DW_TAG_subroutine_type:
        return "()";
    case DW_TAG_ptr_to_member_type:
        return " ::*";
    case DW_TAG_typedef:
    case DW_TAG_restrict_type:
        return "";
    default:
        return NULL;
    }
}

/* Appends the type of `user`, spelled much as the demangler would. */
static void append_type(DwarfFunctions *functions, GString *text, Dwarf_Die *user, unsigned depth)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    if (depth >= MAX_DEPTH ||
        !dwarf_formref_die(dwarf_attr_integrate(user, DW_AT_type, &attribute), &type)) {
        g_string_append(text, "void");
        return;
    }
    const char *suffix = type_suffix(dwarf_tag(&type));
    if (suffix) {
        append_type(functions, text, &type, depth + 1);
        g_string_append(text, suffix);
    } else if (dwarf_tag(&type) == DW_TAG_base_type) {
        append_own_name(text, &type);
    } else {
        append_qualified_name(functions, text, &type, depth + 1);
    }
}

static void append_parameters(DwarfFunctions *functions, GString *text, Dwarf_Die *list,
                              unsigned depth)
{
    Dwarf_Die child;
    for (int end = dwarf_child(list, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_GNU_formal_parameter_pack && depth < MAX_DEPTH)
            append_parameters(functions, text, &child, depth + 1);
        if (tag != DW_TAG_formal_parameter || dwarf_hasattr_integrate(&child, DW_AT_artificial))
            continue;
        if (text->str[text->len - 1] != '(')
            g_string_append(text, ", ");
        append_type(functions, text, &child, depth + 1);
    }
}

static void name_private_cxx(DwarfFunctions *functions, Dwarf_Die *die, SymbolFrame *frame,
                             unsigned depth)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_qualified_name(functions, text, die, depth);
    g_autofree char *name = name_tidy_cxx(text->str);
    frame->function = g_string_chunk_insert_const(functions->strings, name);
    g_string_printf(text, "%s(", name);
    append_parameters(functions, text, die, depth);
    g_string_append_c(text, ')');
    frame->signature = g_string_chunk_insert_const(functions->strings, text->str);
}

static bool name_by_linkage(DwarfFunctions *functions, Dwarf_Die *die, SymbolFrame *frame)
{
    const char *symbol = die_inherited_string(die, DW_AT_linkage_name);
    symbol = symbol ? symbol : die_inherited_string(die, DW_AT_MIPS_linkage_name);
    /* Fortran's are no better than its scopes, and C's are aliases such as __GI_malloc. */
    if (!symbol || g_str_has_prefix(symbol, "__"))
        return false;
    g_autofree char *plain = name_without_suffixes(symbol);
    return name_demangle(plain, functions->strings, frame);
}

static bool has_c_linkage(DwarfFunctions *functions, Dwarf_Die *die)
{
    Dwarf_Die parent;
    return dwarf_hasattr_integrate(die, DW_AT_external) && !find_parent(functions, die, &parent) &&
           !strchr(dwarf_diename(die), '<');
}

static void name_by_scopes(DwarfFunctions *functions, Dwarf_Die *die, SymbolFrame *frame,
                           unsigned depth)
{
    const char *name = dwarf_diename(die);
    if (!name)
        return;
    int language = dwarf_unit_language(dwarf_units_owner(functions->units, die));
    language = language < 0 ? functions->language : language;
    if (language_is_cxx(language) && !has_c_linkage(functions, die)) {
        name_private_cxx(functions, die, frame, depth);
        return;
    }
    /* GCC names an OpenMP region after the symbol of the procedure that it was cut out of. */
    if (language_is_fortran(language) && strstr(name, "._omp_")) {
        g_autofree char *tidy = name_tidy_fortran(name);
        frame->function = g_string_chunk_insert_const(functions->strings, tidy);
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    if (language_is_c(language))
        g_string_append(text, symbol_table_public_name(functions->symbols, name));
    else
        append_qualified_name(functions, text, die, depth);
    frame->function = g_string_chunk_insert_const(functions->strings, text->str);
}

static SymbolFrame identify(DwarfFunctions *functions, Dwarf_Die *die, unsigned depth)
{
    Dwarf_Die abstract = follow_links(*die, DW_AT_abstract_origin);
    const SymbolFrame *known = g_hash_table_lookup(functions->known, abstract.addr);
    if (known)
        return *known;
    /* Entered at once, so that a function found within itself ends the search. */
    SymbolFrame *frame = g_new0(SymbolFrame, 1);
    g_hash_table_insert(functions->known, abstract.addr, frame);
    if (!name_by_linkage(functions, &abstract, frame))
        name_by_scopes(functions, &abstract, frame, depth);
    find_definition(functions, abstract, frame);
    /* GCC puts the place of a lambda on its closure type. */
    Dwarf_Die closure;
    if (!frame->function_line && frame->function && strstr(frame->function, "{lambda") &&
        find_parent(functions, &abstract, &closure))
        find_definition(functions, closure, frame);
    return *frame;
}

SymbolFrame dwarf_functions_identify(DwarfFunctions *functions, Dwarf_Die *die)
{
    functions->language = dwarf_unit_language(dwarf_units_owner(functions->units, die));
    return identify(functions, die, 0);
}
