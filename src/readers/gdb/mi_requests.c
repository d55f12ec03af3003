#include "readers/gdb/mi_requests.h"

#include "model/event.h"
#include "readers/text/prefix.h"

static const struct mi_request no_request = {.last_level = UNKNOWN};

static struct mi_request *place_for(struct mi_requests *requests, bool has_token, uint64_t token) {
    return &requests->waiting[has_token ? token % REMEMBERED_TOKENS : REMEMBERED_TOKENS];
}

static void take_arguments(struct mi_request *request, struct span arguments) {
    size_t levels = 0;
    for (struct span word; (word = span_take_word(&arguments)).size;) {
        uint64_t number = 0;
        if (span_is(word, "--thread"))
            span_to_decimal(span_take_word(&arguments), &request->thread);
        else if (span_is(word, "--frame"))
            span_take_word(&arguments);
        else if (span_to_decimal(word, &number) && levels < 2)
            *(levels++ ? &request->last_level : &request->first_level) = number;
    }
}

bool mi_requests_add(struct mi_requests *requests, struct span line, uint64_t line_number,
                     struct mi_request *unanswered) {
    struct span before;
    if (!span_split(line, "-stack-list-frames", &before, &line) || !prefix_is_plausible(before))
        return false;
    size_t digits = 0;
    while (digits < before.size && is_digit(before.data[before.size - 1 - digits]))
        digits++;
    uint64_t token = 0;
    bool has_token = span_to_decimal(span_after(before, before.size - digits), &token);
    struct mi_request *request = place_for(requests, has_token, token);
    bool is_repeated = has_token && request->token == token; /* some logs show a command twice */
    *unanswered = is_repeated ? no_request : *request;
    *request = (struct mi_request){.token = token, .line = line_number, .last_level = UNKNOWN};
    take_arguments(request, line);
    return true;
}

struct mi_request mi_requests_answer(struct mi_requests *requests, const struct mi_record *record) {
    uint64_t token = record->has_token ? record->token : 0;
    struct mi_request *waiting = place_for(requests, record->has_token, token);
    struct mi_request request = *waiting;
    if (!request.line || request.token != token)
        return no_request;
    waiting->line = 0;
    return request;
}
