#include "record/code_pages.h"

#include <errno.h>

#include "arch/arch.h"
#include "record/clock.h"
#include "record/procfs.h"

#define FRESH_NS (20 * NS_PER_MS)
#define FRESH_WHILE_FILLING_NS (NS_PER_MS / 2)

enum {
    PAGE_LIMIT = 1024,
    SMALL_MAPPING = 64 << 10, /* as Python's trampolines come in */
};

typedef struct {
    int64_t read_ns;
    GBytes *bytes; /* NULL if no read has succeeded */
} Page;

struct CodePages {
    GHashTable *by_address;
    pid_t tid;
    int64_t now_ns; /* of this walk, or 0 until it needs a page */
    bool is_denied;
    bool has_told_of_denial;
};

static void page_free(void *data)
{
    Page *page = data;
    g_bytes_unref(page->bytes);
    g_free(page);
}

static void inherit_page(void *address, void *parents, void *by_address)
{
    const Page *page = parents;
    if (page->bytes)
        g_hash_table_insert(by_address, address,
                            g_memdup2(&(Page){0, g_bytes_ref(page->bytes)}, sizeof *page));
}

CodePages *code_pages_new(const CodePages *parent)
{
    CodePages *pages = g_new0(CodePages, 1);
    pages->by_address = g_hash_table_new_full(NULL, NULL, NULL, page_free);
    if (parent)
        g_hash_table_foreach(parent->by_address, inherit_page, pages->by_address);
    return pages;
}

void code_pages_free(CodePages *pages)
{
    g_hash_table_unref(pages->by_address);
    g_free(pages);
}

void code_pages_read_through(CodePages *pages, pid_t tid)
{
    pages->tid = tid;
    pages->now_ns = 0;
    if (g_hash_table_size(pages->by_address) > PAGE_LIMIT)
        g_hash_table_remove_all(pages->by_address);
}

static Page *page_at(CodePages *pages, uint64_t start)
{
    Page *page = g_hash_table_lookup(pages->by_address, GSIZE_TO_POINTER(start));
    if (!page) {
        page = g_new0(Page, 1);
        g_hash_table_insert(pages->by_address, GSIZE_TO_POINTER(start), page);
    }
    pages->now_ns = pages->now_ns ?: clock_now_ns();
    return page;
}

/* Returns whether the kernel allowed it. */
static bool read_page(const CodePages *pages, Page *page, uint64_t start)
{
    uint8_t bytes[ARCH_SMALLEST_PAGE];
    page->read_ns = pages->now_ns;
    if (procfs_read_memory(pages->tid, start, bytes, sizeof bytes) < sizeof bytes)
        return errno != EPERM;
    if (!page->bytes || memcmp(g_bytes_get_data(page->bytes, NULL), bytes, sizeof bytes) != 0) {
        g_bytes_unref(page->bytes);
        page->bytes = g_bytes_new(bytes, sizeof bytes);
    }
    return true;
}

/* Runtimes add code where a page still has zeros, and run it at once. A copy of such a page serves
 * for less than the time between two drains of the samples. */
static bool is_stale(const CodePages *pages, const Page *page)
{
    static const uint8_t unused[32];
    const uint8_t *bytes = page->bytes ? g_bytes_get_data(page->bytes, NULL) : NULL;
    bool is_filling =
        bytes && memcmp(bytes + ARCH_SMALLEST_PAGE - sizeof unused, unused, sizeof unused) == 0;
    return pages->now_ns - page->read_ns > (is_filling ? FRESH_WHILE_FILLING_NS : FRESH_NS);
}

Span code_pages_at(CodePages *pages, uint64_t address)
{
    if (pages->tid == 0)
        return (Span){0};
    uint64_t start = address - address % ARCH_SMALLEST_PAGE;
    Page *page = page_at(pages, start);
    if (is_stale(pages, page) && !read_page(pages, page, start) && !page->bytes)
        pages->is_denied = true;
    return page->bytes ? (Span){g_bytes_get_data(page->bytes, NULL), ARCH_SMALLEST_PAGE, start}
                       : (Span){0};
}

void code_pages_expect(CodePages *pages, pid_t tid, uint64_t start, uint64_t size)
{
    if (size > SMALL_MAPPING)
        return;
    code_pages_read_through(pages, tid);
    for (uint64_t at = start; at < start + size; at += ARCH_SMALLEST_PAGE) {
        Page *page = page_at(pages, at);
        read_page(pages, page, at);
        page->read_ns = 0; /* the code may have yet to be written */
    }
}

bool code_pages_take_denial(CodePages *pages)
{
    bool is_news = pages->is_denied && !pages->has_told_of_denial;
    pages->has_told_of_denial = pages->is_denied;
    return is_news;
}
