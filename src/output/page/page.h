/* The data that the viewer gets: named JSON values, and named tables of integers.
 * web/src/data/archive.ts reads them. Both come from one build, so this is no stored format. */
#pragma once

#include "analysis/selection.h"
#include "output/json.h"

typedef struct PageTable PageTable;

typedef struct Page Page;
struct Page {
    const Selection *whole_run; /* of CPU time, with no filter */
    const Selection *opening;   /* what the page shows first */
    const Result *result;
    /* By the result's stack id, the page's. Those are depth first, so a walk is one pass. */
    uint32_t *stack_ids;
    /* By file id. The parts that come before the sources set it, so that --source-map does not
     * bring in every header that was inlined somewhere. */
    bool *file_has_time;
    json_t *values;
    GPtrArray *tables;
    /* Only values and tables, which the viewer unpacks when a panel first needs them. */
    Page *annex;
};

Page *page_new(const Selection *whole_run, const Selection *opening);
void page_free(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

static inline bool page_has_ranks(const Page *page)
{
    return page->result->rank_count > 1;
}

/* The row of the result's ranks that a process is; 0 if it is none. */
uint32_t page_rank_id(const Page *page, uint32_t process_id);

/* Whether the opening filters keep some of this time of the process; of any, for process 0. */
bool page_opens_with(const Page *page, uint32_t process_id, int64_t start_ns, int64_t end_ns);

/* Takes `value`. */
void page_put(Page *page, const char *name, json_t *value);

/* Users' text, spelled as in the terminal; null for NULL. */
json_t *page_text(const char *raw);
json_t *page_messages(const GPtrArray *messages);

/* Null if it is STORE_UNKNOWN. */
json_t *page_amount(int64_t amount);

/* `columns` are names between spaces. One that starts with + is stored as differences, which suits
 * times. The page owns the table. */
PageTable *page_table(Page *page, const char *name, const char *columns);

unsigned page_width(const PageTable *table);

#define PAGE_ROW(table, ...)                                                                       \
    page_add_row(table, (int64_t[]){__VA_ARGS__},                                                  \
                 sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))
void page_add_row(PageTable *table, const int64_t *values, size_t count);
/* Row 0 of a table whose ids count from 1. */
void page_add_blank_row(PageTable *table);

/* Adds two gzip members, as GBytes. The first has a line of JSON with the values and the tables'
 * shapes, and then each column's numbers. The second has the columns that hardly compress. */
void page_pack(const Page *page, GPtrArray *members);
