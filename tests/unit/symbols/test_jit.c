#include "../results/unit.h"

#include "symbols/jit/jitdump.h"
#include "symbols/jit/perf_map.h"

static const char *name_at(const JitHistory *history, uint64_t address, int64_t time_ns)
{
    const JitEntry *entry = jit_history_find(history, address, time_ns).present;
    return entry && entry->code ? entry->code->name : "";
}

TEST(a_map_reads_the_same_in_pieces_of_any_size)
{
    static const char text[] = "1000 10 plain\n"
                               "0x2000 0X10 with  spaces (and more) \r\n"
                               "\n"
                               "junk\n"
                               "3000 10\n"
                               "12345678123456789 10 too wide\n"
                               "4000 0 empty\n"
                               "1008 4 later\n"
                               "\t5000\tA\tbad \xff, and unfinished";
    for (size_t piece = 1; piece < sizeof text; piece++) {
        g_autoptr(JitHistory) history = jit_history_new();
        PerfMapReader reader = {history};
        for (size_t used = 0, known = 0; known < sizeof text - 1;) {
            known = MIN(known + piece, sizeof text - 1);
            used += perf_map_read(&reader, (Span){(const uint8_t *)text + used, known - used},
                                  known == sizeof text - 1);
        }
        assert_string_equal(name_at(history, 0x1000, 0), "plain");
        assert_string_equal(name_at(history, 0x1008, 0), "later");
        assert_string_equal(name_at(history, 0x100f, 0), "plain");
        assert_string_equal(name_at(history, 0x1010, 0), "");
        assert_string_equal(name_at(history, 0x2000, 0), "with  spaces (and more)");
        assert_string_equal(name_at(history, 0x4000, 0), "");
        assert_string_equal(name_at(history, 0x5009, 0), "bad \xef\xbf\xbd, and unfinished");
        assert_int_equal(reader.bad_lines, 3);
    }
}

TEST(a_history_agrees_with_a_plain_search)
{
    enum {
        COUNT = 400,
        SPACE = 20000,
        TIMES = 100
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(JitHistory) history = jit_history_new();
    JitEntry all[COUNT];
    for (int i = 0; i < COUNT; i++) {
        all[i] =
            (JitEntry){g_rand_int_range(random, 0, SPACE), g_rand_int_range(random, 1, 2 << i % 13),
                       g_rand_int_range(random, 0, TIMES)};
        jit_history_add(history, all[i]);
    }
    for (uint64_t address = 0; address < SPACE; address += 3) {
        int64_t time_ns = g_rand_int_range(random, 0, TIMES);
        int present = -1, next = -1;
        for (int i = 0; i < COUNT; i++) {
            if (address - all[i].start >= all[i].size)
                continue;
            if (all[i].time_ns <= time_ns &&
                (present < 0 || all[i].time_ns >= all[present].time_ns))
                present = i;
            if (all[i].time_ns > time_ns && (next < 0 || all[i].time_ns < all[next].time_ns))
                next = i;
        }
        JitFinding found = jit_history_find(history, address, time_ns);
        assert_int_equal(found.present ? (int)found.present->order : -1, present);
        assert_int_equal(found.next ? (int)found.next->order : -1, next);
    }
}

#define PUT(bytes, Type, ...)                                                                      \
    g_byte_array_append(bytes, (const uint8_t *)&(Type){__VA_ARGS__}, sizeof(Type))
#define PUT_TEXT(bytes, text) g_byte_array_append(bytes, (const uint8_t *)(text), sizeof(text))

static GByteArray *make_dump(void)
{
    GByteArray *dump = g_byte_array_new();
    PUT(dump, JitdumpHeader, JITDUMP_MAGIC, JITDUMP_VERSION, sizeof(JitdumpHeader), .pid = 7);
    PUT(dump, JitdumpLines, {JITDUMP_LINES, sizeof(JitdumpLines) + 2 * sizeof(JitdumpLine) + 6},
        0x1000, 2);
    PUT(dump, JitdumpLine, 0x1010, 12);
    PUT_TEXT(dump, "a.x");
    PUT(dump, JitdumpLine, 0x1004, 11);
    PUT_TEXT(dump, "\xff");
    PUT(dump, JitdumpLoad, {JITDUMP_LOAD, sizeof(JitdumpLoad) + 2, 10}, 7, 7, 0, 0x1000, 0x20);
    PUT_TEXT(dump, "a");
    PUT(dump, JitdumpRecord, 999, sizeof(JitdumpRecord));
    PUT(dump, JitdumpMove, {JITDUMP_MOVE, sizeof(JitdumpMove), 20}, 7, 7, 0, 0x1000, 0x2000, 0x20);
    PUT(dump, JitdumpInlining, {JITDUMP_INLINING, sizeof(JitdumpInlining) + 32 + 9}, 0x1000, 2, 1,
        2);
    PUT(dump, JitdumpStep, 0, 5, JITDUMP_NONE);
    PUT(dump, JitdumpStep, 1, 6, 0);
    PUT(dump, JitdumpRange, 8, 1);
    PUT_TEXT(dump, "b\0b.x\0c\0");
    PUT(dump, JitdumpLoad, {JITDUMP_LOAD, sizeof(JitdumpLoad) + 2, 30}, 7, 7, 0, 0x1000, 0x20);
    PUT_TEXT(dump, "b");
    PUT(dump, JitdumpUnload, {JITDUMP_UNLOAD, sizeof(JitdumpUnload), 40}, 0x2000);
    PUT(dump, JitdumpRecord, JITDUMP_CLOSE, sizeof(JitdumpRecord));
    return dump;
}

static char *frames_at(const JitHistory *history, uint64_t address, int64_t time_ns)
{
    const JitEntry *entry = jit_history_find(history, address, time_ns).present;
    JitFrame frames[JIT_INLINING_LIMIT];
    size_t count =
        entry && entry->code ? jit_code_frames(entry->code, address - entry->start, frames) : 0;
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s %s:%u;", frames[i].name, frames[i].file ?: "",
                               frames[i].line);
    return g_string_free(text, false);
}

TEST(a_dump_reads_the_same_in_pieces_of_any_size)
{
    static const struct {
        uint64_t address;
        int64_t time_ns;
        const char *frames;
    } expected[] = {
        {0x1000, 9, ""},
        {0x1000, 10, "a a.x:0;"},
        {0x1004, 19, "a a.x:11;"},
        {0x101f, 19, "a a.x:12;"},
        {0x1004, 20, ""},
        {0x2004, 20, "a a.x:11;"},
        {0x1004, 30, "b b.x:5;c :6;"},
        {0x1008, 30, "b b.x:0;"},
        {0x2004, 40, ""},
    };
    g_autoptr(GByteArray) dump = make_dump();
    for (size_t piece = 1; piece <= dump->len; piece++) {
        g_autoptr(JitHistory) history = jit_history_new();
        g_autoptr(JitdumpReader) reader = jitdump_reader_new(history, NULL, NULL);
        for (size_t used = 0, known = 0; known < dump->len;) {
            known = MIN(known + piece, dump->len);
            used += jitdump_read(reader, (Span){dump->data + used, known - used});
        }
        assert_null(jitdump_problem(reader));
        for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
            g_autofree char *frames = frames_at(history, expected[i].address, expected[i].time_ns);
            assert_string_equal(frames, expected[i].frames);
        }
        assert_string_equal(jit_history_find_upcoming(history, 0x1004, 20)->code->name, "b");
    }
}

TEST(damage_to_any_byte_of_a_dump_is_survived)
{
    g_autoptr(GByteArray) dump = make_dump();
    int noticed = 0;
    for (size_t bit = 0; bit < 8 * (size_t)dump->len; bit++) {
        g_autofree uint8_t *bytes = g_memdup2(dump->data, dump->len);
        bytes[bit / 8] ^= 1 << bit % 8;
        g_autoptr(JitHistory) history = jit_history_new();
        g_autoptr(JitdumpReader) reader = jitdump_reader_new(history, NULL, NULL);
        assert_true(jitdump_read(reader, (Span){bytes, dump->len}) <= dump->len);
        noticed += jitdump_problem(reader) != NULL;
        for (uint64_t offset = 0; offset < 0x20; offset += 4)
            for (int64_t time_ns = 10; time_ns <= 30; time_ns += 20)
                g_free(frames_at(history, 0x1000 + offset, time_ns));
    }
    assert_true(noticed > 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_reads_the_same_in_pieces_of_any_size),
        cmocka_unit_test(a_history_agrees_with_a_plain_search),
        cmocka_unit_test(a_dump_reads_the_same_in_pieces_of_any_size),
        cmocka_unit_test(damage_to_any_byte_of_a_dump_is_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
