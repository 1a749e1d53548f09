/* Counters, whose sums are kept here, with their names. */
#include <stdatomic.h>
#include <stdio.h>

#include "agent/itt/names.h"
#include "timing/regions/regions.h"

enum {
    LABEL_SIZE = 256,
};

/* The first domain to use a name gets it plain, and any other as "domain/name". */
static Name *find_counter(const char *domain_text, const char *text)
{
    Name *name = names_find_whole(text);
    Name *domain = names_find_whole(domain_text ?: "");
    Name *owner = name->domain;
    if ((!owner && atomic_compare_exchange_strong(&name->domain, &owner, domain)) ||
        owner == domain)
        return name;
    char label[LABEL_SIZE];
    snprintf(label, sizeof label, "%.100s/%s", domain->string.text, text);
    return names_find_whole(label);
}

static Name *name_of(IttCounter *counter)
{
    if (counter && !counter->state)
        counter->state = find_counter(counter->domain, counter->name);
    return counter ? counter->state : NULL;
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

static void set_value(IttCounter *counter, const void *place)
{
    if (!counter || !place)
        return;
    double value = value_at(place, counter->type);
    Name *name = name_of(counter);
    name->value = value;
    regions_set_counter(name->string.text, value);
}

static void set_value_ex(IttCounter *counter, void *clock, uint64_t time, const void *place)
{
    (void)clock;
    (void)time;
    set_value(counter, place);
}

static void destroy(IttCounter *counter)
{
    if (counter)
        name_of(counter)->value = 0;
}

static void raise_by(IttCounter *counter, uint64_t amount)
{
    add(name_of(counter), (double)amount);
}

static void lower_by(IttCounter *counter, uint64_t amount)
{
    add(name_of(counter), -(double)amount);
}

static void raise_by_one(IttCounter *counter)
{
    raise_by(counter, 1);
}

static void lower_by_one(IttCounter *counter)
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
