// Counts the words of its arguments. It is linked with some of tracemill's own sources, to give a
// program with templates, inlined calls, cold parts, and functions that the linker discards.
#include <algorithm>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

extern "C" {
struct span {
    const char *data;
    size_t size;
};
span span_take_word(span *text);
span span_base_name(span path);
bool text_is_clean(span bytes);
bool span_take_billionths(span *text, unsigned long *value);
}

namespace {
std::map<std::string, unsigned long> counts;

void count_words(span text) {
    if (!text_is_clean(text))
        throw std::invalid_argument("not UTF-8");
    for (span word; (word = span_take_word(&text)).size;) {
        unsigned long weight = 1;
        span_take_billionths(&word, &weight);
        word = span_base_name(word);
        counts[std::string(word.data, word.size)] += weight;
    }
}
} // namespace

#define EIGHT(step) step step step step step step step step

// The linker discards it, but its lines stay: from address 0 to beyond all the real code.
void never_called() {
    EIGHT(EIGHT(asm volatile(".skip 1024"); counts.size() ? std::puts("") : 0;))
}

int main(int count, char **words) {
    for (int i = 1; i < count; i++)
        count_words({words[i], std::char_traits<char>::length(words[i])});
    std::vector<std::pair<std::string, unsigned long>> rows(counts.begin(), counts.end());
    std::sort(rows.begin(), rows.end(), [](auto &a, auto &b) { return a.second > b.second; });
    for (auto &row : rows)
        std::printf("%lu %s\n", row.second, row.first.c_str());
}
