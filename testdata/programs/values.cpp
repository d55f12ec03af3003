// Passes and returns values of every kind that uftrace records, in threads, a child and a plug-in.
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <string>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum colour { RED, GREEN = 5, BLUE, BLACK = -2 };
enum rights { READ = 1, WRITE = 2, RUN = 8 };
struct pair {
    long first, second;
};
struct crate {
    char bytes[21];
};
struct nothing {};

extern "C" {
long integers(char letter, short small, int number, long large) {
    return letter + small + number + large;
}
double reals(float single, double twice) {
    return single + twice;
}
long double extended(long double wide, int after) {
    return wide * after;
}
const char *strings(const char *first, const char *second) {
    return first ? first : second;
}
colour enums(colour shade, rights mask) {
    return mask ? shade : RED;
}
void *pointers(long (*function)(char, short, int, long), void *data) {
    return function ? data : nullptr;
}
pair structs(pair two, crate box, nothing, int last) {
    return {two.second + box.bytes[0], last};
}
void *worker(void *name) {
    pthread_setname_np(pthread_self(), static_cast<const char *>(name));
    usleep(2000);
    integers('w', 1, 2, 3);
    return nullptr;
}
}

namespace shop {
template <typename T> struct basket {
    T total;
    explicit basket(T start) : total(start) {}
    ~basket() { total = 0; }
    T add(T price) { return total += price; }
    T add(T price, int times) { return total += price * times; }
    bool operator<(const basket &other) const { return total < other.total; }
};
size_t label(const std::string &text) { return text.size(); }
namespace {
int hidden(int number) { return [number](int more) { return number + more; }(1); }
} // namespace
} // namespace shop

static void pass_values() {
    integers('a', -2, -3, 1L << 40);
    reals(1.5F, -2.25);
    if (getenv("EXTENDED")) // `uftrace dump` aborts at a value of 80 bits
        extended(3.0L, 2);
    for (const char *text : {"", "a", "ab", "abc", "seven!!", "a longer one: with a colon"})
        strings(text, "second");
    strings(nullptr, "after null");
    enums(BLUE, static_cast<rights>(READ | RUN));
    enums(BLACK, static_cast<rights>(WRITE | 64));
    enums(static_cast<colour>(3), static_cast<rights>(0));
    pointers(integers, nullptr);
    pointers(nullptr, reinterpret_cast<void *>(0x1234));
    structs({1, 2}, {"twenty letters long."}, {}, 7);
    munmap(mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
    close(open("/dev/null", O_RDONLY));

    shop::basket<int> small(1), large(2);
    small.add(3);
    large.add(4, 5);
    shop::hidden(small < large);
    shop::label("short");
    delete new long(1);
}

// Given a plug-in, it calls that, and then runs itself again in a child.
int main(int count, char **arguments) {
    pass_values();
    pthread_t thread;
    pthread_create(&thread, nullptr, worker, const_cast<char *>("helper"));
    pthread_join(thread, nullptr);
    if (count < 2)
        return 0;
    if (void *plugin = dlopen(arguments[1], RTLD_NOW))
        reinterpret_cast<int (*)(int)>(dlsym(plugin, "plugged"))(3);
    if (!fork()) {
        integers('c', 4, 5, 6);
        execl(arguments[0], arguments[0], nullptr);
    }
    wait(nullptr);
    return 3;
}
