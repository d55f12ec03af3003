#include "live/program.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "live/launch.h"
#include "live/process.h"

/* False only for an ELF file of another architecture. */
static bool native_supports(const char *path) {
    Elf64_Ehdr header;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return true;
    bool is_elf = read(fd, &header, sizeof header) == sizeof header &&
                  !memcmp(header.e_ident, ELFMAG, SELFMAG);
    close(fd);
    return !is_elf || (header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_machine == EM_X86_64);
}

bool native_can_run(const struct live_program *program) {
    if (!NATIVE_IS_BUILT)
        return false;
    struct buffer path = {0};
    bool can = !program->command || !launch_find(program->command[0], &path) ||
               native_supports(buffer_text(&path));
    for (size_t i = 0; i < program->pid_count; i++)
        can &= native_supports(thread_path(program->pids[i], "exe").text);
    buffer_free(&path);
    return can;
}
