#include "agent/itt/names.h"

#include <stdatomic.h>
#include <string.h>

#include "unwind/hash.h"

enum {
    CHAIN_BITS = 15,
    WORD_LIMIT = 4 << 20,
    LONGEST_NAME = 4096, /* as in the static part */
    OTHER = 1,
};

/* A name's number is the index of its first word. Pages that are never touched cost nothing. */
static uint64_t words[WORD_LIMIT];
static _Atomic uint64_t words_used = OTHER + 1;
static _Atomic uint32_t chains[1 << CHAIN_BITS];

static Name other = {.string = {"[other]"}, .own_domain = {1, "[other]"}, .number = OTHER};

Name *names_by_number(uint32_t number)
{
    if (number == OTHER)
        return &other;
    bool is_in_range = number > OTHER && number < WORD_LIMIT - sizeof(Name);
    Name *name = is_in_range ? (Name *)&words[number] : NULL;
    return name && name->number == number ? name : NULL;
}

static _Atomic uint32_t *chain_of(const char *text, size_t length)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++)
        hash = hash * 131 + (uint8_t)text[i];
    return &chains[hash_bits(hash, CHAIN_BITS)];
}

static Name *find_in_chain(uint32_t first, const char *text, size_t length)
{
    for (Name *name = names_by_number(first); name; name = names_by_number(name->next_in_chain))
        if (strncmp(name->text, text, length) == 0 && name->text[length] == '\0')
            return name;
    return NULL;
}

static Name *make(const char *text, size_t length)
{
    uint64_t size = (sizeof(Name) + length) / sizeof *words + 1;
    uint64_t number = atomic_fetch_add(&words_used, size);
    if (number + size >= WORD_LIMIT - sizeof(Name))
        return NULL;
    Name *name = (Name *)&words[number];
    name->string.text = memcpy(name->text, text, length);
    name->own_domain = (IttDomain){1, name->text};
    name->number = (uint32_t)number;
    return name;
}

Name *names_find(const char *text, size_t limit)
{
    size_t length = strnlen(text, limit < LONGEST_NAME ? limit : LONGEST_NAME);
    _Atomic uint32_t *chain = chain_of(text, length);
    uint32_t first = *chain;
    Name *made = NULL;
    do {
        Name *found = find_in_chain(first, text, length);
        if (found)
            return found;
        made = made ?: make(text, length);
        if (!made)
            return &other;
        made->next_in_chain = first;
    } while (!atomic_compare_exchange_strong(chain, &first, made->number));
    return made;
}

Name *names_of_domain(IttDomain *domain)
{
    if (!domain->state)
        domain->state = names_find_whole(domain->name ?: "");
    return domain->state;
}

static IttDomain *offer_domain(Name *name, IttDomain *domain)
{
    if (!name->domain)
        atomic_compare_exchange_strong(&name->domain, &(IttDomain *){NULL}, domain);
    return name->domain;
}

IttDomain *names_make_domain(const char *text)
{
    Name *name = text ? names_find_whole(text) : NULL;
    return name ? offer_domain(name, &name->own_domain) : NULL;
}

void names_adopt_domains(IttModule *module)
{
    for (IttDomain *domain = module->domains; domain; domain = domain->next)
        offer_domain(names_of_domain(domain), domain);
    module->domains = NULL;
}
