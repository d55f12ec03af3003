// Spins or waits three calls deep. With "throw", an exception leaves two of those calls.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <thread>
#include <unistd.h>

namespace nest {
volatile long progress;

template <typename Count> [[gnu::noinline]] void inner(Count limit) {
    if (limit < 0)
        throw std::range_error("negative");
    while (progress < limit)
        progress = progress + 1;
}

struct Middle {
    [[gnu::noinline]] void run(long limit) {
        std::string kept(100, 'x');
        inner(limit);
        progress = static_cast<long>(kept.size());
    }
};

[[gnu::noinline]] int outer(long limit) {
    try {
        Middle().run(limit);
    } catch (const std::range_error &) {
        return 1;
    }
    return 0;
}
} // namespace nest

int main(int argc, char **) {
    if (argc > 1)
        return nest::outer(-1) + nest::outer(-1) - 2;
    std::thread([] { pause(); }).detach();
    std::puts("ready");
    std::fflush(stdout);
    return nest::outer(1L << 60) + 1;
}
