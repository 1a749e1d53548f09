/* What need not nest: frames, overlapped tasks, ITT's regions and events. Each waits in a table
 * from its beginning to its end, which may come in another thread. The table takes no lock. */
#include <stdatomic.h>
#include <string.h>

#include "agent/itt/names.h"
#include "timing/regions/regions.h"
#include "unwind/hash.h"

enum {
    PLACE_BITS = 16,
    WINDOW = 32, /* a key has this many places to choose from */
    PLACES = (1 << PLACE_BITS) + WINDOW,
    NOWHERE = 0, /* in no window */
};

/* Any other tag is made of the key's hash. */
enum {
    TAG_FREE,
    TAG_BUSY,
};

typedef enum {
    SPAN_FRAME,
    SPAN_TASK,
    SPAN_REGION,
    SPAN_EVENT,
} SpanKind;

typedef struct {
    uint64_t kind;
    Name *owner; /* the domain's; for an event, its own */
    IttId id;    /* for an event, the thread */
} Key;

typedef struct {
    Key key;
    const char *name;
    RegionMoment start;
} Span;

typedef struct {
    uint32_t first_place;
    uint32_t tag;
} Window;

static _Atomic uint32_t tags[PLACES];
static Span spans[PLACES];
static _Atomic bool is_in_use;

static Window window_of(const Key *key)
{
    uint64_t hash = (uintptr_t)key->owner + key->kind;
    for (int i = 0; i < 3; i++) {
        hash = (hash ^ key->id.parts[i]) * GOLDEN_RATIO;
        hash ^= hash >> 32;
    }
    return (Window){(uint32_t)hash_bits(hash, PLACE_BITS) + 1, (uint32_t)hash | 1U << 31};
}

static uint32_t find(const Key *key)
{
    Window window = window_of(key);
    for (uint32_t place = window.first_place; place < window.first_place + WINDOW; place++)
        if (tags[place] == window.tag && memcmp(&spans[place].key, key, sizeof *key) == 0)
            return place;
    return NOWHERE;
}

static bool claim(uint32_t place, uint32_t tag)
{
    return tags[place] == tag && atomic_compare_exchange_strong(&tags[place], &tag, TAG_BUSY);
}

static uint32_t begin(const Key *key, const IttString *name)
{
    if (!is_in_use)
        is_in_use = true;
    Window window = window_of(key);
    for (uint32_t place = window.first_place; place < window.first_place + WINDOW; place++) {
        if (claim(place, TAG_FREE)) {
            spans[place] = (Span){*key, itt_text(name), regions_now()};
            atomic_store_explicit(&tags[place], window.tag, memory_order_release);
            return place;
        }
    }
    regions_mark("[ITT: too many open at once]");
    return NOWHERE;
}

static bool take(uint32_t place, Span *span)
{
    uint32_t tag = tags[place];
    if (tag <= TAG_BUSY || !claim(place, tag))
        return false;
    *span = spans[place];
    atomic_store_explicit(&tags[place], TAG_FREE, memory_order_release);
    return true;
}

static void end_at(uint32_t place)
{
    Span span;
    if (take(place, &span))
        regions_add_frame(span.name, span.start, regions_now());
    else
        regions_count_stray_end();
}

static Key key_in(IttDomain *domain, SpanKind kind, const IttId *id)
{
    return (Key){kind, names_of_domain(domain), id ? *id : (IttId){{0}}};
}

static void frame_begin(IttDomain *domain, const IttId *id)
{
    if (!itt_is_enabled(domain))
        return;
    Key key = key_in(domain, SPAN_FRAME, id);
    if (find(&key) == NOWHERE)
        key.owner->latest_frame = begin(&key, &key.owner->string);
}

/* With no id, it is the domain's latest frame. The API ignores an end that has no beginning. */
static void frame_end(IttDomain *domain, const IttId *id)
{
    if (!itt_is_enabled(domain))
        return;
    Key key = key_in(domain, SPAN_FRAME, id);
    uint32_t place = find(&key);
    if (place == NOWHERE && !id) {
        key.id = spans[key.owner->latest_frame].key.id;
        place = find(&key);
    }
    if (place != NOWHERE)
        end_at(place);
}

/* The API's first frames, whose handles are domains here. */
static void old_frame_begin(IttDomain *frame)
{
    frame_begin(frame, NULL);
}

static void old_frame_end(IttDomain *frame)
{
    frame_end(frame, NULL);
}

static uint64_t get_timestamp(void)
{
    return regions_now().reading;
}

/* An end of all ones stands for the present. */
static void frame_submit(const IttDomain *domain, const IttId *id, uint64_t from, uint64_t to)
{
    (void)id;
    if (!itt_is_enabled(domain))
        return;
    RegionMoment now = regions_now();
    to = to < now.reading ? to : now.reading;
    from = from < to ? from : to;
    uint64_t paused = now.tick - now.reading;
    regions_add_frame(domain->name, (RegionMoment){from + paused, from},
                      (RegionMoment){to + paused, to});
}

static void overlapped_begin(IttDomain *domain, IttId id, IttId parent, const IttString *name)
{
    (void)parent;
    if (!itt_is_enabled(domain))
        return;
    Key key = key_in(domain, SPAN_TASK, &id);
    begin(&key, name);
}

static void overlapped_end(IttDomain *domain, IttId id)
{
    if (!itt_is_enabled(domain))
        return;
    Key key = key_in(domain, SPAN_TASK, &id);
    end_at(find(&key));
}

/* ITT's regions follow the rules of frames, but have names of their own. */
static void region_begin(IttDomain *domain, IttId id, IttId parent, const IttString *name)
{
    (void)parent;
    if (!itt_is_enabled(domain))
        return;
    Key key = key_in(domain, SPAN_REGION, &id);
    if (find(&key) == NOWHERE)
        begin(&key, name);
}

static void region_end(IttDomain *domain, IttId id)
{
    if (!itt_is_enabled(domain))
        return;
    Key key = key_in(domain, SPAN_REGION, &id);
    uint32_t place = find(&key);
    if (place != NOWHERE)
        end_at(place);
}

static int event_create(const char *name, int length)
{
    return name ? (int)names_find(name, length > 0 ? (size_t)length : SIZE_MAX)->number : 0;
}

static Key key_of_event(int event)
{
    return (Key){SPAN_EVENT, names_by_number((uint32_t)event), {{(uint64_t)pthread_self()}}};
}

/* An event need not be ended, and is then a mark. That shows only at its next start, or at exit. */
static void count_as_mark(uint32_t place)
{
    Span span;
    if (take(place, &span))
        regions_mark(span.name);
}

static int event_start(int event)
{
    Key key = key_of_event(event);
    if (key.owner) {
        count_as_mark(find(&key));
        begin(&key, &key.owner->string);
    }
    return 0;
}

static int event_end(int event)
{
    Key key = key_of_event(event);
    end_at(find(&key));
    return 0;
}

__attribute__((destructor)) static void count_unended_events(void)
{
    for (uint32_t place = 0; is_in_use && place < PLACES; place++)
        if (tags[place] > TAG_BUSY && spans[place].key.kind == SPAN_EVENT)
            count_as_mark(place);
}

/* What is open at a fork is the parent's to count. */
static void forget_all(void)
{
    for (uint32_t place = 0; is_in_use && place < PLACES; place++)
        if (tags[place] != TAG_FREE)
            tags[place] = TAG_FREE;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_all);
}

const IttBinding itt_span_bindings[] = {
    {"frame_begin_v3", frame_begin},
    {"frame_end_v3", frame_end},
    {"frame_submit_v3", frame_submit},
    {"frame_create", names_make_domain},
    {"frame_begin", old_frame_begin},
    {"frame_end", old_frame_end},
    {"get_timestamp", get_timestamp},
    {"task_begin_overlapped", overlapped_begin},
    {"task_end_overlapped", overlapped_end},
    {"region_begin", region_begin},
    {"region_end", region_end},
    {"event_create", event_create},
    {"event_start", event_start},
    {"event_end", event_end},
    {0},
};
