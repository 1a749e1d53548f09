#include <fcntl.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <sqlite3.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store/counter_writer.h"
#include "store/reader.h"
#include "store/writer.h"
#include "unit.h"

#define MS 1000000
#define STACKS 100
#define BATCH 500

static int enter_new_folder(void **folder)
{
    *folder = g_dir_make_tmp("dwell-test-XXXXXX", NULL);
    return chdir(*folder);
}

static int remove_folder(void **folder)
{
    g_autofree char *path = *folder;
    g_autoptr(GDir) files = g_dir_open(".", 0, NULL);
    for (const char *name; (name = g_dir_read_name(files));)
        g_remove(name);
    return chdir("/") || g_rmdir(path);
}

static int count_files(void)
{
    int count = 0;
    g_autoptr(GDir) files = g_dir_open(".", 0, NULL);
    while (g_dir_read_name(files))
        count++;
    return count;
}

static struct stat status_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return status;
}

/* A published result with one thread, and STACKS stacks of one function. */
static StoreWriter *start(const char *path)
{
    StoreWriter *writer = store_writer_new(path, "app", NULL);
    assert_non_null(writer);
    store_writer_put_process(writer, &(StoreProcess){1, 0, 42, "app", 0, STORE_UNKNOWN});
    store_writer_put_thread(writer, &(StoreThread){1, 1, 42, "app", 0, STORE_UNKNOWN});
    store_writer_put_module(writer, &(StoreModule){.id = 1, .name = "app", .names = "dwarf"});
    store_writer_put_location(writer, 1, 1, UINT64_MAX, &(StoreFrame){.function = "f"}, 1);
    for (uint32_t id = 1; id <= STACKS; id++)
        store_writer_add_stack(writer, id, id - 1, 1);
    assert_true(store_writer_publish(writer, NULL));
    return writer;
}

/* Half a second of a steady program. Returns its CPU time. */
static int64_t add_batch(StoreWriter *writer, int64_t *now_ns, int most_unsampled_ns)
{
    StoreSample entries[2 * BATCH];
    size_t count = 0;
    int64_t sum_ns = 0;
    for (int i = 0; i < BATCH; i++) {
        int64_t cpu_ns = MS + g_random_int_range(-8000, 8000);
        int64_t unsampled_ns = g_random_int_range(0, most_unsampled_ns + 1);
        *now_ns += cpu_ns + unsampled_ns + g_random_int_range(0, 5000);
        entries[count++] = (StoreSample){*now_ns, cpu_ns, 1, g_random_int_range(1, STACKS), true};
        if (unsampled_ns)
            entries[count++] = (StoreSample){*now_ns, unsampled_ns, 1, STACKS, false};
        sum_ns += cpu_ns + unsampled_ns;
    }
    store_writer_add_samples(writer, entries, count);
    return sum_ns;
}

static void add_up(const StoreSample *entry, void *context)
{
    ResultTotal *sum = context;
    sum->samples += entry->is_sample;
    sum->cpu_ns += entry->cpu_ns;
}

/* What the result holds, on which its totals and its timeline must agree. */
static ResultTotal read_sum(const char *path)
{
    g_autoptr(Result) result = result_open(path, NULL);
    assert_non_null(result);
    ResultTotal totals = {0}, timeline = {0};
    for (uint32_t i = 1; i < result->total_count; i++) {
        totals.samples += result->totals[i].samples;
        totals.cpu_ns += result->totals[i].cpu_ns;
    }
    assert_true(result_visit_samples(result, 0, INT64_MAX, add_up, &timeline, NULL));
    assert_memory_equal(&totals, &timeline, sizeof totals);
    return totals;
}

static void assert_error(GError *error, const char *phrase)
{
    assert_non_null(error);
    if (!strstr(error->message, phrase))
        fail_msg("'%s' lacks '%s'", error->message, phrase);
    g_error_free(error);
}

TEST(a_steady_program_adds_at_most_8_bytes_a_sample)
{
    for (int most_unsampled_ns = 0; most_unsampled_ns < MS; most_unsampled_ns += 900000) {
        g_autoptr(StoreWriter) writer = start("r");
        int64_t empty_size = status_of("r").st_size, now_ns = 0, cpu_ns = 0, samples = 0;
        for (; samples < 60000; samples += BATCH) {
            cpu_ns += add_batch(writer, &now_ns, most_unsampled_ns);
            assert_true(store_writer_commit(writer, NULL));
        }
        int64_t growth = status_of("r").st_size - empty_size;
        print_message("%.1f bytes a sample\n", (double)growth / (double)samples);
        assert_in_range(growth, 1, 8 * samples);
        assert_int_equal(read_sum("r").samples, samples);
        assert_int_equal(read_sum("r").cpu_ns, cpu_ns);
        assert_int_equal(status_of("r").st_mode & 0777, 0600);
        assert_int_equal(count_files(), 1);
    }
}

TEST(rows_are_replaced_and_functions_shared)
{
    g_autoptr(StoreWriter) writer = start("r");
    StoreFrame frames[] = {{"g", "g(int)", "/a.c", 3, false, "/a.c", 4},
                           {"g", "g(char)", "/a.c", 3, false, "/b.h", 9}};
    store_writer_put_location(writer, 1, 1, 16, frames, 2);
    store_writer_put_location(writer, 5, 1, 32, frames, 2);
    store_writer_put_location(writer, 5, 1, 32, frames + 1, 1);
    store_writer_put_warning(writer, "topic", "old");
    store_writer_put_warning(writer, "topic", "new");
    store_writer_put_thread(writer, &(StoreThread){1, 1, 42, "renamed", 0, 7});
    store_writer_put_run(writer,
                         &(StoreRun){.command = "app", .exit_status = STORE_UNKNOWN, .cpus = 4});
    assert_true(store_writer_finish(writer, NULL));

    g_autoptr(Result) result = result_open("r", NULL);
    assert_int_equal(result->frame_count, 1 + 3);
    const ResultFrame *inlined = &result->frames[result_leaf_frame(result, 1)];
    assert_memory_equal(inlined, &result->frames[3], sizeof *inlined);
    assert_string_equal(result->functions[inlined->function_id].signature, "g(char)");
    assert_string_equal(result->files[inlined->file_id].path, "/b.h");
    assert_int_equal(result->warnings->len, 1);
    assert_string_equal(result->warnings->pdata[0], "new");
    assert_string_equal(result->threads[1].name, "renamed");
    assert_int_equal(result->processes[1].end_ns, STORE_UNKNOWN);
    assert_int_equal(result->run.exit_status, STORE_UNKNOWN);
    assert_int_equal(result->run.cpus, 4);
    assert_null(result->run.sampler);
}

TEST(only_hot_regular_sources_are_embedded)
{
    static const char *const names[] = {"hot.c", "cold.c", "fifo.c", "missing.c"};
    assert_true(g_file_set_contents("hot.c", "hot\n", -1, NULL));
    assert_true(g_file_set_contents("cold.c", "cold\n", -1, NULL));
    assert_int_equal(mkfifo("fifo.c", 0600), 0);
    g_autoptr(StoreWriter) writer = start("r");
    for (uint32_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_canonicalize_filename(names[i], NULL);
        store_writer_put_location(writer, 2 + i, 1, i, &(StoreFrame){.function = "f", .file = path},
                                  1);
        store_writer_add_stack(writer, STACKS + 1 + i, 0, 2 + i);
        store_writer_add_samples(writer,
                                 &(StoreSample){0, i == 1 ? 1 : MS, 1, STACKS + 1 + i, true}, 1);
    }
    store_writer_embed_sources(writer);
    assert_true(store_writer_finish(writer, NULL));

    g_autoptr(Result) result = result_open("r", NULL);
    for (uint32_t id = 1; id <= G_N_ELEMENTS(names); id++)
        assert_int_equal(result->files[id].has_text, id == 1);
    g_autofree char *text = result_read_source(result, 1, NULL);
    assert_string_equal(text, "hot\n");
}

TEST(nothing_is_replaced_before_publishing)
{
    assert_true(g_file_set_contents("r", "old", -1, NULL));
    assert_true(g_file_set_contents("r-journal", "stale", -1, NULL));
    store_writer_free(store_writer_new("r", "app", NULL));
    assert_int_equal(status_of("r").st_size, 3);
    assert_int_equal(count_files(), 2);
    store_writer_free(start("r"));
    assert_int_equal(read_sum("r").samples, 0);
    assert_int_equal(count_files(), 1);
}

TEST(odd_paths_are_plain_files)
{
    static const char *const paths[] = {"a b", "结果", "file:x?mode=memory", ":memory:", "-o"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        g_autoptr(StoreWriter) writer = start(paths[i]);
        add_batch(writer, &(int64_t){0}, 0);
        assert_true(store_writer_finish(writer, NULL));
        assert_int_equal(read_sum(paths[i]).samples, BATCH);
    }
    assert_int_equal(count_files(), G_N_ELEMENTS(paths));
}

TEST(what_is_no_regular_file_is_refused)
{
    assert_int_equal(mkdir("folder", 0700) || mkfifo("fifo", 0600) || symlink("fifo", "link"), 0);
    g_autofree char *no_room_for_journal = g_strnfill(250, 'n');
    const char *cases[][2] = {
        {"folder", "it is a folder"}, {"fifo", "not a regular file"},
        {"link", "symbolic link"},    {"missing/r", "cannot write missing/r: No such file"},
        {"", "name is empty"},        {no_room_for_journal, "too long"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        GError *error = NULL;
        assert_null(store_writer_new(cases[i][0], "app", &error));
        assert_error(error, cases[i][1]);
    }
    assert_int_equal(count_files(), 3);
}

TEST(concurrent_runs_take_numbers_above_the_highest)
{
    assert_true(g_file_set_contents("app.7.dwell", "", 0, NULL));
    assert_true(g_file_set_contents("app.99.txt", "", 0, NULL));
    for (int child = 0; child < 4; child++) {
        if (fork() == 0) {
            for (int i = 0; i < 10; i++)
                store_writer_free(start(NULL));
            _exit(0);
        }
    }
    while (wait(NULL) > 0)
        continue;
    g_autoptr(StoreWriter) writer = start(NULL);
    assert_string_equal(store_writer_path(writer), "app.48.dwell");
    assert_int_equal(count_files(), 2 + 41);
}

static void limit_file_size(rlim_t bytes)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = MIN(bytes, limit.rlim_max);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &limit);
}

TEST(without_room_nothing_is_left_behind)
{
    GError *error = NULL;
    limit_file_size(10000);
    StoreWriter *writer = store_writer_new("r", "app", &error);
    limit_file_size(RLIM_INFINITY);
    assert_null(writer);
    assert_error(error, "cannot write r: File too large");
    assert_int_equal(count_files(), 0);
}

TEST(running_out_of_room_keeps_the_last_commit)
{
    g_autoptr(StoreWriter) writer = start("r");
    int64_t now_ns = 0, committed = -BATCH;
    limit_file_size(200000);
    do {
        committed += BATCH;
        add_batch(writer, &now_ns, 0);
    } while (store_writer_commit(writer, NULL));
    limit_file_size(RLIM_INFINITY);

    GError *error = NULL;
    add_batch(writer, &now_ns, 0);
    store_writer_embed_sources(writer);
    assert_false(store_writer_finish(writer, &error));
    assert_error(error, "cannot write r: File too large");
    assert_true(committed > 0);
    assert_int_equal(read_sum("r").samples, committed);
}

TEST(a_removed_result_is_reported)
{
    g_autoptr(StoreWriter) writer = start("r");
    GError *error = NULL;
    g_unlink("r");
    add_batch(writer, &(int64_t){0}, 0);
    assert_false(store_writer_commit(writer, &error));
    assert_error(error, "removed or replaced");
}

TEST(a_reader_only_postpones_a_commit)
{
    g_autoptr(StoreWriter) writer = start("r");
    sqlite3 *reader;
    sqlite3_open("r", &reader);
    assert_int_equal(sqlite3_exec(reader, "BEGIN; SELECT * FROM run", NULL, NULL, NULL), SQLITE_OK);
    int64_t now_ns = 0;
    for (int i = 0; i < 2; i++) {
        add_batch(writer, &now_ns, 0);
        assert_true(store_writer_commit(writer, NULL));
    }
    sqlite3_close(reader);
    assert_true(store_writer_commit(writer, NULL));
    assert_int_equal(read_sum("r").samples, 2 * BATCH);
}

TEST(descriptors_close_on_exec)
{
    bool was_open[64];
    for (int fd = 0; fd < 64; fd++)
        was_open[fd] = fcntl(fd, F_GETFD) >= 0;
    g_autoptr(StoreWriter) writer = start("r");
    add_batch(writer, &(int64_t){0}, 0);
    int opened = 0;
    for (int fd = 0; fd < 64; fd++) {
        if (!was_open[fd] && fcntl(fd, F_GETFD) >= 0) {
            assert_int_equal(fcntl(fd, F_GETFD), FD_CLOEXEC);
            opened++;
        }
    }
    assert_int_equal(opened, 2); /* the result and its journal */
}

TEST(a_killed_writer_leaves_whole_commits)
{
    int journals = 0;
    for (int round = 0; round < 30; round++) {
        int ready[2];
        assert_int_equal(pipe(ready), 0);
        pid_t child = fork();
        if (child == 0) {
            StoreWriter *writer = start("r");
            close(ready[1]);
            for (int64_t now_ns = 0; store_writer_commit(writer, NULL);)
                add_batch(writer, &now_ns, MS);
            _exit(1);
        }
        close(ready[1]);
        assert_int_equal(read(ready[0], &(char){0}, 1), 0);
        close(ready[0]);
        g_usleep(g_random_int_range(0, 20000));
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
        journals += count_files() - 1;
        assert_int_equal(read_sum("r").samples % BATCH, 0);
    }
    assert_true(journals > 0);
}

static StoreWait nth_wait(int64_t n)
{
    int64_t end_ns = 50000 + 20000 * n + n * 7919 % 9000;
    return (StoreWait){
        .start_ns = end_ns - 1000 - n * 104729 % 30000,
        .end_ns = end_ns,
        .wait_ns = 1000 + n * 104729 % 30000 - (n % 100 == 0),
        .count = 1,
        .reason = n % 2 ? "lock" : "join",
        .thread_id = 1,
        .stack_id = 1 + n % 10,
        .object_id = 1,
        .holder_thread_id = 1,
        .holder_stack_id = 20,
        .waker_thread_id = 1,
        .woken_ns = end_ns - n * 31 % 900,
        .unfinished = n == 7,
    };
}

static void compare_with_next_wait(const StoreWait *wait, void *seen)
{
    StoreWait expected = nth_wait((*(int64_t *)seen)++);
    assert_string_equal(wait->reason, expected.reason);
    assert_memory_equal(wait, &expected, offsetof(StoreWait, reason));
    assert_memory_equal(&wait->thread_id, &expected.thread_id,
                        offsetof(StoreWait, unfinished) - offsetof(StoreWait, thread_id));
    assert_int_equal(wait->unfinished, expected.unfinished);
}

TEST(a_million_waits_are_small_and_come_back_exactly)
{
    enum {
        WAITS = 1000000
    };
    g_autoptr(StoreWriter) writer = start("r");
    store_writer_put_object(writer, &(StoreObject){.id = 1, .kind = "futex"});
    store_writer_put_object(writer, &(StoreObject){.id = 1, .kind = "mutex", .name = "m"});
    int64_t wait_ns = 0, seen = 0, began_us = g_get_monotonic_time();
    for (int64_t n = 0; n < WAITS; n++) {
        StoreWait wait = nth_wait(n);
        store_writer_add_waits(writer, &wait, 1);
        wait_ns += wait.wait_ns;
        if (n % 20000 == 0)
            assert_true(store_writer_commit(writer, NULL));
    }
    assert_true(store_writer_finish(writer, NULL));
    print_message("%.1f bytes and %.2f us a wait\n", (double)status_of("r").st_size / WAITS,
                  (double)(g_get_monotonic_time() - began_us) / WAITS);
    assert_in_range(status_of("r").st_size, 1, 10 * WAITS);

    g_autoptr(Result) result = result_open("r", NULL);
    assert_int_equal(result->object_count, 1 + 1);
    assert_string_equal(result->objects[1].kind, "mutex");
    assert_int_equal(result->wait_total_count, 1 + 10);
    for (uint32_t i = 1; i < result->wait_total_count; i++) {
        const ResultWaitTotal *total = &result->wait_totals[i];
        assert_int_equal(total->count, WAITS / 10);
        assert_int_equal(total->unfinished, total->stack_id == 8);
        assert_int_equal(total->joined_thread_id, total->stack_id % 2);
        assert_in_range(total->longest_ns, 30990, 30999);
        wait_ns -= total->wait_ns;
    }
    assert_int_equal(wait_ns, 0);
    assert_true(result_visit_waits(result, 0, INT64_MAX, compare_with_next_wait, &seen, NULL));
    assert_int_equal(seen, WAITS);
}

static void keep_io(const StoreIo *row, void *last)
{
    *(StoreIo *)last = *row;
}

static void keep_slice(const StoreConcurrency *row, void *last)
{
    *(StoreConcurrency *)last = *row;
}

TEST(io_concurrency_and_bins_add_up_over_commits)
{
    g_autoptr(StoreWriter) writer = start("r");
    for (int64_t at = 1; at <= 2; at++) {
        store_writer_add_io(writer, &(StoreIo){at, 1, 5, 0, 1, 2, 3, 4, 5, 6, 7}, 1);
        store_writer_add_concurrency(
            writer, &(StoreConcurrency){10 * at, 10 * at + 10, 4, 3, STORE_BIN_OK}, 1);
        store_writer_add_samples(writer, &(StoreSample){at, MS, 1, 5, true, STORE_BIN_SPIN}, 1);
        assert_true(store_writer_commit(writer, NULL));
    }
    g_autoptr(Result) result = result_open("r", NULL);
    const int64_t once[] = {1, 2, 3, 4, 5, 6, 7}, twice[] = {2, 4, 6, 8, 10, 12, 14};
    assert_memory_equal((const char *)&result->io_totals[1] + offsetof(StoreIo, reads), twice,
                        sizeof twice);
    assert_int_equal(result->concurrency[1].elapsed_ns, 8);
    assert_int_equal(result->bin_totals[1].bin, STORE_BIN_SPIN);
    assert_int_equal(result->bin_totals[1].cpu_ns, 2 * MS);

    StoreIo io = {0};
    StoreConcurrency slice = {0};
    assert_true(result_visit_io(result, 0, 2, keep_io, &io, NULL));
    assert_true(result_visit_concurrency(result, 0, 20, keep_slice, &slice, NULL));
    assert_int_equal(io.time_ns, 1);
    assert_memory_equal((const char *)&io + offsetof(StoreIo, reads), once, sizeof once);
    assert_true(slice.start_ns == 10 && slice.running == 3 && slice.bin == STORE_BIN_OK);
}

TEST(the_source_of_a_wait_is_embedded)
{
    g_autoptr(StoreWriter) writer = start("r");
    g_autofree char *path = g_canonicalize_filename("waiter.c", NULL);
    assert_true(g_file_set_contents(path, "pause();\n", -1, NULL));
    store_writer_put_location(writer, 1, 1, 16,
                              &(StoreFrame){.function = "f", .file = path, .line = 1}, 1);
    store_writer_add_waits(writer, &(StoreWait){0, MS, MS, 1, "signal", 1, 1}, 1);
    store_writer_embed_sources(writer);
    assert_true(store_writer_finish(writer, NULL));
    g_autoptr(Result) result = result_open("r", NULL);
    assert_true(result->files[1].has_text);
}

TEST(years_of_time_in_many_inlined_frames_keep_their_source)
{
    g_autofree char *source = g_canonicalize_filename("app.c", NULL);
    assert_true(g_file_set_contents(source, "text", -1, NULL));
    g_autoptr(StoreWriter) writer = start("app.dwell");
    StoreFrame frames[20];
    for (size_t i = 0; i < G_N_ELEMENTS(frames); i++)
        frames[i] = (StoreFrame){.function = "f", .file = source, .line = 1};
    store_writer_put_location(writer, 1, 1, 0, frames, G_N_ELEMENTS(frames));
    store_writer_add_samples(writer, &(StoreSample){0, INT64_C(1) << 59, 1, 1, true}, 1);
    store_writer_embed_sources(writer);
    assert_true(store_writer_finish(writer, NULL));

    g_autoptr(Result) result = result_open("app.dwell", NULL);
    assert_true(result->files[1].has_text);
}

#define IN_NEW_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

static void sum_counts(const StoreCounterSample *sample, void *sums)
{
    ((int64_t *)sums)[sample->counter_id] += sample->count;
}

TEST(counters_come_back_scaled_in_totals_and_blocks)
{
    const int64_t samples = 10000; /* more than a block holds */
    g_autoptr(StoreWriter) writer = start("app.dwell");
    StoreCounter halved = {.id = 7, .name = "misses", .count = STORE_UNKNOWN, .is_sampled = true};
    store_writer_put_counter(writer, &(StoreCounter){3, "cycles", .count = STORE_UNKNOWN});
    store_writer_put_counter(writer, &halved);
    for (int64_t i = 0; i < samples; i++) {
        StoreCounterSample batch[] = {
            {i * MS, 5, 7, 1, 1 + i % STACKS}, {i * MS, 100, 3, 1, 1}, {i * MS, 200, 3, 1, 1}};
        store_writer_add_counter_samples(writer, batch, G_N_ELEMENTS(batch));
        assert_true(i % 3000 || store_writer_commit(writer, NULL));
    }
    halved.enabled_ns = 2 * (halved.running_ns = MS);
    store_writer_put_counter(writer, &halved);
    assert_true(store_writer_finish(writer, NULL));

    g_autoptr(Result) result = result_open("app.dwell", NULL);
    assert_int_equal(result->counter_count, 1 + 2);
    assert_int_equal(result->counters[1].count, STORE_UNKNOWN);
    assert_int_equal(result->counter_total_count, 1 + 1 + STACKS);
    assert_int_equal(result->counter_totals[1].samples, 2 * samples);
    assert_int_equal(result->counter_totals[1].count, 300 * samples);
    assert_int_equal(result->counter_totals[2].count, 10 * samples / STACKS);
    int64_t sums[3] = {0};
    assert_true(
        result_visit_counter_samples(result, MS, INT64_C(9001) * MS, sum_counts, sums, NULL));
    assert_int_equal(sums[1], 300 * 9000);
    assert_int_equal(sums[2], 10 * 9000);
}

int main(void)
{
    g_random_set_seed(1);
    const struct CMUnitTest tests[] = {
        IN_NEW_FOLDER(a_steady_program_adds_at_most_8_bytes_a_sample),
        IN_NEW_FOLDER(rows_are_replaced_and_functions_shared),
        IN_NEW_FOLDER(only_hot_regular_sources_are_embedded),
        IN_NEW_FOLDER(a_million_waits_are_small_and_come_back_exactly),
        IN_NEW_FOLDER(io_concurrency_and_bins_add_up_over_commits),
        IN_NEW_FOLDER(counters_come_back_scaled_in_totals_and_blocks),
        IN_NEW_FOLDER(the_source_of_a_wait_is_embedded),
        IN_NEW_FOLDER(years_of_time_in_many_inlined_frames_keep_their_source),
        IN_NEW_FOLDER(nothing_is_replaced_before_publishing),
        IN_NEW_FOLDER(odd_paths_are_plain_files),
        IN_NEW_FOLDER(what_is_no_regular_file_is_refused),
        IN_NEW_FOLDER(concurrent_runs_take_numbers_above_the_highest),
        IN_NEW_FOLDER(without_room_nothing_is_left_behind),
        IN_NEW_FOLDER(running_out_of_room_keeps_the_last_commit),
        IN_NEW_FOLDER(a_removed_result_is_reported),
        IN_NEW_FOLDER(a_reader_only_postpones_a_commit),
        IN_NEW_FOLDER(descriptors_close_on_exec),
        IN_NEW_FOLDER(a_killed_writer_leaves_whole_commits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
