/* Every linker orders and pads its stubs differently, but each stub jumps through a GOT slot, and
 * that slot's relocation names the target. So the jump is decoded, and no order is assumed. */
#include "symbols/plt.h"

#include "symbols/sections.h"

enum {
    STUB_ALIGNMENT = 8,
    USUAL_STUB_BYTES = 16,
};

typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t slot;
} Stub;

struct PltStubs {
    const ElfImage *image;
    GotSlots *slots;
    GStringChunk *strings;
    GHashTable *targets; /* slot -> SymbolFrame */
};

PltStubs *plt_stubs_new(const ElfImage *image, GotSlots *slots, GStringChunk *strings)
{
    PltStubs *stubs = g_new(PltStubs, 1);
    *stubs = (PltStubs){image, slots, strings, g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    return stubs;
}

void plt_stubs_free(PltStubs *stubs)
{
    g_hash_table_unref(stubs->targets);
    g_free(stubs);
}

static bool skip_bytes(Cursor *cursor, const char *expected)
{
    size_t size = strlen(expected);
    return cursor->rest.size >= size && memcmp(cursor->rest.bytes, expected, size) == 0 &&
           cursor_take(cursor, size);
}

/* mold, known by the start of its PLT, points %ebx at .got even where there is a .got.plt. */
static uint64_t got_in_ebx(const ElfImage *image)
{
    const ElfSection *plt = elf_image_section(image, ".plt");
    Cursor header = cursor_from(plt ? plt->data : (Span){0}, 0);
    const ElfSection *got = elf_image_section(image, ".got.plt");
    if (!got || skip_bytes(&header, "\xf3\x0f\x1e\xfb\x51"))
        got = elf_image_section(image, ".got");
    return got ? got->header.sh_addr : 0;
}

static bool decode_x86(const ElfImage *image, Cursor *code, Stub *stub)
{
    size_t left_at_start = code->rest.size;
    if (skip_bytes(code, "\xf3\x0f\x1e")) /* endbr */
        cursor_take(code, 1);
    if (skip_bytes(code, "\x41\xbb") || skip_bytes(code, "\xb9")) /* mold's mov $index */
        cursor_take(code, 4);
    skip_bytes(code, "\xf2");           /* bnd */
    if (skip_bytes(code, "\xff\xa3")) { /* jmp *offset(%ebx) */
        stub->slot = got_in_ebx(image) + (int32_t)cursor_unsigned(code, 4);
        return true;
    }
    if (!skip_bytes(code, "\xff\x25")) /* jmp *offset(%rip), or jmp *address in 32 bits */
        return false;
    stub->slot = cursor_unsigned(code, 4);
    if (elf_image_machine(image) == EM_X86_64)
        stub->slot = stub->start + (left_at_start - code->rest.size) + (int32_t)stub->slot;
    return true;
}

static bool decode_aarch64(Cursor *code, Stub *stub)
{
    uint64_t address = stub->start;
    if (skip_bytes(code, "\x5f\x24\x03\xd5")) /* bti c */
        address += 4;
    uint32_t adrp = cursor_unsigned(code, 4);
    uint32_t load = cursor_unsigned(code, 4);
    /* adrp x16, page; ldr x17, [x16, offset] */
    if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return false;
    uint32_t pages = ((adrp >> 5) & 0x7ffff) << 2 | ((adrp >> 29) & 3);
    int64_t distance = (int64_t)(int32_t)(pages << 11) * 2;
    stub->slot = (address & ~UINT64_C(0xfff)) + distance + ((load >> 10) & 0xfff) * UINT64_C(8);
    return true;
}

static bool decode_stub(const ElfImage *image, const ElfSection *section, uint64_t start,
                        Stub *stub)
{
    Cursor code = cursor_at(section->data, start);
    *stub = (Stub){.start = start, .end = start + USUAL_STUB_BYTES};
    switch (elf_image_machine(image)) {
    case EM_X86_64:
    case EM_386:
        return decode_x86(image, &code, stub) && !code.failed;
    case EM_AARCH64:
        /* Branch protection adds two instructions. */
        stub->end += STUB_ALIGNMENT;
        return decode_aarch64(&code, stub);
    default:
        return false;
    }
}

static bool find_stub(const ElfImage *image, uint64_t address, Stub *stub)
{
    const ElfSection *section = elf_image_code_section(image, address);
    if (!section ||
        !(g_str_has_prefix(section->name, ".plt") || g_str_equal(section->name, ".iplt")))
        return false;
    uint64_t start = address - (address - section->header.sh_addr) % STUB_ALIGNMENT;
    for (unsigned step = 0; step < 3; step++, start -= STUB_ALIGNMENT)
        if (decode_stub(image, section, start, stub))
            return address < stub->end;
    return false;
}

static const char *with_plt_suffix(PltStubs *stubs, const char *name)
{
    g_autofree char *suffixed = name ? g_strconcat(name, "@plt", NULL) : NULL;
    return name ? g_string_chunk_insert_const(stubs->strings, suffixed) : NULL;
}

static SymbolFrame name_slot(PltStubs *stubs, uint64_t slot)
{
    SymbolFrame target;
    got_slots_find(stubs->slots, slot, &target);
    return (SymbolFrame){.function = with_plt_suffix(stubs, target.function),
                         .signature = with_plt_suffix(stubs, target.signature)};
}

bool plt_stubs_find(PltStubs *stubs, uint64_t address, SymbolFrame *frame)
{
    Stub stub;
    if (!find_stub(stubs->image, address, &stub))
        return false;
    SymbolFrame *target = g_hash_table_lookup(stubs->targets, GSIZE_TO_POINTER(stub.slot));
    if (!target) {
        target = g_new(SymbolFrame, 1);
        *target = name_slot(stubs, stub.slot);
        g_hash_table_insert(stubs->targets, GSIZE_TO_POINTER(stub.slot), target);
    }
    *frame = *target;
    return target->function != NULL;
}
