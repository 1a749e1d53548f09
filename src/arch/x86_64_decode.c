#include "arch/x86_64_decode.h"

#include "arch/arch.h"

enum {
    LONGEST_INSTRUCTION = 15,
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8,
};

/* What follows each opcode. m: ModRM. b, w, d: an immediate of 1, 2 or 4 bytes. z: one of the
 * operand size, at most 4. B, Z: ModRM, then b or z. v: one of the full operand size. a: an
 * address. t: ModRM, then for TEST an immediate. p: this is a prefix. x: not understood. */
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"
                                     "mmmmbzxxmmmmbzxx"
                                     "mmmmbzpxmmmmbzpx"
                                     "mmmmbzpxmmmmbzpx"
                                     "pppppppppppppppp"
                                     "................"
                                     "xxxmppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZxBmmmmmmmmmmmm"
                                     "..........x....."
                                     "aaaa....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.xxBZx.xx.bxx"
                                     "mmmmxxx.mmmmmmmm"
                                     "bbbbbbbbddxb...."
                                     "pxpp..tt......mm";
static const char two_byte_forms[] = "mmmmx.....x.xm.x"
                                     "mmmmmmmmmmmmmmmm"
                                     "xxxxxxxxmmmmmmmm"
                                     "......x.xxxxxxxx"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.xxxxmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "xx.mBmxxxxxmBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmx";

typedef struct {
    const uint8_t *code;
    size_t size;
    size_t length; /* may pass `size`, and then the instruction is refused */
    uint8_t rex;
    bool short_operands;
    bool short_address;
} Decoder;

static uint8_t take_byte(Decoder *decoder)
{
    size_t at = decoder->length++;
    return at < decoder->size ? decoder->code[at] : 0;
}

static int64_t take_signed(Decoder *decoder, unsigned size)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)take_byte(decoder) << (8 * i);
    unsigned spare_bits = 64 - 8 * size;
    return size == 0 ? 0 : (int64_t)(value << spare_bits) >> spare_bits;
}

static uint8_t extend(const Decoder *decoder, unsigned field, uint8_t rex_bit)
{
    return (field & 7) | (decoder->rex & rex_bit ? 8 : 0);
}

/* Where x86-64 has its REX prefixes, i386 has inc and dec. */
static char one_byte_form(uint8_t byte)
{
    return ARCH_WORD_SIZE == 4 && (byte & 0xf0) == 0x40 ? '.' : one_byte_forms[byte];
}

/* Returns the first byte after the prefixes. */
static uint8_t take_prefixes(Decoder *decoder)
{
    for (;;) {
        uint8_t byte = take_byte(decoder);
        if (one_byte_form(byte) != 'p')
            return byte;
        decoder->rex = (byte & 0xf0) == 0x40 ? byte : 0;
        decoder->short_operands |= byte == 0x66;
        decoder->short_address |= byte == 0x67;
    }
}

/* Takes the escape bytes that `first` begins (0F, VEX or EVEX), and returns the opcode map. */
static uint8_t take_escape(Decoder *decoder, uint8_t first)
{
    uint8_t second = take_byte(decoder);
    if (first == 0x0f) {
        if (second == 0x38 || second == 0x3a)
            return second == 0x38 ? 2 : 3;
        decoder->length--;
        return 1;
    }
    decoder->rex = (uint8_t)~second >> 5;
    if (first == 0xc5) {
        decoder->rex &= REX_R;
        return 1;
    }
    decoder->length += first == 0x62 ? 2 : 1;
    return second & 7;
}

static void take_modrm(Decoder *decoder, X86Instruction *out)
{
    uint8_t modrm = take_byte(decoder);
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    out->reg = extend(decoder, modrm >> 3, REX_R);
    out->rm = mode == 3 ? extend(decoder, base, REX_B) : X86_NO_REGISTER;
    if (mode == 3)
        return;

    bool indexed = false;
    out->rip_relative = mode == 0 && base == X86_RBP;
    if (base == X86_RSP) {
        uint8_t sib = take_byte(decoder);
        indexed = extend(decoder, sib >> 3, REX_X) != X86_RSP;
        base = sib & 7;
    }
    bool baseless = mode == 0 && base == X86_RBP;
    if (!baseless && !indexed)
        out->base = extend(decoder, base, REX_B);
    out->displacement = (int32_t)take_signed(decoder, baseless || mode == 2 ? 4 : mode);
}

static unsigned immediate_size(const Decoder *decoder, char form, const X86Instruction *decoded)
{
    unsigned operand_size = decoder->short_operands && !decoded->wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return operand_size;
    case 'v':
        return decoded->wide ? ARCH_WORD_SIZE : operand_size;
    case 'a':
        return decoder->short_address ? ARCH_WORD_SIZE / 2 : ARCH_WORD_SIZE;
    case 't':
        return (decoded->reg & 7) > 1 ? 0 : decoded->opcode == 0xf6 ? 1 : operand_size;
    default:
        return 0;
    }
}

static char form_of(const X86Instruction *decoded)
{
    switch (decoded->map) {
    case 0:
        return one_byte_form(decoded->opcode);
    case 1:
        return two_byte_forms[decoded->opcode];
    default:
        return decoded->map == 3 ? 'B' : 'm';
    }
}

bool x86_decode(const uint8_t *code, size_t size, X86Instruction *out)
{
    Decoder decoder = {.code = code,
                       .size = size < LONGEST_INSTRUCTION ? size : LONGEST_INSTRUCTION};
    *out = (X86Instruction){.reg = X86_NO_REGISTER, .base = X86_NO_REGISTER};

    out->opcode = take_prefixes(&decoder);
    if (out->opcode == 0x0f || out->opcode == 0x62 || out->opcode == 0xc4 || out->opcode == 0xc5) {
        out->map = take_escape(&decoder, out->opcode);
        out->opcode = take_byte(&decoder);
    }
    out->wide = ARCH_WORD_SIZE == 8 ? decoder.rex & REX_W : !decoder.short_operands;
    out->rm = extend(&decoder, out->opcode, REX_B);

    char form = form_of(out);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
        take_modrm(&decoder, out);
    out->immediate = take_signed(&decoder, immediate_size(&decoder, form, out));
    out->length = (uint8_t)decoder.length;
    bool has_16_bit_address = ARCH_WORD_SIZE == 4 && decoder.short_address;
    return !has_16_bit_address && form != 'x' && form != 'p' && decoder.length <= decoder.size;
}
