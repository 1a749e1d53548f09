/* Counters, whose sums are kept here, with their names. */
#include <stdatomic.h>
#include <stdio.h>

#include "agent/itt/names.h"
#include "timing/regions/regions.h"

enum {
    LABEL_SIZE = 256,
    TYPE_LIMIT = 16,
};

/* Odd, and then made of a name's number and a type; or else an IttCounter. */
typedef uintptr_t Handle;

/* The first domain to use a name gets it plain, and any other as "domain/name". */
static Name *find_counter(const char *domain_text, const char *text)
{
    Name *name = names_find_whole(text);
    Name *domain = names_find_whole(domain_text ?: "");
    Name *owner = name->counter_domain;
    if ((!owner && atomic_compare_exchange_strong(&name->counter_domain, &owner, domain)) ||
        owner == domain)
        return name;
    char label[LABEL_SIZE];
    snprintf(label, sizeof label, "%.100s/%s", domain->string.text, text);
    return names_find_whole(label);
}

static Handle create_typed(const char *name, const char *domain, IttType type)
{
    return name
               ? 2 * ((Handle)find_counter(domain, name)->number * TYPE_LIMIT + type % TYPE_LIMIT) +
                     1
               : 0;
}

static Handle create(const char *name, const char *domain)
{
    return create_typed(name, domain, ITT_U64);
}

static Handle create_in(const IttDomain *domain, const char *name, IttType type)
{
    return create_typed(name, domain ? domain->name : NULL, type);
}

static Name *name_of(Handle counter)
{
    if (counter % 2 == 1)
        return names_by_number((uint32_t)(counter / 2 / TYPE_LIMIT));
    IttCounter *early = (IttCounter *)counter;
    if (early && !early->state)
        early->state = find_counter(early->domain, early->name);
    return early ? early->state : NULL;
}

static IttType type_of(Handle counter)
{
    return counter % 2 == 1 ? counter / 2 % TYPE_LIMIT : ((IttCounter *)counter)->type;
}

static void add(Name *name, double amount)
{
    if (!name)
        return;
    double value = name->value;
    while (!atomic_compare_exchange_weak(&name->value, &value, value + amount))
        continue;
    regions_set_counter(name->string.text, value + amount);
}

static double value_at(const void *value, IttType type)
{
    switch (type) {
    case ITT_S64:
        return (double)*(const int64_t *)value;
    case ITT_U32:
        return *(const uint32_t *)value;
    case ITT_S32:
        return *(const int32_t *)value;
    case ITT_U16:
        return *(const uint16_t *)value;
    case ITT_S16:
        return *(const int16_t *)value;
    case ITT_FLOAT:
        return *(const float *)value;
    case ITT_DOUBLE:
        return *(const double *)value;
    default:
        return (double)*(const uint64_t *)value;
    }
}

static void set_value(Handle counter, const void *place)
{
    Name *name = name_of(counter);
    if (!name || !place)
        return;
    double value = value_at(place, type_of(counter));
    name->value = value;
    regions_set_counter(name->string.text, value);
}

static void set_value_ex(Handle counter, void *clock, uint64_t time, const void *place)
{
    (void)clock;
    (void)time;
    set_value(counter, place);
}

static void destroy(Handle counter)
{
    Name *name = name_of(counter);
    if (name)
        name->value = 0;
}

static void raise_by(Handle counter, uint64_t amount)
{
    add(name_of(counter), (double)amount);
}

static void lower_by(Handle counter, uint64_t amount)
{
    add(name_of(counter), -(double)amount);
}

static void raise_by_one(Handle counter)
{
    raise_by(counter, 1);
}

static void lower_by_one(Handle counter)
{
    lower_by(counter, 1);
}

static Name *name_in(const IttDomain *domain, const IttString *name)
{
    return itt_is_enabled(domain) ? find_counter(domain->name, itt_text(name)) : NULL;
}

static void raise_named_by(const IttDomain *domain, const IttString *name, uint64_t amount)
{
    add(name_in(domain, name), (double)amount);
}

static void lower_named_by(const IttDomain *domain, const IttString *name, uint64_t amount)
{
    add(name_in(domain, name), -(double)amount);
}

static void raise_named_by_one(const IttDomain *domain, const IttString *name)
{
    raise_named_by(domain, name, 1);
}

static void lower_named_by_one(const IttDomain *domain, const IttString *name)
{
    lower_named_by(domain, name, 1);
}

const IttBinding itt_counter_bindings[] = {
    {"counter_create", create},
    {"counter_create_typed", create_typed},
    {"counter_create_v3", create_in},
    {"counter_inc", raise_by_one},
    {"counter_dec", lower_by_one},
    {"counter_inc_delta", raise_by},
    {"counter_dec_delta", lower_by},
    {"counter_inc_v3", raise_named_by_one},
    {"counter_dec_v3", lower_named_by_one},
    {"counter_inc_delta_v3", raise_named_by},
    {"counter_dec_delta_v3", lower_named_by},
    {"counter_set_value", set_value},
    {"counter_set_value_v3", set_value},
    {"counter_set_value_ex", set_value_ex},
    {"counter_destroy", destroy},
    {0},
};
