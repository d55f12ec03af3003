// A program for the symbol tests: statics, overloads, templates and nested inlining.
#define KEEP __attribute__((noinline, used))
#define INLINE inline __attribute__((always_inline))

volatile int sink;

INLINE int square(int x) {
    sink = x;
    return x * x;
}

INLINE int norm(int x, int y) {
    return square(x) + square(y);
}

namespace shapes {
struct Point {
    int x, y;
    KEEP Point &operator+=(const Point &other) {
        x += other.x;
        y += other.y;
        return *this;
    }
};

KEEP int length(Point point) {
    return norm(point.x, point.y);
}

KEEP int length(int x) {
    return square(x) + 7;
}

template <typename T, int N> KEEP T repeat(T value) {
    for (int i = 0; i < N; i++)
        sink = sink + value;
    return value;
}
} // namespace shapes

KEEP static int hidden(int x) {
    return shapes::length(x) ^ sink;
}

int main(int argc, char **) {
    shapes::Point point = {argc, 2};
    point += point;
    return shapes::length(point) + hidden(argc) + shapes::repeat<int, 9>(argc);
}
