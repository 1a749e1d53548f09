#include "cluster/front/inbox.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "files/guarded.h"
#include "store/format.h"

typedef struct {
    uint64_t sender;
    unsigned number;
    int64_t file_bytes;
    int64_t stored_bytes;
} Parcel;

struct Inbox {
    char *folder;
    GHashTable *parcels; /* by sender */
};

Inbox *inbox_new(const char *folder)
{
    Inbox *inbox = g_new(Inbox, 1);
    inbox->folder = g_strdup(folder);
    inbox->parcels = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    return inbox;
}

void inbox_free(Inbox *inbox)
{
    g_free(inbox->folder);
    g_hash_table_unref(inbox->parcels);
    g_free(inbox);
}

static bool write_chunk(const char *path, const Link__Chunk *chunk)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (fd < 0)
        return false;
    ssize_t written = pwrite(fd, chunk->data.data, chunk->data.len, chunk->offset);
    return close(fd) == 0 && written == (ssize_t)chunk->data.len;
}

int64_t inbox_take(Inbox *inbox, uint64_t sender, const Link__Chunk *chunk)
{
    Parcel *parcel = g_hash_table_lookup(inbox->parcels, &sender);
    if (!parcel) {
        parcel = g_new(Parcel, 1);
        *parcel = (Parcel){sender, g_hash_table_size(inbox->parcels) + 1, chunk->file_bytes};
        g_hash_table_insert(inbox->parcels, &parcel->sender, parcel);
    }
    if (chunk->file_bytes != parcel->file_bytes)
        return -1;
    if (chunk->offset != parcel->stored_bytes)
        return parcel->stored_bytes;

    g_autoptr(PinnedFolder) folder = pinned_folder_new(inbox->folder);
    if (!folder)
        return parcel->stored_bytes = -1;
    g_autofree char *path =
        g_strdup_printf("%s/sent-%u" STORE_SUFFIX, folder->path, parcel->number);
    g_autofree char *draft = g_strconcat(path, ".part", NULL);
    parcel->stored_bytes += (int64_t)chunk->data.len;
    if (!write_chunk(draft, chunk) ||
        (parcel->stored_bytes == parcel->file_bytes && rename(draft, path) != 0)) {
        unlink(draft);
        parcel->stored_bytes = -1;
    }
    return parcel->stored_bytes;
}
