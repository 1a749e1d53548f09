#include "output/page/page.h"

#include "output/gzip.h"
#include "output/text.h"
#include "store/mpi_reader.h"
#include "store/varint.h"

/* Beyond this size the quickest level saves more of the user's time than the best saves space. */
#define LARGE_BYTES (6 << 20)
#define STORING_LEVEL 0 /* for the checksum alone */
#define QUICK_LEVEL 1
#define THOROUGH_LEVEL 6
#define GROWTH_BYTES 4096
/* A long column stays as it is if a trial shows that gzip would leave more than this share of it.
 */
#define TRIAL_BYTES (32 << 10)
#define LONG_COLUMN_BYTES (256 << 10)
#define DENSE_SHARE 0.8

typedef struct {
    GByteArray *bytes; /* longer than `used`: a call to append each number is most of the cost */
    unsigned used;
    bool as_differences;
    uint64_t last;
    int64_t most; /* at least 0 */
} PageColumn;

struct PageTable {
    const char *name;
    char **column_names;
    unsigned column_count;
    PageColumn *columns;
    json_int_t rows;
};

static void table_release(void *data)
{
    PageTable *table = data;
    for (unsigned i = 0; i < table->column_count; i++)
        g_byte_array_unref(table->columns[i].bytes);
    g_free(table->columns);
    g_strfreev(table->column_names);
    g_free(table);
}

/* Parents come before their children, so each subtree can be given its own run of numbers. */
static uint32_t *number_depth_first(const Result *result)
{
    g_autofree uint32_t *descendants = g_new0(uint32_t, result->stack_count);
    for (uint32_t id = result->stack_count - 1; id > 0; id--)
        descendants[result->stacks[id].parent_id] += descendants[id] + 1;
    uint32_t *numbers = g_new0(uint32_t, result->stack_count);
    g_autofree uint32_t *given_out = g_new0(uint32_t, result->stack_count);
    for (uint32_t id = 1; id < result->stack_count; id++) {
        uint32_t parent = result->stacks[id].parent_id;
        numbers[id] = numbers[parent] + 1 + given_out[parent];
        given_out[parent] += descendants[id] + 1;
    }
    return numbers;
}

static Page *blank_page(void)
{
    Page *page = g_new0(Page, 1);
    page->values = json_object();
    page->tables = g_ptr_array_new_with_free_func(table_release);
    return page;
}

Page *page_new(const Selection *whole_run, const Selection *opening)
{
    Page *page = blank_page();
    page->whole_run = whole_run;
    page->opening = opening;
    page->result = whole_run->result;
    page->stack_ids = number_depth_first(whole_run->result);
    page->file_has_time = g_new0(bool, whole_run->result->file_count);
    page->annex = blank_page();
    return page;
}

void page_free(Page *page)
{
    g_clear_pointer(&page->annex, page_free);
    g_free(page->stack_ids);
    g_free(page->file_has_time);
    json_decref(page->values);
    g_ptr_array_unref(page->tables);
    g_free(page);
}

uint32_t page_rank_id(const Page *page, uint32_t process_id)
{
    const StoreRank *rank = result_rank_of(page->result, process_id);
    return rank ? (uint32_t)(rank - page->result->ranks) : 0;
}

bool page_opens_with(const Page *page, uint32_t process_id, int64_t start_ns, int64_t end_ns)
{
    const Selection *opening = page->opening;
    return start_ns < opening->to_ns &&
           (end_ns > opening->from_ns || start_ns >= opening->from_ns) &&
           (!process_id || selection_admits_process(opening, process_id));
}

void page_put(Page *page, const char *name, json_t *value)
{
    json_object_set_new(page->values, name, value);
}

json_t *page_text(const char *raw)
{
    g_autofree char *safe = raw ? text_escape(raw) : NULL;
    return safe ? json_string_nocheck(safe) : json_null();
}

json_t *page_messages(const GPtrArray *messages)
{
    json_t *array = json_array();
    for (unsigned i = 0; i < messages->len; i++)
        json_array_append_new(array, page_text(messages->pdata[i]));
    return array;
}

json_t *page_amount(int64_t amount)
{
    return amount < 0 ? json_null() : json_integer(amount);
}

PageTable *page_table(Page *page, const char *name, const char *columns)
{
    PageTable *table = g_new0(PageTable, 1);
    table->name = name;
    table->column_names = g_strsplit(columns, " ", 0);
    table->column_count = g_strv_length(table->column_names);
    table->columns = g_new(PageColumn, table->column_count);
    for (unsigned i = 0; i < table->column_count; i++)
        table->columns[i] =
            (PageColumn){g_byte_array_new(), .as_differences = table->column_names[i][0] == '+'};
    g_ptr_array_add(page->tables, table);
    return table;
}

unsigned page_width(const PageTable *table)
{
    return table->column_count;
}

void page_add_row(PageTable *table, const int64_t *values, size_t count)
{
    g_assert(count == table->column_count);
    for (size_t i = 0; i < count; i++) {
        PageColumn *column = &table->columns[i];
        if (column->used + VARINT_MAX_BYTES > column->bytes->len)
            g_byte_array_set_size(column->bytes, column->used + GROWTH_BYTES);
        column->used += varint_encode(column->bytes->data + column->used,
                                      varint_zigzag(values[i] - column->last));
        column->last = column->as_differences ? values[i] : 0;
        column->most = MAX(column->most, values[i]);
    }
    table->rows++;
}

void page_add_blank_row(PageTable *table)
{
    g_autofree int64_t *zeros = g_new0(int64_t, table->column_count);
    page_add_row(table, zeros, table->column_count);
}

/* Such as the stacks of samples, and the noise of their clocks. Packing and unpacking those would
 * take much of the time to the first view. */
static bool is_dense(const PageColumn *column)
{
    if (column->used < LONG_COLUMN_BYTES)
        return false;
    GByteArray middle = {column->bytes->data + column->used / 2, TRIAL_BYTES};
    g_autoptr(GBytes) packed = gzip_compress(&middle, QUICK_LEVEL);
    return (double)g_bytes_get_size(packed) > DENSE_SHARE * TRIAL_BYTES;
}

static json_t *append_table(const PageTable *table, GByteArray *loose, GByteArray *dense)
{
    json_t *columns = json_object();
    for (unsigned i = 0; i < table->column_count; i++) {
        const PageColumn *column = &table->columns[i];
        GByteArray *numbers = is_dense(column) ? dense : loose;
        json_object_set_new(columns, table->column_names[i] + column->as_differences,
                            json_pack("{sb sI sb sI}", "isDense", numbers == dense, "offset",
                                      (json_int_t)numbers->len, "differences",
                                      column->as_differences, "most", (json_int_t)column->most));
        g_byte_array_append(numbers, column->bytes->data, column->used);
    }
    return json_pack("{sIso}", "rows", table->rows, "columns", columns);
}

void page_pack(const Page *page, GPtrArray *members)
{
    g_autoptr(GByteArray) loose = g_byte_array_new();
    g_autoptr(GByteArray) dense = g_byte_array_new();
    json_t *shapes = json_object();
    for (unsigned i = 0; i < page->tables->len; i++) {
        const PageTable *table = page->tables->pdata[i];
        json_object_set_new(shapes, table->name, append_table(table, loose, dense));
    }
    g_autoptr(json_t) head = json_pack("{sOso}", "values", page->values, "tables", shapes);
    g_autofree char *text = json_dumps(head, JSON_COMPACT);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    g_byte_array_prepend(loose, (const guint8 *)line, strlen(line));
    int level = loose->len + dense->len > LARGE_BYTES ? QUICK_LEVEL : THOROUGH_LEVEL;
    g_ptr_array_add(members, gzip_compress(loose, level));
    g_ptr_array_add(members, gzip_compress(dense, STORING_LEVEL));
}
