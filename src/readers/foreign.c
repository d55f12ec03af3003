#include "readers/foreign.h"

#include "base/limits.h"
#include "base/memory.h"

/* A file has all the parts of its row. One that starts with a line break starts a line. */
static const struct {
    const char *start, *parts[2], *description;
} formats[] = {
    {"\177ELF", {NULL}, "an ELF file, not a trace; it can serve as symbols"},
    {"MDMP", {NULL}, "a minidump, which is not read; print its stacks with lldb's `bt all`"},
    {"FLR",
     {"jdk."},
     "a recording of Java Flight Recorder, which is not read; fold its stacks first"},
    {"", {"\nevents:", "\nfn="}, "a callgrind file, which holds no stacks; open it in KCachegrind"},
    {"",
     {"\"bug_type\"", "\"os_version\""},
     "Apple's crash report as JSON; open it in Console, and save the translated report"},
    {"", {"\"traceEvents\""}, "a trace of Chrome's, which is not read; open it in Perfetto"},
    {"", {"speedscope.app/file-format"}, "a speedscope file, which is not read; open it there"},
    {"", {"\"callFrame\""}, "a CPU profile of V8's, which is not read; open it in speedscope"},
    {"Process Name,",
     {"Stack"},
     "a table from xperf or WPA, which is not read; fold its stacks first"},
    {"", {" SampledProfile,"}, "a dump from xperf, which is not read; fold its stacks first"},
    {"", {"\nCall graph:"}, "the call tree of Apple's `sample`, which is not read; fold it first"},
    {"", {"Call Trace:"}, "a stack of the Linux kernel's, which is not read"},
    {"", {"==    at 0x"}, "a report of Valgrind's, which is not read"},
    {"", {"(most recent call "}, "a stack of Python's, which is not read"},
};

const char *foreign_format(struct span head) {
    head = span_first(head, 64 * KIB);
    span_take(&head, "\xef\xbb\xbf");
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        bool has_all = span_starts(head, formats[i].start);
        for (size_t part = 0; part < COUNT_OF(formats[i].parts) && formats[i].parts[part]; part++) {
            const char *text = formats[i].parts[part];
            has_all = has_all && (span_contains(head, text) ||
                                  (text[0] == '\n' && span_starts(head, text + 1)));
        }
        if (has_all)
            return formats[i].description;
    }
    return NULL;
}
