#include "base/units.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "base/memory.h"

struct phrase say_number(uint64_t number) {
    char digits[24];
    int count = snprintf(digits, sizeof digits, "%" PRIu64, number);
    struct phrase phrase = {0};
    for (int from = 0, to = 0; from < count; from++) {
        if (from && (count - from) % 3 == 0)
            phrase.text[to++] = ',';
        phrase.text[to++] = digits[from];
    }
    return phrase;
}

struct phrase say_count(uint64_t number, const char *noun) {
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.26s %.32s%s", say_number(number).text, noun,
             number == 1 ? "" : "s");
    return phrase;
}

struct phrase say_share(uint64_t part, uint64_t whole) {
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (part && percent < 0.05)
        return (struct phrase){"<0.1%"};
    if (part < whole && percent > 99.9)
        percent = 99.9;
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%.1f%%", percent);
    return phrase;
}

struct phrase say_duration(uint64_t ns) {
    uint64_t unit = ns >= NS_PER_SECOND ? NS_PER_SECOND : ns >= NS_PER_MS ? NS_PER_MS : 1000;
    const char *name = unit == NS_PER_SECOND ? "s" : unit == NS_PER_MS ? "ms" : "us";
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 ".%03" PRIu64 " %s", ns / unit,
             ns % unit / (unit / 1000), name);
    return phrase;
}

struct phrase say_seconds(uint64_t ns) {
    struct phrase phrase;
    int length = snprintf(phrase.text, sizeof phrase.text, "%" PRIu64 ".%09" PRIu64,
                          ns / NS_PER_SECOND, ns % NS_PER_SECOND);
    phrase.text[length - (ns % NS_PER_MS == 0 ? 6 : ns % 1000 == 0 ? 3 : 0)] = '\0';
    return phrase;
}

uint64_t time_unit_named(struct span name) {
    static const char *const names[] = {"s", "ms", "us", "ns"};
    uint64_t unit_ns = NS_PER_SECOND;
    for (size_t i = 0; i < COUNT_OF(names); i++, unit_ns /= 1000)
        if (span_is(name, names[i]))
            return unit_ns;
    return 0;
}

/* Digit by digit, since a date has too many for a double, and in billionths for 64 bits. */
bool time_from_digits(struct span number, uint64_t unit_ns, int exponent, uint64_t *ns) {
    struct span whole = number;
    struct span fraction;
    if ((span_split(number, ".", &whole, &fraction) && !fraction.size) || !whole.size)
        return false;
    int64_t wanted = (int64_t)whole.size + exponent; /* digits of the result */
    for (; unit_ns > 1; unit_ns /= 10)
        wanted++;
    *ns = 0;
    for (size_t i = 0; i < number.size; i++) {
        if (i == whole.size)
            continue;
        if (!is_digit(number.data[i]))
            return false;
        if (wanted-- > 0)
            *ns = saturating_add(saturating_multiply(*ns, 10), (uint64_t)(number.data[i] - '0'));
    }
    for (; wanted > 0; wanted--)
        *ns = saturating_multiply(*ns, 10);
    return *ns != UINT64_MAX;
}

bool time_from_text(struct span text, uint64_t *ns) {
    struct span number = text;
    while (number.size && is_letter(number.data[number.size - 1]))
        number.size--;
    struct span unit = span_after(text, number.size);
    uint64_t unit_ns = unit.size ? time_unit_named(unit) : NS_PER_SECOND;
    return unit_ns && time_from_digits(number, unit_ns, 0, ns);
}

uint64_t clock_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_left(uint64_t deadline_ns) {
    uint64_t now_ns = clock_now();
    return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}
