/* A library for values.cpp to load with dlopen. */
static int twice(int number) {
    return 2 * number;
}

int plugged(int number) {
    return twice(number) + 1;
}
