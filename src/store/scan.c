#include "store/scan.h"

#include "store/untrusted.h"

#define SMALLEST_ROW_BYTES 4

void scan_require(Scan *scan, bool condition, const char *damage)
{
    if (!condition && !scan->damage)
        scan->damage = damage;
}

int64_t scan_integer(Scan *scan, int column)
{
    return scan->integers ? sqlite3_value_int64(scan->integers[column])
                          : sqlite3_column_int64(scan->row, column);
}

int64_t scan_amount(Scan *scan, int column)
{
    if (sqlite3_column_type(scan->row, column) != SQLITE_INTEGER)
        return STORE_UNKNOWN;
    int64_t value = scan_integer(scan, column);
    scan_require(scan, value <= STORE_LARGEST_AMOUNT, "a number is out of range");
    return MAX(value, 0);
}

int64_t scan_known_amount(Scan *scan, int column)
{
    int64_t value = scan_integer(scan, column);
    scan_require(scan, value >= 0 && value <= STORE_LARGEST_AMOUNT, "a number is out of range");
    return value;
}

int64_t scan_summand(Scan *scan, int column)
{
    int64_t value = scan_integer(scan, column);
    scan_add_up(scan, value);
    return value;
}

uint8_t scan_choice(Scan *scan, int column, int choices, const char *damage)
{
    int64_t choice = scan_integer(scan, column);
    scan_require(scan, choice >= 0 && choice < choices, damage);
    return (uint8_t)choice;
}

const char *scan_text_or(Scan *scan, int column, const char *otherwise)
{
    const char *text = (const char *)sqlite3_column_text(scan->row, column);
    return text ? g_string_chunk_insert(scan->source->strings, text) : otherwise;
}

static int compare_ids(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    return (*a > *b) - (*a < *b);
}

uint32_t scan_index_of(const ResultSource *source, TableKind table, int64_t id)
{
    if (table == STACKS) /* Their ids have no gaps. */
        return id > 0 && id < source->rows[STACKS]->len ? (uint32_t)id : 0;
    const GArray *ids = source->ids[table];
    const int64_t *first = (const int64_t *)ids->data;
    if (id >= 0 && id < ids->len && first[id] == id)
        return (uint32_t)id;
    const int64_t *found = bsearch(&id, first, ids->len, sizeof id, compare_ids);
    return found ? (uint32_t)(found - first) : 0;
}

bool scan_ids_are_indexes(const ResultSource *source, TableKind table)
{
    const GArray *ids = source->ids[table];
    return g_array_index(ids, int64_t, ids->len - 1) == ids->len - 1;
}

uint32_t scan_reference(Scan *scan, int column, TableKind table)
{
    uint32_t index = scan_index_of(scan->source, table, scan_integer(scan, column));
    scan_require(scan, index != 0, "a row refers to one that is missing");
    return index;
}

uint32_t scan_optional_reference(Scan *scan, int column, TableKind table)
{
    return scan_integer(scan, column) ? scan_reference(scan, column, table) : 0;
}

uint32_t scan_location(Scan *scan, int column)
{
    uint32_t index = scan_reference(scan, column, LOCATIONS);
    scan_require(
        scan, g_array_index(scan->source->rows[LOCATIONS], ResultLocation, index).first_frame != 0,
        "a location has no frames");
    return index;
}

uint32_t scan_take_id(Scan *scan, TableKind table)
{
    GArray *ids = scan->source->ids[table];
    int64_t id = scan_integer(scan, 0);
    scan_require(scan, id > g_array_index(ids, int64_t, ids->len - 1), "ids are out of order");
    g_array_append_val(ids, id);
    return ids->len - 1;
}

void scan_add_up(Scan *scan, int64_t amount)
{
    bool fits = amount >= 0 && amount <= STORE_LARGEST_AMOUNT - scan->amounts;
    scan_require(scan, fits, "a number is out of range");
    scan->amounts += fits ? amount : 0;
}

/* A recorder that is still at work may have added rows since they were loaded. */
static bool check_known(Scan *scan, bool known)
{
    scan_require(scan, known || scan->result->run.finished != 1,
                 "the timeline refers to a row that is missing");
    return known && !scan->damage;
}

bool scan_resolve(Scan *scan, TableKind table, uint32_t *id)
{
    bool is_none = *id == 0;
    *id = scan_index_of(scan->source, table, *id);
    return check_known(scan, is_none || *id != 0);
}

bool scan_resolve_stack(Scan *scan, uint32_t id)
{
    return check_known(scan, scan_index_of(scan->source, STACKS, id) != 0);
}

Scan scan_of_range(const Result *result, int64_t from_ns, int64_t to_ns, void *context)
{
    return (Scan){
        .source = result->source,
        .result = (Result *)result,
        .from_ns = from_ns,
        .to_ns = to_ns,
        .context = context,
    };
}

typedef struct {
    Scan *scan;
    RowReader *read;
    int64_t room; /* for so many more rows in a file of this size */
} Pass;

static void take_row(Pass *pass)
{
    scan_require(pass->scan, pass->room-- > 0, "its pages form a loop");
    pass->read(pass->scan);
}

static void take_integers(sqlite3_context *call, G_GNUC_UNUSED int count, sqlite3_value **integers)
{
    Pass *pass = sqlite3_user_data(call);
    pass->scan->integers = integers;
    take_row(pass);
    pass->scan->integers = NULL;
    if (pass->scan->damage)
        sqlite3_result_error(call, pass->scan->damage, -1);
}

static bool read_rows(Scan *scan, const char *path, const char *query, RowReader *read,
                      GError **error)
{
    sqlite3 *db = scan->source->db;
    Pass pass = {scan, read, scan->source->file_size / SMALLEST_ROW_BYTES + (1 << 20)};
    bool is_aggregate = g_str_has_prefix(query, "SELECT " SCAN_AGGREGATE);
    if (is_aggregate &&
        sqlite3_create_function(db, SCAN_AGGREGATE, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, &pass,
                                NULL, take_integers, sqlite3_result_null) != SQLITE_OK)
        return untrusted_fail_in_sqlite(error, path, db);
    g_autoptr(sqlite3_stmt) row = NULL;
    int status = sqlite3_prepare_v2(db, query, -1, &row, NULL);
    scan->row = row;
    while (row && !scan->damage && (status = sqlite3_step(row)) == SQLITE_ROW)
        if (!is_aggregate)
            take_row(&pass);
    if (scan->damage)
        return untrusted_fail_damaged(error, path, scan->damage);
    return status == SQLITE_DONE || untrusted_fail_in_sqlite(error, path, db);
}

bool scan_rows(Scan *scan, const char *path, const char *query, RowReader *read, GError **error)
{
    ResultSource *source = scan->source;
    bool was_closed = !source->db;
    if (was_closed)
        source->db = untrusted_open(path, &source->file_size, error);
    bool good = source->db && read_rows(scan, path, query, read, error);
    if (was_closed)
        g_clear_pointer(&source->db, sqlite3_close);
    source->has_failed |= !good;
    return good;
}
