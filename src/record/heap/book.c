#include "record/heap/book.h"

#include "record/hash.h"

enum {
    SITES_PER_CHUNK = (WIRE_HEAP_CHUNK_SIZE - sizeof(WireHeapChunk)) / sizeof(WireHeapSite),
};

/* Unsigned, since the program may have scribbled on what is added. */
typedef struct {
    uint64_t allocations;
    uint64_t allocated_bytes;
    uint64_t short_lived;
    uint64_t peak_bytes;
    uint64_t live_blocks;
    uint64_t live_bytes;
} Sums;

typedef struct {
    uint32_t stack_id;
    uint8_t kind;
    bool is_runtime;
    Sums put;
} Row;

typedef struct {
    WireHeapRef ref;
    const WireHeapChunk *shared;
    uint32_t content;
    uint32_t known_sites;
    /* For each node, its stack's id or 0; for each known site, its row's index. */
    uint32_t *meanings;
} Chunk;

struct HeapBook {
    HeapLibrary *library;
    uint32_t process_id;
    JitProcess *jit;
    WireHeapRef ref;
    const WireHeapBook *shared;
    GHashTable *chunks;     /* by ref */
    GPtrArray *site_chunks; /* oldest first */
    GPtrArray *ledgers;     /* WireHeapLedger */
    GArray *rows;
    GHashTable *row_indexes; /* by stack and kind; plus 1 */
    GArray *path;            /* working room: WireHeapRef */
    int64_t sizes_put[WIRE_HEAP_BUCKETS];
};

static void chunk_free(void *data)
{
    g_free(((Chunk *)data)->meanings);
    g_free(data);
}

HeapBook *heap_book_new(HeapLibrary *library, WireHeapRef ref, const Process *process)
{
    const WireHeapBook *shared = heap_pools_at(&library->pools, ref, WIRE_HEAP_CHUNK_SIZE);
    if (!shared)
        return NULL;
    HeapBook *book = g_new(HeapBook, 1);
    *book = (HeapBook){
        .library = library,
        .process_id = process->row.id,
        .jit = jit_process_ref(process->jit),
        .ref = ref,
        .shared = shared,
        .chunks = g_hash_table_new_full(hash_word_key, NULL, NULL, chunk_free),
        .site_chunks = g_ptr_array_new(),
        .ledgers = g_ptr_array_new(),
        .rows = g_array_new(false, false, sizeof(Row)),
        .row_indexes = g_hash_table_new(hash_word_key, NULL),
        .path = g_array_new(false, false, sizeof(WireHeapRef)),
    };
    return book;
}

void heap_book_free(HeapBook *book)
{
    jit_process_unref(book->jit);
    g_hash_table_unref(book->chunks);
    g_ptr_array_unref(book->site_chunks);
    g_ptr_array_unref(book->ledgers);
    g_array_unref(book->rows);
    g_hash_table_unref(book->row_indexes);
    g_array_unref(book->path);
    g_free(book);
}

void heap_book_discard(HeapBook *book)
{
    GHashTableIter chunks;
    g_hash_table_iter_init(&chunks, book->chunks);
    for (Chunk *chunk = NULL; g_hash_table_iter_next(&chunks, NULL, (void **)&chunk);)
        heap_pools_discard(&book->library->pools, chunk->ref);
    heap_pools_discard(&book->library->pools, book->ref);
}

const WireHeapBook *heap_book_shared(const HeapBook *book)
{
    return book->shared;
}

static void find_new_chunks(HeapBook *book)
{
    guint first_new = book->site_chunks->len;
    WireHeapRef ref = book->shared->newest_chunk;
    const WireHeapChunk *shared = NULL;
    while (!g_hash_table_contains(book->chunks, GUINT_TO_POINTER(ref)) &&
           (shared = heap_pools_at(&book->library->pools, ref, WIRE_HEAP_CHUNK_SIZE))) {
        Chunk *chunk = g_new(Chunk, 1);
        *chunk = (Chunk){ref, shared, shared->content};
        g_hash_table_insert(book->chunks, GUINT_TO_POINTER(ref), chunk);
        if (chunk->content == WIRE_HEAP_LEDGER) {
            g_ptr_array_add(book->ledgers, (void *)shared);
        } else if (chunk->content == WIRE_HEAP_NODES) {
            chunk->meanings = g_new0(uint32_t, WIRE_HEAP_CHUNK_UNITS);
        } else if (chunk->content == WIRE_HEAP_SITES) {
            chunk->meanings = g_new0(uint32_t, SITES_PER_CHUNK);
            g_ptr_array_insert(book->site_chunks, (gint)first_new, chunk);
        }
        ref = shared->older;
    }
}

int64_t heap_book_level(HeapBook *book)
{
    find_new_chunks(book);
    uint64_t level = (uint64_t)book->shared->level_bytes;
    for (guint i = 0; i < book->ledgers->len; i++)
        level += (uint64_t)((const WireHeapLedger *)book->ledgers->pdata[i])->pending_bytes;
    return heap_amount(level);
}

/* Where a node's stack id is kept; NULL for a root. */
static uint32_t *stack_slot(const HeapBook *book, WireHeapRef node)
{
    Chunk *chunk = g_hash_table_lookup(book->chunks, GUINT_TO_POINTER(wire_heap_chunk_of(node)));
    return chunk && chunk->content == WIRE_HEAP_NODES ? &chunk->meanings[node - chunk->ref] : NULL;
}

static const WireHeapNode *node_at(const HeapBook *book, WireHeapRef node)
{
    return heap_pools_at(&book->library->pools, node, sizeof(WireHeapNode));
}

/* Fails for a module that the recorder has not heard of. */
static bool locate(const HeapBook *book, const WireHeapNode *node, bool last, CodeLocation *out)
{
    *out = agent_records_location(book->library->records, node->location);
    return *out != 0 || location_module(node->location) == 0 || last;
}

static uint32_t stand_in(Profile *profile, uint32_t module_id)
{
    return stack_tree_child(profile->stacks, profile->batch, 0, location_make(module_id, 0));
}

/* 0 if it must wait. */
static uint32_t stack_of(HeapBook *book, WireHeapRef node, bool last)
{
    Profile *profile = book->library->records->tasks->profile;
    GArray *path = g_array_set_size(book->path, 0);
    const uint32_t *known = NULL;
    while ((known = stack_slot(book, node)) && *known == 0 && path->len < UNWIND_FRAME_LIMIT) {
        g_array_append_val(path, node);
        node = node_at(book, node)->parent;
    }
    uint32_t stack_id = known ? *known : 0;
    if (stack_id == 0 && path->len == 0)
        return stand_in(profile, MODULE_NO_STACK);
    if (stack_id == 0 && node != WIRE_HEAP_ROOT)
        stack_id = stand_in(profile, MODULE_TRUNCATED);
    for (guint i = path->len; i > 0; i--) {
        node = g_array_index(path, WireHeapRef, i - 1);
        CodeLocation location = 0;
        if (!locate(book, node_at(book, node), last, &location))
            return 0;
        jit_process_locate(book->jit, &location, 1, JIT_NOW);
        stack_id = stack_tree_child(profile->stacks, profile->batch, stack_id, location);
        *stack_slot(book, node) = stack_id;
    }
    return stack_id;
}

static uint32_t row_index(HeapBook *book, Row row)
{
    void *key = GSIZE_TO_POINTER((uint64_t)row.kind << 32 | row.stack_id);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(book->row_indexes, key));
    if (number == 0) {
        number = g_array_append_val(book->rows, row)->len;
        g_hash_table_insert(book->row_indexes, key, GUINT_TO_POINTER(number));
    }
    return number - 1;
}

/* Fails if it must wait. */
static bool find_row(HeapBook *book, const WireHeapSite *site, bool last, uint32_t *index)
{
    if (site->kind == WIRE_HEAP_FOREIGN)
        site = heap_pools_at(&book->library->pools, site->origin, sizeof *site) ?: site;
    Origins *origins = book->library->origins;
    WireHeapRef nodes[ORIGIN_FRAMES + 1] = {site->origin};
    CodeLocation frames[ORIGIN_FRAMES];
    size_t count = 0;
    for (const WireHeapNode *node = NULL;
         count < ORIGIN_FRAMES && (count == 0 || origins_look_past(origins, frames[count - 1])) &&
         (node = node_at(book, nodes[count]));) {
        if (!locate(book, node, last, &frames[count]))
            return false;
        nodes[++count] = node->parent;
    }

    Origin origin = origins_find(origins, frames, count);
    Row row = {stack_of(book, nodes[origin.skipped], last),
               site->kind == WIRE_HEAP_MAPPINGS ? STORE_HEAP_MAPPING : STORE_HEAP_BLOCK,
               origin.is_runtime};
    if (row.stack_id == 0)
        return false;
    Profile *profile = book->library->records->tasks->profile;
    if (origin.jumped)
        row.stack_id =
            stack_tree_child(profile->stacks, profile->batch, row.stack_id, origin.jumped);
    *index = row_index(book, row);
    return true;
}

static const WireHeapSite *sites_of(const Chunk *chunk)
{
    return (const WireHeapSite *)(chunk->shared + 1);
}

bool heap_book_has_blocks(HeapBook *book)
{
    find_new_chunks(book);
    for (guint i = 0; i < book->site_chunks->len; i++) {
        const Chunk *chunk = book->site_chunks->pdata[i];
        for (uint32_t site = 0; site < MIN(chunk->shared->count, SITES_PER_CHUNK); site++) {
            if (sites_of(chunk)[site].kind == WIRE_HEAP_BLOCKS)
                return true;
        }
    }
    return false;
}

void heap_book_read_stacks(HeapBook *book, size_t *effort, bool last)
{
    find_new_chunks(book);
    for (guint i = 0; i<book->site_chunks->len && * effort> 0; i++) {
        Chunk *chunk = book->site_chunks->pdata[i];
        if (chunk->known_sites == SITES_PER_CHUNK)
            continue;
        uint32_t count = chunk->shared->count;
        /* These sites' nodes may be in a chunk that is newer still. */
        if (count > chunk->known_sites)
            find_new_chunks(book);
        for (; chunk->known_sites < MIN(count, SITES_PER_CHUNK) && *effort > 0; --*effort) {
            uint32_t next = chunk->known_sites;
            if (!find_row(book, &sites_of(chunk)[next], last, &chunk->meanings[next]))
                return;
            chunk->known_sites++;
        }
    }
}

static void add_site(Sums *sums, const WireHeapSite *site, int64_t peak)
{
    sums->allocations += (uint64_t)site->allocations;
    sums->allocated_bytes += (uint64_t)site->allocated_bytes;
    sums->short_lived += (uint64_t)site->short_lived;
    sums->peak_bytes +=
        (uint64_t)(site->peak_seen >= peak ? site->bytes_at_peak_seen : site->live_bytes);
    sums->live_blocks += (uint64_t)site->live_blocks;
    sums->live_bytes += (uint64_t)site->live_bytes;
}

static void put_site(HeapBook *book, Row *row, Sums sums)
{
    StoreHeapSite site = {
        .process_id = book->process_id,
        .stack_id = row->stack_id,
        .kind = row->kind,
        .allocations = heap_count(sums.allocations),
        .allocated_bytes = heap_amount(sums.allocated_bytes),
        .short_lived = heap_count(sums.short_lived),
        .peak_bytes = heap_amount(sums.peak_bytes),
        .live_blocks = heap_count(sums.live_blocks),
        .live_bytes = heap_amount(sums.live_bytes),
        .is_runtime = row->is_runtime,
    };
    g_array_append_val(book->library->records->tasks->profile->batch->heap_sites, site);
    row->put = sums;
}

static void put_sizes(HeapBook *book)
{
    for (size_t bits = 0; bits < WIRE_HEAP_BUCKETS; bits++) {
        uint64_t allocations = 0;
        uint64_t bytes = 0;
        for (guint i = 0; i < book->ledgers->len; i++) {
            const WireHeapLedger *ledger = book->ledgers->pdata[i];
            allocations += (uint64_t)ledger->sizes[bits].allocations;
            bytes += (uint64_t)ledger->sizes[bits].bytes;
        }
        StoreHeapSize size = {book->process_id, (INT64_C(1) << bits) / 2, INT64_C(1) << bits,
                              heap_count(allocations), heap_amount(bytes)};
        if (size.allocations != book->sizes_put[bits])
            g_array_append_val(book->library->records->tasks->profile->batch->heap_sizes, size);
        book->sizes_put[bits] = size.allocations;
    }
}

HeapTotals heap_book_put_rows(HeapBook *book)
{
    /* Several threads may have crept past the last peak that one of them noticed. */
    int64_t peak = book->shared->peak_bytes;
    HeapTotals totals = {.peak_is_now = heap_book_level(book) > peak};
    g_autofree Sums *sums = g_new0(Sums, book->rows->len);
    for (guint i = 0; i < book->site_chunks->len; i++) {
        const Chunk *chunk = book->site_chunks->pdata[i];
        for (uint32_t site = 0; site < chunk->known_sites; site++)
            add_site(&sums[chunk->meanings[site]], &sites_of(chunk)[site],
                     totals.peak_is_now ? INT64_MAX : peak);
    }
    for (guint i = 0; i < book->rows->len; i++) {
        Row *row = &g_array_index(book->rows, Row, i);
        totals.peak_bytes = heap_amount(totals.peak_bytes + heap_amount(sums[i].peak_bytes));
        if (memcmp(&row->put, &sums[i], sizeof row->put) != 0) {
            put_site(book, row, sums[i]);
            totals.rows_put++;
        }
    }
    put_sizes(book);
    return totals;
}
