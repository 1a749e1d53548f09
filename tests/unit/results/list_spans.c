/* list-spans FILE [FROM_NS TO_NS] prints the caveat, or an empty line, and then each span. */
#include <inttypes.h>
#include <stdio.h>

#include "analysis/waits/thread_spans.h"

int main(int argc, char **argv)
{
    int64_t from_ns = argc > 3 ? g_ascii_strtoll(argv[2], NULL, 10) : 0;
    int64_t to_ns = argc > 3 ? g_ascii_strtoll(argv[3], NULL, 10) : INT64_MAX;
    g_autoptr(GError) error = NULL;
    g_autoptr(Result) result = result_open(argv[1], &error);
    g_autoptr(GArray) spans = result ? thread_spans_read(result, from_ns, to_ns, &error) : NULL;
    if (!spans) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    puts(thread_spans_caveat(result) ?: "");
    for (unsigned i = 0; i < spans->len; i++) {
        const ThreadSpan *span = &g_array_index(spans, ThreadSpan, i);
        printf("%" PRIu32 " %d %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
               span->thread_id, result->threads[span->thread_id].tid, span->start_ns, span->end_ns,
               span->running_ns, span->ready_ns, span->blocked_ns);
    }
    return 0;
}
