/* A read-only mount does not keep root from the kernel's settings, nor anyone from a device. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "inject/files.h"
#include "inject/sandbox/mounts.h"

/* A run has no terminal of its own, so "tty" leads nowhere. */
static const char *const usual_devices[] = {"null",    "zero", "full", "random",
                                            "urandom", "tty",  "shm",  NULL};

/* By how their names start. */
static const char *const accelerators[] = {"nvidia", "dri", "kfd", "accel", "kvm", NULL};
static const char *const debug_probes[] = {"bus", "hidraw", "serial", "ttyACM", "ttyUSB", NULL};

static const char *const device_links[][2] = {
    {"/proc/self/fd", "/dev/fd"},       {"/proc/self/fd/0", "/dev/stdin"},
    {"/proc/self/fd/1", "/dev/stdout"}, {"/proc/self/fd/2", "/dev/stderr"},
    {"pts/ptmx", "/dev/ptmx"},
};

static bool change_mount(const char *path, struct mount_attr change) {
    return !mount_setattr(AT_FDCWD, path, 0, &change, sizeof change);
}

static bool make_read_only(const char *path) {
    return change_mount(path, (struct mount_attr){.attr_set = MOUNT_ATTR_RDONLY});
}

static bool mount_new_proc(const char *path) {
    return !mount("proc", path, "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL);
}

/* A program may mount a /proc of its own only if one has nothing mounted in it. */
bool mount_proc(int hidden_folder) {
    static const char *const settings[] = {"/proc/sys",  "/proc/sysrq-trigger", "/proc/irq",
                                           "/proc/bus",  "/proc/acpi",          "/proc/fs",
                                           "/proc/scsi", "/proc/mtrr"};
    if (geteuid())
        return mount_new_proc("/proc");
    if ((mkdirat(hidden_folder, "proc", 0) && errno != EEXIST) || !mount_new_proc("/proc/proc") ||
        !mount_new_proc("/proc"))
        return false;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (!access(settings[i], F_OK) &&
            (mount(settings[i], settings[i], NULL, MS_BIND | MS_REC, NULL) ||
             !make_read_only(settings[i])))
            return false;
    return true;
}

static bool bind_device(int original, const char *name) {
    char source[sizeof(struct fd_path) + NAME_MAX + 1];
    char path[sizeof "/dev/" + NAME_MAX];
    struct stat status;
    snprintf(source, sizeof source, "%s/%s", path_of_fd(original).text, name);
    snprintf(path, sizeof path, "/dev/%s", name);
    if (stat(source, &status) || S_ISBLK(status.st_mode))
        return true;
    if ((S_ISDIR(status.st_mode) ? mkdir(path, 0) : mknod(path, S_IFREG, 0)) ||
        mount(source, path, NULL, MS_BIND | MS_REC, NULL))
        return false;
    /* This fails where devices were barred before, as in /dev/shm, and they then stay so. */
    change_mount(path, (struct mount_attr){.attr_clr = MOUNT_ATTR_NODEV});
    return true;
}

static bool bind_devices(DIR *original, bool has_debug_probes) {
    for (const struct dirent *entry; (entry = readdir(original));) {
        struct span name = span_of(entry->d_name);
        if ((span_is_any(name, usual_devices) || span_starts_any(name, accelerators) ||
             (has_debug_probes && span_starts_any(name, debug_probes))) &&
            !bind_device(dirfd(original), entry->d_name))
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(device_links); i++)
        if (symlink(device_links[i][0], device_links[i][1]))
            return false;
    return true;
}

bool mount_dev(bool has_debug_probes) {
    DIR *original = opendir("/dev");
    if (!original)
        return false;
    bool is_mounted = !mount("tmpfs", "/dev", "tmpfs", MS_NOSUID, "mode=755") &&
                      bind_devices(original, has_debug_probes) && !mkdir("/dev/pts", 0) &&
                      !mount("devpts", "/dev/pts", "devpts", 0, "newinstance,ptmxmode=666") &&
                      make_read_only("/dev");
    closedir(original);
    return is_mounted;
}
