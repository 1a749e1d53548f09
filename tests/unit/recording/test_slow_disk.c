/* A disk that stalls, behind which a fixture would take minutes to fill the recorder's memory. */
#include "../results/unit.h"

#include <errno.h>
#include <semaphore.h>
#include <sqlite3.h>
#include <unistd.h>

#include "files/guarded.h"
#include "record/profile.h"
#include "record/recording.h"

static sem_t disk_answers;

/* It fails in the end, which spares the writing of all that has piled up. */
static ssize_t stall(G_GNUC_UNUSED int fd, G_GNUC_UNUSED const void *bytes,
                     G_GNUC_UNUSED size_t size, G_GNUC_UNUSED off_t offset)
{
    TEMP_FAILURE_RETRY(sem_wait(&disk_answers));
    sem_post(&disk_answers);
    errno = EIO;
    return -1;
}

TEST(the_recording_ends_when_too_much_is_waiting)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *path = g_build_filename(folder, "result", NULL);
    RecordingOptions options = {
        .command = (char *[]){"true", NULL}, .adopts = true, .output = path, .frequency = 1000};
    g_autoptr(Recording) recording = recording_start(&options, NULL);
    assert_true(recording && recording_begin(recording, NULL));
    sem_init(&disk_answers, 0, 0);
    sqlite3_vfs *disk = sqlite3_vfs_find(NULL);
    assert_int_equal(disk->xSetSystemCall(disk, "pwrite64", (sqlite3_syscall_ptr)stall), SQLITE_OK);

    /* Once the first batch holds the writer up, each has 100 MB that nothing touches. */
    Profile *profile = recording_profile(recording);
    const Batch *present = profile->batch, *submitted = present;
    int batches = 0;
    while (batches < 8 && recording_step(recording, -1)) {
        if (profile->batch == present)
            continue;
        submitted = present;
        present = profile->batch;
        g_array_set_size(present->samples, (100 << 20) / sizeof(StoreSample));
        batches++;
    }
    assert_int_equal(batches, 5);
    assert_string_equal(g_array_index(submitted->warnings, Warning, 0).topic, "slow-disk");

    recording_end(recording);
    sem_post(&disk_answers);
    assert_false(recording_finish(recording, NULL, NULL));
    guarded_remove_folder(folder, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_recording_ends_when_too_much_is_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
