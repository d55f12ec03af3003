#include "io/private_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/limits.h"
#include "io/spool.h"

#define PREFIX "/tracemill-"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct private_folder *folders;

/* Signals wait, so that their handler finds every folder that exists in a whole list. */
static void lock_list(sigset_t *mask) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, mask);
    pthread_mutex_lock(&lock);
}

static void unlock_list(const sigset_t *mask) {
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, mask, NULL);
}

/* Unlike nftw(), it only makes system calls, so a signal handler may use it. */
static void remove_tree(int parent, const char *name) {
    if (!unlinkat(parent, name, 0))
        return;
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return;
    _Alignas(struct dirent64) char entries[2 * KIB];
    for (ssize_t size; (size = getdents64(fd, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(entries + at);
            if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
                remove_tree(fd, entry->d_name);
            at += entry->d_reclen;
        }
    }
    close(fd);
    unlinkat(parent, name, AT_REMOVEDIR);
}

static bool create(struct private_folder *folder, tracemill_error *error) {
    sigset_t mask;
    lock_list(&mask);
    bool is_made = mkdtemp(folder->path) || fail_temporary(error);
    if (is_made) {
        folder->owner = getpid();
        folder->next = folders;
        folders = folder;
    }
    unlock_list(&mask);
    return is_made;
}

struct private_folder *private_folder_new(const char *name, tracemill_error *error) {
    struct private_folder *folder = memory_new(1, sizeof *folder);
    if (!folder) {
        fail_memory(error);
        return NULL;
    }
    struct buffer path = {0};
    buffer_printf(&path, "%s" PREFIX "XXXXXX", temporary_folder());
    folder->path = memory_copy_text(buffer_text(&path));
    folder->name = memory_copy_text(name);
    buffer_free(&path);
    if (memory_check(error) && create(folder, error))
        return folder;
    private_folder_free(folder);
    return NULL;
}

void private_folder_free(struct private_folder *folder) {
    if (!folder)
        return;
    if (folder->owner == getpid())
        remove_tree(AT_FDCWD, folder->path);
    sigset_t mask;
    lock_list(&mask);
    struct private_folder **link = &folders;
    while (*link && *link != folder)
        link = &(*link)->next;
    if (*link)
        *link = folder->next;
    unlock_list(&mask);
    free(folder->path);
    free(folder->name);
    free(folder);
}

void private_folders_remove(void) {
    for (const struct private_folder *folder = folders; folder; folder = folder->next)
        if (folder->owner == getpid())
            remove_tree(AT_FDCWD, folder->path);
}

/* Moves the text up to the end of the first such path in it, if there is one, to `out`. */
static bool take_renamed(struct span *text, struct buffer *out) {
    const struct private_folder *first = NULL;
    struct span before = *text;
    for (const struct private_folder *folder = folders; folder; folder = folder->next)
        if (span_split(before, folder->path, &before, NULL))
            first = folder;
    if (!first)
        return false;
    buffer_printf(out, "%.*s%s", SPAN_FORMAT(before), first->name);
    *text = span_after(*text, before.size + strlen(first->path));
    return true;
}

struct span with_public_names(struct span text, struct buffer *scratch) {
    if (!span_contains(text, PREFIX))
        return text;
    scratch->size = 0;
    pthread_mutex_lock(&lock);
    while (take_renamed(&text, scratch))
        continue;
    pthread_mutex_unlock(&lock);
    buffer_add_span(scratch, text);
    return span_of(buffer_text(scratch));
}

void error_use_public_names(tracemill_error *error) {
    struct buffer scratch = {0};
    struct span message = with_public_names(span_of(error->message), &scratch);
    if (scratch.size)
        snprintf(error->message, sizeof error->message, "%.*s", SPAN_FORMAT(message));
    buffer_free(&scratch);
}
