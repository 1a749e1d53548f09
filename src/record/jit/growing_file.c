#include "record/jit/growing_file.h"

#include <unistd.h>

void growing_file_init(GrowingFile *file, int fd)
{
    *file = (GrowingFile){.fd = fd, .unused = g_byte_array_new()};
    fstat(fd, &file->status);
    file->mark.inode = file->status.st_ino;
}

void growing_file_deinit(GrowingFile *file)
{
    close(file->fd);
    g_byte_array_unref(file->unused);
}

static FileMark mark_at(const GrowingFile *file, off_t offset)
{
    FileMark mark = {.inode = file->status.st_ino, .offset = offset};
    off_t size = MIN(offset, FILE_MARK_BYTES);
    if (pread(file->fd, mark.before, (size_t)size, offset - size) != size)
        return (FileMark){.inode = mark.inode};
    return mark;
}

static bool has_mark(const GrowingFile *file, const FileMark *mark)
{
    FileMark found = mark_at(file, mark->offset);
    return found.inode == mark->inode && found.offset == mark->offset &&
           memcmp(found.before, mark->before, sizeof found.before) == 0;
}

bool growing_file_look(GrowingFile *file)
{
    struct stat last = file->status;
    fstat(file->fd, &file->status);
    bool is_unchanged = last.st_size == file->status.st_size &&
                        last.st_mtim.tv_sec == file->status.st_mtim.tv_sec &&
                        last.st_mtim.tv_nsec == file->status.st_mtim.tv_nsec;
    if (is_unchanged || has_mark(file, &file->mark))
        return false;
    file->mark = (FileMark){.inode = file->status.st_ino};
    g_byte_array_set_size(file->unused, 0);
    return true;
}

void growing_file_skip_to(GrowingFile *file, const FileMark *mark)
{
    if (has_mark(file, mark))
        file->mark = *mark;
}

FileMark growing_file_end(const GrowingFile *file)
{
    return mark_at(file, file->status.st_size);
}

bool growing_file_is_behind(const GrowingFile *file)
{
    return file->mark.offset < file->status.st_size;
}

Span growing_file_read(GrowingFile *file, size_t most)
{
    guint had = file->unused->len;
    size_t wanted = MIN(most, (size_t)MAX(file->status.st_size - file->mark.offset, 0));
    if (wanted > 0) {
        g_byte_array_set_size(file->unused, had + (guint)wanted);
        ssize_t got = pread(file->fd, file->unused->data + had, wanted, file->mark.offset);
        g_byte_array_set_size(file->unused, had + (guint)MAX(got, 0));
        if (got > 0)
            file->mark = mark_at(file, file->mark.offset + got);
        else
            file->status.st_size = file->mark.offset;
    }
    return (Span){file->unused->data, file->unused->len};
}

void growing_file_use(GrowingFile *file, size_t size)
{
    g_byte_array_remove_range(file->unused, 0, (guint)size);
}
