/*
 * A writer locks one byte of its file, far past any data, until it closes the file or dies. So a
 * reader can tell a recording that is under way from one that was cut short.
 */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>

static inline struct flock writer_lock(short type) {
    return (struct flock){
        .l_type = type, .l_whence = SEEK_SET, .l_start = INT64_MAX - 1, .l_len = 1};
}

/* Where there are no locks, a reader only knows less. */
static inline void writer_lock_take(int fd) {
    struct flock lock = writer_lock(F_WRLCK);
    fcntl(fd, F_OFD_SETLK, &lock);
}

static inline bool writer_lock_is_held(int fd) {
    struct flock lock = writer_lock(F_RDLCK);
    return !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}
