#include "live/native/images.h"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>
#include <xxhash.h>

#include "live/inspect.h"
#include "live/process.h"

uint64_t header_hash(pid_t tid, uint64_t address) {
    char page[4 * KIB];
    size_t size = thread_read_memory(tid, address, page, sizeof page);
    return size ? XXH3_64bits(page, size) : 0;
}

static struct image_key key_of(const struct stat *status) {
    uint64_t modified_ns =
        (uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_mtim.tv_nsec;
    return (struct image_key){status->st_dev, status->st_ino, (uint64_t)status->st_size,
                              modified_ns, 0};
}

bool image_is_intact(const struct image *image) {
    struct stat status;
    if (image->key.header_hash || fstat(image->fd, &status))
        return image->key.header_hash;
    struct image_key now = key_of(&status);
    return !memcmp(&now, &image->key, sizeof now);
}

static struct image *usable(struct image *image) {
    return image && image->elf ? image : NULL;
}

/* Takes over the descriptor. */
static struct image *add_image(struct images *images, struct image_key key, int fd, pid_t tid) {
    struct image *image = fd >= 0 ? POOL_ENTRY(&images->by_key, struct image, key) : NULL;
    Elf *elf =
        image && elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL) : NULL;
    if (!image || elf_kind(elf) != ELF_K_ELF) {
        elf_end(elf);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    *image = (struct image){key, fd, tid, build_id_of_elf(elf), .elf = elf};
    frame_rules_open(&image->rules, elf);
    return image;
}

/* Under an overlay the inode numbers may differ, so without a build ID that is no reason to doubt.
 */
static struct image *try_path(struct images *images, const char *path, pid_t tid,
                              const struct mapped_code *code, const struct build_id *id,
                              bool needs_inode) {
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) ||
        (needs_inode && status.st_ino != code->inode))
        return NULL;
    struct image_key key = key_of(&status);
    struct image *image = usable(pool_find(&images->by_key, &key, sizeof key));
    if (!image)
        image = add_image(images, key, open(path, O_RDONLY | O_CLOEXEC), tid);
    return image && (!id || !strcmp(image->build_id.text, id->text)) ? image : NULL;
}

/* The kernel's link to the mapped file is for root alone; its link to the program is for all. */
static struct image *find_file(struct images *images, pid_t tid, const struct mapped_code *code,
                               const struct build_id *id) {
    struct buffer path = {0};
    struct image *image = try_path(images, maps_link(tid, code, &path), tid, code, id, false);
    bool is_deleted = false;
    if (!image && maps_program(tid, &path, &is_deleted) && span_is(buffer_span(&path), code->path))
        image = try_path(images, thread_path(tid, "exe").text, tid, code, id, false);
    if (!image && !code->is_deleted)
        image =
            try_path(images, maps_path_from_outside(tid, code->path, &path), tid, code, id, false);
    if (!image) /* after a chroot, paths are as we see them */
        image = try_path(images, code->path, tid, code, id, !id->text[0]);
    buffer_free(&path);
    return image;
}

struct image *images_find(struct images *images, pid_t tid, const struct mapped_code *code,
                          const struct build_id *id) {
    struct image *image = code->inode ? find_file(images, tid, code, id) : NULL;
    if (image || !code->header.to)
        return image;
    struct image_key key = {.inode = code->inode,
                            .header_hash = header_hash(tid, code->header.from)};
    image = usable(pool_find(&images->by_key, &key, sizeof key));
    return image || !key.header_hash ? image : add_image(images, key, image_copy(tid, code), tid);
}

struct image *images_find_inode(struct images *images, pid_t tid, const struct mapped_code *code) {
    struct buffer path = {0};
    struct image *image =
        try_path(images, maps_path_from_outside(tid, code->path, &path), tid, code, NULL, true);
    buffer_free(&path);
    return image ? image : try_path(images, code->path, tid, code, NULL, true);
}

void images_free(struct images *images) {
    for (size_t id = 1; id <= pool_count(&images->by_key); id++) {
        struct image *image = usable(pool_at(&images->by_key, id));
        if (!image)
            continue;
        frame_rules_free(&image->rules);
        elf_end(image->elf);
        close(image->fd);
    }
    pool_free(&images->by_key);
}
