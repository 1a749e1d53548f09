#include "unwind/generated.h"

#include "unwind/recent.h"

enum {
    BYTES_BEFORE = 8, /* enough for any call */
    BYTES_AFTER = 40,
};

typedef struct {
    CodeReader reader;
    Unwinder *unwinder;
} ProcessReader;

/* Zeros stand for bytes that are not there. */
typedef union {
    uint8_t bytes[BYTES_BEFORE + BYTES_AFTER];
    uint64_t words[(BYTES_BEFORE + BYTES_AFTER) / sizeof(uint64_t)];
} Surroundings;

static size_t read_code(Unwinder *unwinder, uint64_t address, uint8_t *to, size_t size)
{
    size_t done = 0;
    while (done < size) {
        const UnwindModule *module = module_at(unwinder, address + done);
        if (!module || !span_holds(module->code, address + done - module->bias))
            break;
        size_t offset = (size_t)(address + done - module->bias - module->code.address);
        size_t left = (size_t)module->code.size - offset;
        size_t piece = left < size - done ? left : size - done;
        __builtin_memcpy(to + done, module->code.bytes + offset, piece);
        done += piece;
    }
    return done;
}

static size_t read_for_scan(CodeReader *self, uint64_t address, uint8_t *to, size_t size)
{
    return read_code(((ProcessReader *)self)->unwinder, address, to, size);
}

static bool read_surroundings(Unwinder *unwinder, uint64_t address, Surroundings *out)
{
    *out = (Surroundings){0};
    if (read_code(unwinder, address - BYTES_BEFORE, out->bytes, sizeof out->bytes) > BYTES_BEFORE)
        return true;
    /* The code may begin within those first bytes. */
    size_t before = (size_t)(address % ARCH_SMALLEST_PAGE);
    return before < BYTES_BEFORE &&
           read_code(unwinder, address - before, out->bytes + BYTES_BEFORE - before,
                     before + BYTES_AFTER) > before;
}

Rule generated_rule(Unwinder *unwinder, uint64_t address, bool in_call)
{
    Surroundings around;
    Rule rule = {.kind = RULE_NONE};
    if (!read_surroundings(unwinder, address, &around))
        return rule;
    uint64_t key = (2 * address + in_call) * GOLDEN_RATIO;
    for (size_t i = 0; i < sizeof around.words / sizeof *around.words; i++) {
        key = (key ^ around.words[i]) * GOLDEN_RATIO;
        key ^= key >> 32;
    }
    if (rule_cache_find(unwinder->cache, key, &rule))
        return rule;
    ProcessReader process = {{read_for_scan}, unwinder};
    return rule_cache_add(unwinder->cache, key,
                          rule_compile_generated(&process.reader, address, in_call));
}

bool generated_is_returned_to(Unwinder *unwinder, uint64_t address)
{
    Surroundings around;
    return !read_surroundings(unwinder, address, &around) ||
           arch_follows_call(around.bytes, BYTES_BEFORE) ||
           arch_resumes_interpreter(around.bytes, sizeof around.bytes, BYTES_BEFORE);
}
