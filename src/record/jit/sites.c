#include "record/jit/sites.h"

#include "record/hash.h"

#define NO_EDITION UINT64_MAX

enum {
    MOST_CANDIDATES = 32,
};

/* One address, while it had one name. */
typedef struct {
    uint64_t address;
    int64_t first_ns, last_ns; /* of its samples */
    Meaning meaning;
    uint64_t edition;       /* by which the meaning was last checked */
    uint64_t tried_edition; /* and by which a name was last sought */
    CodeLocation location;
    bool is_shared;
} Site;

struct Sites {
    JitNames *names;
    GPtrArray *all;
    GHashTable *by_address; /* the latest */
    GQueue unnamed;
    GHashTable *by_meaning; /* GPtrArray: the last site to use each location that has the meaning */
};

static guint hash_meaning(gconstpointer key)
{
    const Meaning *meaning = key;
    return hash_word(GPOINTER_TO_SIZE(meaning->name) ^ meaning->offset << 40);
}

static gboolean equal_meanings(gconstpointer left, gconstpointer right)
{
    const Meaning *a = left, *b = right;
    return a->name == b->name && a->offset == b->offset;
}

Sites *sites_new(JitNames *names)
{
    Sites *sites = g_new(Sites, 1);
    *sites = (Sites){
        .names = names,
        .all = g_ptr_array_new_with_free_func(g_free),
        .by_address = g_hash_table_new(hash_word_key, NULL),
        .by_meaning = g_hash_table_new_full(hash_meaning, equal_meanings, NULL,
                                            (GDestroyNotify)g_ptr_array_unref),
    };
    return sites;
}

void sites_free(Sites *sites)
{
    g_hash_table_unref(sites->by_meaning);
    g_hash_table_unref(sites->by_address);
    g_queue_clear(&sites->unnamed);
    g_ptr_array_unref(sites->all);
    g_free(sites);
}

static Meaning meaning_at(const Lexicon *lexicon, const Site *site, int64_t time_ns)
{
    return lexicon->find(lexicon->context, site->address, time_ns);
}

static void try_to_name(Sites *sites, const Lexicon *lexicon, Site *site)
{
    if (site->meaning.name || site->tried_edition == lexicon->edition)
        return;
    site->tried_edition = lexicon->edition;
    site->edition = NO_EDITION;
    site->meaning = meaning_at(lexicon, site, site->first_ns);
    if (site->meaning.name)
        jit_names_rename(sites->names, site->location, site->address, site->meaning.name);
}

/* A correction picks its samples by location and time, so only one address at a time may have the
 * location. But it is handed on, or else code that is moved or loaded again and again would make
 * ever more stacks. */
static CodeLocation take_free_location(Sites *sites, const Lexicon *lexicon, Site *site)
{
    GPtrArray *users = g_hash_table_lookup(sites->by_meaning, &site->meaning);
    if (!users)
        g_hash_table_insert(sites->by_meaning, &site->meaning, users = g_ptr_array_new());
    for (guint i = users->len; i-- > 0 && users->len - i <= MOST_CANDIDATES;) {
        const Site *user = users->pdata[i];
        if (user->last_ns < site->first_ns &&
            (g_hash_table_lookup(sites->by_address, GSIZE_TO_POINTER(user->address)) != user ||
             meaning_at(lexicon, user, site->first_ns).name != user->meaning.name)) {
            users->pdata[i] = site;
            return user->location;
        }
    }
    g_ptr_array_add(users, site);
    return jit_names_new_location(sites->names, site->address, site->meaning.name);
}

static Site *add_site(Sites *sites, const Lexicon *lexicon, uint64_t address, int64_t time_ns,
                      Meaning meaning)
{
    Site *site = g_new(Site, 1);
    *site = (Site){address,
                   time_ns,
                   time_ns,
                   meaning,
                   NO_EDITION,
                   NO_EDITION,
                   .is_shared = meaning.name && !lexicon->may_be_late};
    g_ptr_array_add(sites->all, site);
    g_hash_table_insert(sites->by_address, GSIZE_TO_POINTER(address), site);
    if (site->is_shared) {
        site->location = jit_names_shared_location(sites->names, meaning.name);
    } else if (meaning.name) {
        site->location = take_free_location(sites, lexicon, site);
    } else {
        site->location = jit_names_new_location(sites->names, address, NULL);
        g_queue_push_tail(&sites->unnamed, site);
    }
    return site;
}

static Site *refresh(Sites *sites, const Lexicon *lexicon, Site *site, uint64_t address,
                     int64_t time_ns)
{
    if (lexicon->is_behind) {
        bool is_usable = site && !site->is_shared && time_ns < site->meaning.until_ns;
        return is_usable
                   ? site
                   : add_site(sites, lexicon, address, time_ns, (Meaning){.until_ns = INT64_MAX});
    }
    if (site)
        try_to_name(sites, lexicon, site);
    Meaning meaning = lexicon->find(lexicon->context, address, time_ns);
    if (!site || site->meaning.name != meaning.name)
        site = add_site(sites, lexicon, address, time_ns, meaning);
    site->meaning.until_ns = meaning.until_ns;
    site->edition = lexicon->edition;
    return site;
}

CodeLocation sites_locate(Sites *sites, const Lexicon *lexicon, uint64_t address, int64_t time_ns)
{
    Site *site = g_hash_table_lookup(sites->by_address, GSIZE_TO_POINTER(address));
    if (!site || site->edition != lexicon->edition || time_ns >= site->meaning.until_ns)
        site = refresh(sites, lexicon, site, address, time_ns);
    site->first_ns = MIN(site->first_ns, time_ns);
    site->last_ns = MAX(site->last_ns, time_ns);
    return site->location;
}

void sites_name(Sites *sites, const Lexicon *lexicon, guint effort)
{
    for (effort = MIN(effort, sites->unnamed.length); effort > 0 && !lexicon->is_behind; effort--) {
        Site *site = g_queue_pop_head(&sites->unnamed);
        try_to_name(sites, lexicon, site);
        if (!site->meaning.name)
            g_queue_push_tail(&sites->unnamed, site);
    }
}

bool sites_lack_names(const Sites *sites)
{
    return sites->unnamed.length > 0;
}

static void correct(Sites *sites, const Lexicon *lexicon, const Site *site)
{
    for (int64_t time_ns = site->first_ns; time_ns <= site->last_ns;) {
        Meaning meaning = meaning_at(lexicon, site, time_ns);
        if (meaning.name != site->meaning.name)
            jit_names_correct(sites->names, site->location, time_ns,
                              MIN(meaning.until_ns - 1, site->last_ns), meaning.name);
        time_ns = meaning.until_ns;
    }
}

void sites_finish(Sites *sites, const Lexicon *lexicon)
{
    sites_name(sites, lexicon, G_MAXUINT);
    for (guint i = 0; i < sites->all->len; i++) {
        const Site *site = sites->all->pdata[i];
        if (!site->is_shared)
            correct(sites, lexicon, site);
    }
}
