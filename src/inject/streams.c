#include "inject/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/limits.h"
#include "io/output.h"

enum { PIPE_BYTES = MIB, PIECE_BYTES = 64 * KIB };

bool streams_open(struct streams *streams, int input, tracemill_error *error) {
    streams->standard[STDIN_FILENO] = input;
    streams->alarm = eventfd(0, EFD_CLOEXEC);
    bool is_open = input >= 0 && streams->alarm >= 0;
    for (size_t i = 0; i < OUTPUTS; i++) {
        struct drain *drain = &streams->drains[i];
        int ends[2] = {-1, -1};
        drain->hash = XXH3_createState();
        is_open = is_open && drain->hash && !XXH3_128bits_reset(drain->hash) &&
                  !pipe2(ends, O_CLOEXEC) && !fcntl(ends[0], F_SETFL, O_NONBLOCK) &&
                  (drain->store < 0 ||
                   (!ftruncate(drain->store, 0) && !lseek(drain->store, 0, SEEK_SET)));
        fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES); /* a smaller one only costs more wakes */
        drain->pipe = ends[0];
        streams->standard[STDOUT_FILENO + i] = ends[1];
    }
    return is_open || fail_system(error, "the program's streams", "open");
}

static bool drain_some(struct drain *drain) {
    char piece[PIECE_BYTES];
    ssize_t size = read(drain->pipe, piece, sizeof piece);
    if (size <= 0)
        return false;
    XXH3_128bits_update(drain->hash, piece, (size_t)size);
    struct span kept = {piece, MIN((uint64_t)size, drain->room - MIN(drain->room, drain->size))};
    if (drain->store >= 0 && !write_fully(drain->store, kept))
        drain->failure = errno;
    drain->size += (uint64_t)size;
    return true;
}

static void *drain_all(void *context) {
    struct streams *streams = context;
    struct pollfd fds[] = {{streams->drains[OUTPUT].pipe, POLLIN, 0},
                           {streams->drains[ERRORS].pipe, POLLIN, 0},
                           {streams->alarm, POLLIN, 0}};
    for (bool has_more = true; has_more || !fds[OUTPUTS].revents;) {
        poll(fds, COUNT_OF(fds), -1);
        has_more = false;
        for (size_t i = 0; i < OUTPUTS; i++)
            has_more |= drain_some(&streams->drains[i]);
    }
    return NULL;
}

bool streams_begin(struct streams *streams, tracemill_error *error) {
    char piece[PIECE_BYTES];
    for (size_t i = 0; i < OUTPUTS; i++)
        while (read(streams->drains[i].pipe, piece, sizeof piece) > 0)
            continue;
    errno = pthread_create(&streams->thread, NULL, drain_all, streams);
    streams->is_draining = !errno;
    return streams->is_draining || fail_system(error, "inject", "start a thread");
}

bool streams_close(struct streams *streams, struct digest digests[OUTPUTS],
                   tracemill_error *error) {
    int failure = 0;
    if (streams->is_draining) {
        eventfd_write(streams->alarm, 1);
        pthread_join(streams->thread, NULL);
    }
    for (size_t i = 0; i < OUTPUTS; i++) {
        struct drain *drain = &streams->drains[i];
        if (streams->is_draining)
            digests[i] = (struct digest){drain->size, XXH3_128bits_digest(drain->hash)};
        failure = failure ? failure : drain->failure;
        XXH3_freeState(drain->hash);
        close(drain->pipe);
    }
    for (size_t i = 0; i < COUNT_OF(streams->standard); i++)
        close(streams->standard[i]);
    close(streams->alarm);
    errno = failure;
    return !failure || fail_system(error, "the program's output", "keep");
}
