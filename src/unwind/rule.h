/* How to get from one address to its caller, boiled down to eight bytes and cached. */
#pragma once

#include <stdatomic.h>

#include "unwind/cfi.h"
#include "unwind/hash.h"
#include "unwind/module.h"

typedef enum {
    RULE_NONE,          /* nothing is known; there may be a chain of frame pointers */
    RULE_ROOT,          /* the outermost frame */
    RULE_FIBER_ROOT,    /* the same, returned to by an address that makecontext planted */
    RULE_STACK_POINTER, /* the CFA is the stack pointer plus `cfa_offset` */
    RULE_FRAME_POINTER, /* likewise from the frame pointer */
    RULE_FULL_ROW,      /* too unusual to boil down: interpret the unwind table each time */
    RULE_SIGNAL_RETURN, /* the kernel's signal frame, where no table has the byte before it */
    RULE_IN_REGISTER,   /* the return address has been popped into register number `cfa_offset` */
    RULE_GO,            /* for go_step, which has its own use for the other fields */
} RuleKind;

/* A FrameShape, packed. It is `scanned` if it comes from the instructions, not from a table. */
#if ARCH_HAS_LINK_REGISTER
typedef union {
    struct {
        uint8_t kind;
        bool scanned : 1;
        int32_t cfa_offset : 23;
        int16_t frame_pointer_slot;
        int16_t return_slot;
    };
    uint64_t bits;
} Rule;
#define RULE_RETURN_SLOT(rule) ((int64_t)(rule).return_slot)
#define RULE_RETURN_SLOT_IS(slot) .return_slot = (int16_t)(slot)
#else
typedef union {
    struct {
        uint8_t kind;
        bool scanned;
        int16_t frame_pointer_slot;
        int32_t cfa_offset;
    };
    uint64_t bits;
} Rule;
#define RULE_RETURN_SLOT(rule) ((void)(rule), (int64_t)ARCH_RETURN_ADDRESS_SLOT)
#define RULE_RETURN_SLOT_IS(slot)
#endif

_Static_assert(sizeof(Rule) == 8, "a rule is read and written in one access");

/* A link in the chain of frame pointers: the caller's frame pointer, then the return address. */
#define RULE_OF_FRAME_RECORD                                                                       \
    ((Rule){.kind = RULE_FRAME_POINTER,                                                            \
            .frame_pointer_slot = -2 * ARCH_WORD_SIZE,                                             \
            .cfa_offset = 2 * ARCH_WORD_SIZE,                                                      \
            RULE_RETURN_SLOT_IS(-ARCH_WORD_SIZE)})

/* Whether the frame was returned to without a call, so that the byte before is not its own. */
static inline bool rule_is_planted(Rule rule, bool in_call)
{
    return rule.kind == RULE_FIBER_ROOT || ((ARCH_HAS_LINK_REGISTER || ARCH_WORD_SIZE == 4) &&
                                            rule.kind == RULE_SIGNAL_RETURN && in_call);
}

enum {
    RULE_CACHE_BITS = 15,
};

/* Zeroed memory is an empty cache. Threads share one without a lock: `check` is the key xor the
 * rule, so a slot that two of them wrote at once matches neither key. */
typedef struct {
    struct {
        _Atomic uint64_t check;
        _Atomic uint64_t rule;
    } slots[1 << RULE_CACHE_BITS];
} RuleCache;

/* `address` is a link-time one: in a call, that of the call's last byte. */
Rule rule_compile(const UnwindModule *module, uint64_t address, bool in_call, CfiScratch *scratch);

/* For generated code, at the next instruction. */
Rule rule_compile_generated(CodeReader *reader, uint64_t address, bool in_call);

static inline bool rule_cache_find(RuleCache *cache, uint64_t key, Rule *out)
{
    __auto_type slot = &cache->slots[hash_bits(key, RULE_CACHE_BITS)];
    out->bits = atomic_load_explicit(&slot->rule, memory_order_relaxed);
    return (atomic_load_explicit(&slot->check, memory_order_relaxed) ^ out->bits) == key;
}

static inline Rule rule_cache_add(RuleCache *cache, uint64_t key, Rule rule)
{
    __auto_type slot = &cache->slots[hash_bits(key, RULE_CACHE_BITS)];
    atomic_store_explicit(&slot->rule, rule.bits, memory_order_relaxed);
    atomic_store_explicit(&slot->check, key ^ rule.bits, memory_order_relaxed);
    return rule;
}

static inline Rule rule_for(RuleCache *cache, const UnwindModule *module, uint64_t address,
                            bool in_call, CfiScratch *scratch)
{
    uint64_t key = location_make(module->id, address) ^ (in_call ? 0 : LOCATION_IN_MODULE);
    Rule rule;
    if (rule_cache_find(cache, key, &rule))
        return rule;
    return rule_cache_add(cache, key, rule_compile(module, address, in_call, scratch));
}
