/* Members and elements, by the variable's type in the debug data. */
#include <dwarf.h>
#include <inttypes.h>
#include <string.h>

#include "symbols/dwarf_unit.h"
#include "symbols/variable_search.h"

/* Damaged data can refer in circles. */
enum {
    MAX_DEPTH = 32,
    MAX_DIMENSIONS = 15,
};

typedef struct {
    Dwarf_Die type;
    uint64_t offset, size;
} Part;

static bool find_type(Dwarf_Die *die, Dwarf_Die *type)
{
    Dwarf_Attribute attribute;
    if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) ||
        dwarf_peel_type(type, type) != 0)
        return false;
    die_follow(type, DW_AT_signature, type);
    return true;
}

/* The one operation of a location or offset, with its operand as a number. */
static unsigned read_operation(Dwarf_Die *die, unsigned name, uint64_t *operand)
{
    Dwarf_Attribute attribute, indexed;
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (dwarf_getlocation(dwarf_attr(die, name, &attribute), &operations, &count) != 0 ||
        count != 1)
        return 0;
    *operand = operations->number;
    if (operations->atom != DW_OP_addrx && operations->atom != DW_OP_GNU_addr_index)
        return operations->atom;
    bool is_read = dwarf_getlocation_attr(&attribute, operations, &indexed) == 0 &&
                   dwarf_formaddr(&indexed, operand) == 0;
    return is_read ? DW_OP_addr : 0;
}

/* A program has only the declaration of what it has copied from a library. */
static bool describes(Dwarf_Die *die, const Variable *variable)
{
    uint64_t address = 0;
    if (read_operation(die, DW_AT_location, &address) == DW_OP_addr)
        return address == variable->address;
    const char *symbol = die_inherited_string(die, DW_AT_linkage_name) ?: dwarf_diename(die);
    return variable->is_global && dwarf_hasattr(die, DW_AT_external) &&
           g_strcmp0(symbol, variable->symbol) == 0;
}

static bool is_complete(Dwarf_Die *type)
{
    return !dwarf_hasattr(type, DW_AT_declaration);
}

typedef struct {
    Dwarf_Die type;
    const char *function; /* or NULL */
} Description;

static bool search(Dwarf_Die *parent, const Variable *variable, unsigned depth, Description *out)
{
    Dwarf_Die die;
    for (int end = dwarf_child(parent, &die); !end; end = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_variable && describes(&die, variable) && find_type(&die, &out->type) &&
            is_complete(&out->type))
            return true;
        bool is_scope = tag == DW_TAG_namespace || tag == DW_TAG_module ||
                        tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
        if (!is_scope || depth == MAX_DEPTH || !search(&die, variable, depth + 1, out))
            continue;
        if (tag == DW_TAG_subprogram && !out->function)
            out->function = dwarf_diename(&die);
        return true;
    }
    return false;
}

static bool find_description(Dwarf *dwarf, const Variable *variable, Description *out)
{
    Dwarf_CU *unit = NULL;
    Dwarf_Die die, split;
    uint8_t kind = 0;
    *out = (Description){0};
    while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &kind, &die, &split) == 0)
        if (search(kind == DW_UT_skeleton && split.addr ? &split : &die, variable, 0, out))
            return true;
    return false;
}

const char *variable_function(Dwarf *dwarf, const Variable *variable)
{
    Description description;
    return find_description(dwarf, variable, &description) ? description.function : NULL;
}

G_GNUC_PRINTF(2, 3) static bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(
        error, g_error_new_valist(VARIABLE_ERROR, VARIABLE_ERROR_NO_SUCH_PART, format, arguments));
    va_end(arguments);
    return false;
}

static bool is_fortran(Dwarf_Die *die)
{
    Dwarf_Die unit;
    Dwarf_Sword lowest = 0;
    return dwarf_default_lower_bound(dwarf_srclang(dwarf_diecu(die, &unit, NULL, NULL)), &lowest) ==
               0 &&
           lowest == 1;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size = 0;
    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

/* A bit-field has the bytes that hold it. */
static bool place_member(Dwarf_Die *member, Part *part)
{
    uint64_t offset = 0;
    if (dwarf_hasattr(member, DW_AT_data_member_location) &&
        read_operation(member, DW_AT_data_member_location, &offset) != DW_OP_plus_uconst)
        return false;
    if (!find_type(member, &part->type))
        return false;
    uint64_t first_bit = die_number(member, DW_AT_data_bit_offset, UINT64_MAX);
    uint64_t bits = die_number(member, DW_AT_bit_size, 1);
    /* Before DWARF 5, compilers count down from the top of a unit that has the type's size. */
    if (dwarf_hasattr(member, DW_AT_bit_offset))
        first_bit = 8 * (offset + die_number(member, DW_AT_byte_size, size_of(&part->type))) -
                    die_number(member, DW_AT_bit_offset, 0) - bits;
    part->offset += first_bit == UINT64_MAX ? offset : first_bit / 8;
    part->size = first_bit == UINT64_MAX ? size_of(&part->type) : (first_bit % 8 + bits + 7) / 8;
    return true;
}

/* Looks into base classes and unnamed members too, unless they are hidden by a member here. */
static bool find_member(Part *part, const char *name, unsigned depth, GString *others)
{
    Dwarf_Die die;
    Part inherited = {0};
    for (int end = dwarf_child(&part->type, &die); !end; end = dwarf_siblingof(&die, &die)) {
        Part member = *part;
        int tag = dwarf_tag(&die);
        if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || !is_complete(&die) ||
            !place_member(&die, &member))
            continue;
        const char *own = dwarf_diename(&die);
        if (own && (is_fortran(&die) ? g_ascii_strcasecmp : strcmp)(own, name) == 0) {
            *part = member;
            return true;
        }
        if (own)
            g_string_append_printf(others, "%s%s", others->len ? ", " : "", own);
        else if (depth < MAX_DEPTH && find_member(&member, name, depth + 1, others))
            inherited = member;
    }
    if (inherited.type.addr)
        *part = inherited;
    return inherited.type.addr != NULL;
}

static bool take_member(Part *part, const char **text, GError **error)
{
    size_t length = strcspn(++*text, ".%[(-");
    g_autofree char *name = g_strndup(*text, length);
    g_autoptr(GString) others = g_string_new(NULL);
    *text += length;
    if (find_member(part, name, 0, others))
        return true;
    return others->len ? fail(error, "there is no member '%s'.\nThere are: %s.", name, others->str)
                       : fail(error, "what comes before '%s' has no members.", name);
}

typedef struct {
    int64_t lowest;
    uint64_t count; /* 0 if it is not declared */
} Dimension;

static bool read_bound(Dwarf_Die *range, unsigned name, int64_t *bound)
{
    Dwarf_Attribute attribute;
    if (!dwarf_attr(range, name, &attribute))
        return false;
    bool is_signed = attribute.form == DW_FORM_sdata || attribute.form == DW_FORM_implicit_const;
    return (is_signed ? dwarf_formsdata(&attribute, bound)
                      : dwarf_formudata(&attribute, (Dwarf_Word *)bound)) == 0;
}

static unsigned read_dimensions(Dwarf_Die *array, Dimension *dimensions)
{
    Dwarf_Die range;
    unsigned count = 0;
    for (int end = dwarf_child(array, &range); !end && count < MAX_DIMENSIONS;
         end = dwarf_siblingof(&range, &range)) {
        Dimension dimension = {is_fortran(array), die_number(&range, DW_AT_count, 0)};
        int64_t highest = 0;
        read_bound(&range, DW_AT_lower_bound, &dimension.lowest);
        if (read_bound(&range, DW_AT_upper_bound, &highest))
            dimension.count = (uint64_t)highest - (uint64_t)dimension.lowest + 1;
        dimensions[count++] = dimension;
    }
    return count;
}

/* Reads "[1][2]" and "(1,2)" alike, an index at a time. */
static bool read_index(const char **text, int64_t *index)
{
    char *end = NULL;
    if (!**text || !strchr("[(,", **text))
        return false;
    *index = g_ascii_strtoll(*text + 1, &end, 10);
    if (end == *text + 1 || !*end || !strchr("]),", *end))
        return false;
    *text = end + (*end != ',');
    return true;
}

static bool take_element(Part *part, const char **text, GError **error)
{
    Dwarf_Die array = part->type;
    if (dwarf_tag(&array) != DW_TAG_array_type || !find_type(&array, &part->type))
        return fail(error, "what comes before '%s' is no array.", *text);
    Dimension dimensions[MAX_DIMENSIONS];
    unsigned count = read_dimensions(&array, dimensions);
    bool by_column = is_fortran(&array);
    part->size = size_of(&part->type);
    for (unsigned i = 0; i < count; i++) {
        int64_t index = 0;
        if (!read_index(text, &index))
            return fail(error, "the array takes %u %s.", count,
                        count == 1 ? "index, a whole number" : "indices, each a whole number");
        Dimension own = dimensions[i];
        uint64_t place = (uint64_t)index - (uint64_t)own.lowest, stride = part->size;
        if (index < own.lowest || (own.count > 0 && place >= own.count))
            return fail(error, "the index %" PRId64 " is not from %" PRId64 " to %" PRId64 ".",
                        index, own.lowest, (int64_t)((uint64_t)own.lowest + own.count - 1));
        for (unsigned other = 0; other < count; other++)
            stride *= (by_column ? other < i : other > i) ? dimensions[other].count : 1;
        part->offset += place * stride;
    }
    return true;
}

static bool points_elsewhere(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           dwarf_hasattr(type, DW_AT_data_location);
}

bool variable_narrow(Dwarf *dwarf, Variable *variable, const char *parts, GError **error)
{
    Description description;
    if (!find_description(dwarf, variable, &description)) {
        g_set_error(error, VARIABLE_ERROR, VARIABLE_ERROR_UNDESCRIBED,
                    "there is no debug data for %s, to find its parts by.\nCompile with -g.",
                    variable->name);
        return false;
    }
    Part part = {description.type};
    while (*parts) {
        if (points_elsewhere(&part.type))
            return fail(error,
                        "'%s' goes through a pointer, and so has no fixed address.\n"
                        "Name the variable that it points to, or the pointer itself.",
                        parts);
        if (*parts == '-')
            return fail(error, "what comes before '%s' is no pointer.\nA member follows a dot.",
                        parts);
        if (!(strchr(".%", *parts) ? take_member : take_element)(&part, &parts, error))
            return false;
    }
    if (part.offset > variable->size || part.size > variable->size - part.offset)
        return fail(error, "that lies beyond the %" PRIu64 " bytes of %s.", variable->size,
                    variable->name);
    variable->address += part.offset;
    variable->size = part.size;
    return true;
}
