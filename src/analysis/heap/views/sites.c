/* The views of who allocated: by function, by stack, and the leaks alone. */
#include <math.h>

#include "analysis/heap/caveats.h"
#include "analysis/heap/groups.h"
#include "analysis/waits/wait_cells.h"

#define ROWS_WITH_STACKS 5
#define MOST_FRAMES_SHOWN 10

#define SITE_COLUMNS                                                                               \
    {"function", COLUMN_FUNCTION, "Function", false}, {"file", COLUMN_PATH, "Line", true},         \
        {"line", COLUMN_LINE, NULL, false}, {"module", COLUMN_TEXT, NULL, false},                  \
        {"peak_bytes", COLUMN_BYTES, "At peak", false},                                            \
        {"allocated_bytes", COLUMN_BYTES, "Allocated", false},                                     \
        {"allocations", COLUMN_COUNT, "Allocations", false},                                       \
        {"short_lived", COLUMN_COUNT, "Short-lived", true},                                        \
        {"leaked_bytes", COLUMN_BYTES, "Leaked", false},                                           \
        {"leaked_blocks", COLUMN_COUNT, NULL, false}, {"held_bytes", COLUMN_BYTES, "Held", false}, \
        {"held_blocks", COLUMN_COUNT, NULL, false},                                                \
    {                                                                                              \
        "error", COLUMN_MARGIN, "Error %", false                                                   \
    }

static const Column function_columns[] = {SITE_COLUMNS, {0}};
static const Column stack_columns[] = {
    SITE_COLUMNS,
    {"kind", COLUMN_TEXT, NULL, false},
    {"called_from", COLUMN_FUNCTION, "Called from", false},
    {"stack", COLUMN_TEXT, NULL, false},
    {0},
};
static const Column leak_columns[] = {
    {"function", COLUMN_FUNCTION, "Function", false},
    {"file", COLUMN_PATH, "Line", false},
    {"line", COLUMN_LINE, NULL, false},
    {"leaked_bytes", COLUMN_BYTES, "Leaked", false},
    {"leaked_blocks", COLUMN_COUNT, "Blocks", false},
    {"held_bytes", COLUMN_BYTES, "Held", false},
    {"held_blocks", COLUMN_COUNT, "Blocks", false},
    {"allocations", COLUMN_COUNT, "Out of", true},
    {"error", COLUMN_MARGIN, "Error %", false},
    {"kind", COLUMN_TEXT, NULL, false},
    {"called_from", COLUMN_FUNCTION, "Called from", true},
    {"stack", COLUMN_TEXT, NULL, false},
    {0},
};

typedef struct {
    const Query *query;
    const Result *result;
    Table *table;
    Measure measure; /* that orders the rows */
    HeapSum kept;
} Listing;

static Listing listing_start(const Query *query, Table *table, Measure measure)
{
    const Selection *selection = query->selection;
    heap_warn(selection, HEAP_FILTERS_OF_SITES, table->warnings);
    heap_warn_of_endings(selection, table->warnings);
    return (Listing){query, selection->result, table, measure, heap_sum_kept(selection)};
}

/* Where nothing at all is held, that column is unknown, and text leaves it out. */
static Cell held_cell(const Listing *listing, int64_t amount)
{
    return (Cell){.integer = listing->kept.held_blocks > 0 ? amount : STORE_UNKNOWN};
}

/* Where only a killed or running process has anything left, a text has no column of no leaks. */
static Cell leaked_cell(const Listing *listing, int64_t amount)
{
    bool is_moot = listing->kept.leaked_blocks == 0 && listing->kept.held_blocks > 0;
    return (Cell){.integer = is_moot && listing->query->brief ? STORE_UNKNOWN : amount};
}

/* Whole stacks are costly, and no use in a brief text or in a row that is to be cut. */
static Cell whole_stack_cell(const Listing *listing, const HeapGroup *group)
{
    const Query *query = listing->query;
    if (query->brief || (query->top && listing->table->rows->len >= query->top))
        return (Cell){.text = NULL};
    return (Cell){.text =
                      table_keep(listing->table, heap_owner_stack(listing->result, group->owner))};
}

static void add_site_row(const Listing *listing, const HeapGroup *group, HeapGrouping grouping)
{
    const Result *result = listing->result;
    const HeapSum *sum = &group->sum;
    uint32_t frame = group->owner.frame;
    bool has_stack = grouping == HEAP_BY_STACK;
    const Cell cells[] = {
        FRAME_CELLS(result, frame),
        {.text = result_module_of(result, result->frames[frame].function_id)->name},
        {.integer = sum->peak_bytes},
        {.integer = sum->allocated_bytes},
        {.integer = sum->allocations},
        {.integer = sum->short_lived},
        leaked_cell(listing, sum->leaked_bytes),
        leaked_cell(listing, sum->leaked_blocks),
        held_cell(listing, sum->held_bytes),
        held_cell(listing, sum->held_blocks),
        {.real = heap_error(result, sum, listing->measure)},
        {.text = heap_kind_name(group->kind)},
        {.text = has_stack ? heap_owner_caller(result, group->owner) : NULL},
        has_stack ? whole_stack_cell(listing, group) : (Cell){0},
    };
    table_add(listing->table, cells, listing->table->column_count);
}

static double greatest_share(const HeapSum *sum, const HeapSum *whole)
{
    double greatest = 0;
    for (Measure measure = MEASURE_ALLOCATIONS; measure < MEASURES; measure++)
        greatest = fmax(greatest, share_of(heap_amount(sum, measure), heap_amount(whole, measure)));
    return greatest;
}

static int greatest_first(const void *left, const void *right)
{
    const double *a = left, *b = right;
    return (*a < *b) - (*a > *b);
}

/* A function that only churns holds nothing at the peak, and must not fall off the end for that. */
static void keep_notable(const Listing *listing, GArray *groups)
{
    unsigned count = groups->len, kept = 0;
    g_autofree double *shares = g_new(double, count);
    for (unsigned i = 0; i < count; i++)
        shares[i] = greatest_share(&heap_group_at(groups, i)->sum, &listing->kept);
    g_autofree double *ranked = g_memdup2(shares, count * sizeof *shares);
    qsort(ranked, count, sizeof *ranked, greatest_first);
    double least = ranked[VIEW_BRIEF_ROWS - 1];
    unsigned equals = 0;
    for (unsigned i = 0; i < VIEW_BRIEF_ROWS; i++)
        equals += ranked[i] == least;
    for (unsigned i = 0; i < count; i++) {
        if (shares[i] < least || (shares[i] == least && equals == 0))
            continue;
        equals -= shares[i] == least;
        g_array_index(groups, HeapGroup, kept++) = *heap_group_at(groups, i);
    }
    g_array_set_size(groups, kept);
    messages_add(listing->table->notes,
                 "Of %s rows, the %u with the greatest share of any column; --all shows the rest.",
                 units_count(count).text, kept);
}

static void note_wrapper(const Listing *listing, const HeapGroup *first)
{
    const Result *result = listing->result;
    const ResultFunction *function =
        &result->functions[result->frames[first->owner.frame].function_id];
    if (function->unnamed || frame_wraps_allocator(result, first->owner.frame))
        messages_add(
            listing->table->notes,
            "If %.60s only allocates for others, --view bottom-up --measure %s shows who they are.",
            function->name, measure_name(listing->measure));
}

static bool fill_sites(const Query *query, Table *table, HeapGrouping grouping)
{
    const Selection *selection = query->selection;
    bool is_chosen = measure_is_heap(selection->measure);
    Listing listing = listing_start(query, table, is_chosen ? selection->measure : MEASURE_PEAK);
    const HeapSum *kept = &listing.kept;
    messages_add(table->notes, "%s: %s at the peak, %s in %s allocations.",
                 selection_is_filtered(selection) ? "The filters keep" : "In all",
                 units_bytes(kept->peak_bytes).text, units_bytes(kept->allocated_bytes).text,
                 units_count(kept->allocations).text);
    heap_explain_peak(selection, query->brief ? table->notes : table->warnings);
    g_autoptr(GArray) groups = heap_groups_new(selection, grouping, listing.measure);
    if (query->brief && !is_chosen && groups->len > VIEW_BRIEF_ROWS)
        keep_notable(&listing, groups);
    if (groups->len > 0)
        note_wrapper(&listing, heap_group_at(groups, 0));
    if (!is_chosen && groups->len > 1)
        messages_add(table->notes, "To order by another column, give --measure allocated, "
                                   "allocations, short-lived or leaked.");
    for (unsigned i = 0; i < groups->len; i++)
        add_site_row(&listing, heap_group_at(groups, i), grouping);
    return true;
}

static bool fill_functions(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    return fill_sites(query, table, HEAP_BY_FUNCTION);
}

static bool fill_stacks(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    return fill_sites(query, table, HEAP_BY_STACK);
}

static void detail_leak(const Listing *listing, const HeapGroup *group)
{
    const Result *result = listing->result;
    GPtrArray *details = listing->table->details;
    const HeapSum *sum = &group->sum;
    bool is_leak = sum->leaked_bytes >= sum->held_bytes && sum->leaked_blocks > 0;
    int64_t blocks = is_leak ? sum->leaked_blocks : sum->held_blocks;
    messages_add(details, "%s", "");
    messages_add(details, "%s %s in %s %s%s",
                 units_bytes(is_leak ? sum->leaked_bytes : sum->held_bytes).text,
                 is_leak ? "leaked" : "held", units_count(blocks).text, heap_kind_name(group->kind),
                 blocks == 1 ? "" : "s");
    g_autoptr(GArray) frames = heap_owner_frames(result, group->owner, G_MAXUINT);
    unsigned shown = 0;
    for (unsigned i = 0; i < frames->len && shown <= MOST_FRAMES_SHOWN; i++) {
        uint32_t frame = g_array_index(frames, uint32_t, i);
        if (i > 0 && !frame_can_own_heap(result, frame))
            continue;
        g_autofree char *place = frame_describe(result, frame);
        if (shown++ == MOST_FRAMES_SHOWN)
            messages_add(details, "  and further callers");
        else
            messages_add(details, "  %s %s", i == 0 ? "made in" : "   from", place);
    }
}

static void explain_leaks(const Listing *listing)
{
    GPtrArray *notes = listing->table->notes;
    const HeapSum *kept = &listing->kept;
    if (kept->leaked_blocks > 0)
        messages_add(notes,
                     "%s in %s block%s never freed. Dwell does not look for pointers to them, so "
                     "this includes what the program keeps until its exit on purpose.",
                     units_bytes(kept->leaked_bytes).text, units_count(kept->leaked_blocks).text,
                     kept->leaked_blocks == 1 ? " was" : "s were");
    else if (kept->held_blocks == 0)
        messages_add(notes, "No leaks%s.",
                     heap_is_estimated(listing->result) ? " among the sampled blocks" : "");
    if (kept->runtime_bytes > 0)
        messages_add(notes, "Left out: %s that the C and C++ runtimes keep for themselves.",
                     units_bytes(kept->runtime_bytes).text);
    if (kept->replaced_bytes > 0)
        messages_add(notes, "Left out: %s that processes gave up by calling exec.",
                     units_bytes(kept->replaced_bytes).text);
}

static bool fill_leaks(const Query *query, Table *table, G_GNUC_UNUSED GError **error)
{
    Listing listing = listing_start(query, table, MEASURE_LEAKED);
    const Result *result = listing.result;
    explain_leaks(&listing);
    g_autoptr(GArray) groups = heap_groups_new(query->selection, HEAP_BY_STACK, MEASURE_LEAKED);
    for (unsigned i = 0; i < groups->len; i++) {
        const HeapGroup *group = heap_group_at(groups, i);
        const HeapSum *sum = &group->sum;
        if (sum->leaked_blocks + sum->held_blocks == 0)
            continue;
        if (table->rows->len < (query->top ? MIN(query->top, VIEW_BRIEF_ROWS) : ROWS_WITH_STACKS))
            detail_leak(&listing, group);
        TABLE_ADD(
            table, FRAME_CELLS(result, group->owner.frame),
            leaked_cell(&listing, sum->leaked_bytes), leaked_cell(&listing, sum->leaked_blocks),
            held_cell(&listing, sum->held_bytes), held_cell(&listing, sum->held_blocks),
            {.integer = sum->allocations}, {.real = heap_error(result, sum, MEASURE_LEAKED)},
            {.text = heap_kind_name(group->kind)},
            {.text = heap_owner_caller(result, group->owner)}, whole_stack_cell(&listing, group));
    }
    return true;
}

const View view_heap = {
    .name = "heap",
    .purpose = "what each function allocated, held and leaked (-a heap)",
    .columns = function_columns,
    .basis = BASIS_HEAP,
    .ordered_by_measure = true,
    .fill = fill_functions,
};

const View view_heap_stacks = {
    .name = "heap-stacks",
    .purpose = "the same by call stack (-a heap)",
    .columns = stack_columns,
    .basis = BASIS_HEAP,
    .ordered_by_measure = true,
    .fill = fill_stacks,
};

const View view_leaks = {
    .name = "leaks",
    .purpose = "what was never freed, by call stack (-a heap)",
    .columns = leak_columns,
    .basis = BASIS_HEAP,
    .fill = fill_leaks,
};
