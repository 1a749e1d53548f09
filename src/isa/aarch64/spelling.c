#include "isa/aarch64/spelling.h"

#include "isa/aarch64/word.h"

static const struct {
    uint32_t word;
    const char *text;
} without_operands[] = {
    {0xd50320ff, "xpaclri"},   {0xd503211f, "pacia1716"}, {0xd503215f, "pacib1716"},
    {0xd503219f, "autia1716"}, {0xd50321df, "autib1716"}, {0xd503229f, "csdb"},
    {0xd503231f, "paciaz"},    {0xd503233f, "paciasp"},   {0xd503235f, "pacibz"},
    {0xd503237f, "pacibsp"},   {0xd503239f, "autiaz"},    {0xd50323bf, "autiasp"},
    {0xd50323df, "autibz"},    {0xd50323ff, "autibsp"},   {0xd503241f, "bti"},
    {0xd503245f, "bti c"},     {0xd503249f, "bti j"},     {0xd50324df, "bti jc"},
    {0xd65f0bff, "retaa"},     {0xd65f0fff, "retab"},
};

static void put_register(GString *text, const char *before, bool is_wide, unsigned number)
{
    g_string_append_printf(text, "%s%c", before, is_wide ? 'x' : 'w');
    if (number == STACK_OR_ZERO)
        g_string_append(text, "zr");
    else
        g_string_append_printf(text, "%u", number);
}

static void put_pointer(GString *text, const char *before, unsigned number)
{
    if (number == STACK_OR_ZERO)
        g_string_append_printf(text, "%ssp", before);
    else
        put_register(text, before, true, number);
}

/* The ending of the mnemonic, and `count` registers from each of the two fields. */
static void put_atomic(GString *text, uint32_t word, bool acquires, bool releases, unsigned count)
{
    static const char *const sizes[] = {"b", "h", "", ""};
    g_string_append_printf(text, "%s%s%s", acquires ? "a" : "", releases ? "l" : "",
                           count == 2 ? "" : sizes[bits(word, 31, 30)]);
    bool is_wide = bit(word, 30) && (count == 2 || bit(word, 31));
    for (unsigned i = 0; i < 2 * count; i++)
        put_register(text, i ? ", " : " ", is_wide,
                     register_at(word, i < count ? RM : RD) + i % count);
    put_pointer(text, ", [", register_at(word, RN));
    g_string_append_c(text, ']');
}

static bool spell_atomic(uint32_t word, GString *text)
{
    static const char *const operations[] = {"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                                             "ldsmin", "ldumax", "ldumin", "swp"};
    static const char *const ordered_loads[] = {"ldaprb", "ldaprh", "ldapr", "ldapr"};
    bool is_pair = matches(word, 0xbfa17c01, 0x08207c00);
    if (is_pair || matches(word, 0x3fa07c00, 0x08a07c00)) {
        g_string_append(text, is_pair ? "casp" : "cas");
        put_atomic(text, word, bit(word, 22), bit(word, 15), 1 + is_pair);
    } else if (matches(word, 0x3ffffc00, 0x38bfc000)) {
        g_string_append(text, ordered_loads[bits(word, 31, 30)]);
        put_register(text, " ", bits(word, 31, 30) == 3, register_at(word, RD));
        put_pointer(text, ", [", register_at(word, RN));
        g_string_append_c(text, ']');
    } else if (matches(word, 0x3f200c00, 0x38200000) &&
               bits(word, 15, 12) < G_N_ELEMENTS(operations)) {
        g_string_append(text, operations[bits(word, 15, 12)]);
        put_atomic(text, word, bit(word, 23), bit(word, 22), 1);
    } else {
        return false;
    }
    return true;
}

static bool spell_authentication(uint32_t word, GString *text)
{
    char key = bit(word, 10) ? 'b' : 'a';
    if (matches(word, 0xfedff800, 0xd61f0800)) {
        g_string_append_printf(text, "%sa%c%s", bit(word, 21) ? "blr" : "br", key,
                               bit(word, 24) ? "" : "z");
        put_register(text, " ", true, register_at(word, RN));
        if (bit(word, 24))
            put_pointer(text, ", ", register_at(word, RD));
    } else if (matches(word, 0xffffc000, 0xdac10000)) {
        g_string_append_printf(text, "%s%c%s%c", bit(word, 12) ? "aut" : "pac",
                               bit(word, 11) ? 'd' : 'i', bit(word, 13) ? "z" : "", key);
        put_register(text, " ", true, register_at(word, RD));
        if (!bit(word, 13))
            put_pointer(text, ", ", register_at(word, RN));
    } else if (matches(word, 0xfffffbe0, 0xdac143e0)) {
        put_register(text, bit(word, 10) ? "xpacd " : "xpaci ", true, register_at(word, RD));
    } else {
        return false;
    }
    return true;
}

bool aarch64_spell(uint32_t word, GString *text)
{
    for (size_t i = 0; i < G_N_ELEMENTS(without_operands); i++) {
        if (without_operands[i].word == word) {
            g_string_append(text, without_operands[i].text);
            return true;
        }
    }
    return spell_atomic(word, text) || spell_authentication(word, text);
}
