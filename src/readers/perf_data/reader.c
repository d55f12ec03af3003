/* perf.data: a file, the piped form, or a folder with a file for each of perf's threads. */
#include <sys/stat.h>

#include "io/spool.h"
#include "readers/formats.h"
#include "readers/perf_data/header.h"
#include "readers/perf_data/order.h"
#include "readers/perf_data/stream.h"

/* Until a round has ended, nothing says how far records are out of order. */
enum { LEAST_ROOM = 8 * MIB, ROOM_FOR_A_CPU = MIB, ROOM_FOR_ROUNDS = 512 * MIB };

struct source {
    struct record_stream stream;
    uint64_t time_ns; /* of its last record */
};

struct perf_data {
    struct perf_decoder decoder;
    struct perf_description description;
    struct spool copy; /* of an input that is no plain file */
    VECTOR(struct source) sources;
    struct arena paths;
    struct record_queue queue;
    bool is_piped, has_ended;
};

static bool recognise(struct span head) {
    return span_starts(head, "PERFILE2") || span_starts(head, "2ELIFREP");
}

static bool add_source(struct reader *reader, struct input *input, uint64_t end, const char *file) {
    struct perf_data *data = reader->state;
    if (input && VECTOR_RESERVE(&data->sources, data->sources.count + 1)) {
        data->sources.items[data->sources.count++] = (struct source){
            .stream = {input, end, file, .is_big_endian = data->description.facts.is_big_endian}};
        return true;
    }
    if (input != reader->input)
        input_close(input);
    return memory_has_failed() && fail_memory(reader->error);
}

static bool add_files_of_threads(struct reader *reader) {
    struct perf_data *data = reader->state;
    struct buffer path = {0};
    bool is_sound = true;
    for (size_t i = 0; is_sound && reader->folder; i++) {
        struct stat status;
        path.size = 0;
        buffer_printf(&path, "%s/data.%zu", reader->folder, i);
        if (stat(buffer_text(&path), &status) || !S_ISREG(status.st_mode))
            break;
        const char *kept = arena_copy(&data->paths, buffer_span(&path));
        is_sound = add_source(reader, input_open(kept, reader->error), UNKNOWN,
                              span_base_name(span_of(kept)).data);
    }
    buffer_free(&path);
    return is_sound && (data->sources.count > 1 ||
                        fail(reader->error, TRACEMILL_FOREIGN,
                             "%s: `perf record --threads` left its samples in data.0 and further "
                             "files, which are not beside it; give the whole folder",
                             reader->input->name));
}

/* The features, which say which builds ran, come after the data. */
static bool open_file(struct reader *reader) {
    struct perf_data *data = reader->state;
    struct input *input = reader->input;
    const struct perf_header_facts *facts = &data->description.facts;
    bool is_plain = input->file_size;
    for (struct span piece;
         !is_plain && !data->copy.failure_errno && (piece = input_peek(input, 64 * KIB)).size;) {
        spool_add(&data->copy, piece.data, piece.size);
        input_consume(input, piece.size);
    }
    if (!is_plain)
        spool_flush(&data->copy);
    if (!input_check(input, reader->error) || !spool_check(&data->copy, reader->error) ||
        !perf_read_header(&data->description, is_plain ? input->fd : data->copy.fd,
                          is_plain ? input->file_size : spool_size(&data->copy)) ||
        !add_source(reader, is_plain ? input : spool_input(&data->copy, input->name),
                    facts->data.to, NULL))
        return false;
    input_skip(data->sources.items->stream.input, facts->data.from);
    if (!reader->hints->counts_only)
        perf_decoder_read_ahead(&data->decoder);
    return !facts->is_in_folder || add_files_of_threads(reader);
}

static bool open_data(struct reader *reader) {
    struct perf_data *data = reader->state;
    struct module_files *files = &data->decoder.code.files;
    struct fields head = fields_over(input_peek(reader->input, PIPED_HEADER_BYTES), false);
    struct stat status;
    if (!recognise(head.cursor.rest))
        return fail(reader->error, TRACEMILL_FOREIGN, "%s: does not start as a perf.data does",
                    reader->input->name);
    head.is_big_endian = !span_starts(cursor_bytes(&head.cursor, sizeof(uint64_t)), "PERF");
    data->is_piped = fields_u64(&head) == PIPED_HEADER_BYTES;
    data->description =
        (struct perf_description){reader, &data->decoder, {.is_big_endian = head.is_big_endian}};
    data->decoder.batch = reader->batch;
    data->decoder.hints = reader->hints;
    data->queue.room = LEAST_ROOM;
    files->library = reader->settings.symbols;
    files->warnings = reader->warnings;
    if (input_file(reader->input)->file_size && !fstat(input_file(reader->input)->fd, &status))
        files->origin = (struct recording_origin){
            .has_owner = true, .owner = status.st_uid, .ended = status.st_mtime};
    if (!data->is_piped)
        return open_file(reader);
    input_consume(reader->input, PIPED_HEADER_BYTES);
    return add_source(reader, reader->input, UNKNOWN, NULL);
}

/* The one that is furthest behind, or NULL once all have ended. */
static struct source *next_source(struct perf_data *data) {
    struct source *next = NULL;
    VECTOR_EACH (source, &data->sources)
        if (!source->stream.has_ended && (!next || source->time_ns < next->time_ns))
            next = source;
    return next;
}

static void take_record(struct perf_data *data, struct source *source,
                        const struct perf_record *record) {
    struct record_queue *queue = &data->queue;
    uint64_t cpus = data->description.facts.cpus;
    if (record->type == RECORD_FINISHED_ROUND && data->sources.count == 1) {
        queue->room = ROOM_FOR_ROUNDS;
        record_queue_end_round(queue);
    } else if (record->type >= RECORD_ATTRIBUTE) {
        perf_describe(&data->description, record);
    } else {
        uint64_t time_ns = perf_record_time(perf_event_of(&data->decoder.events, record), record);
        queue->room = MAX(queue->room, (size_t)MIN(cpus * ROOM_FOR_A_CPU, ROOM_FOR_ROUNDS));
        source->time_ns = time_ns == UNKNOWN ? source->time_ns : time_ns;
        if (time_ns == UNKNOWN && record->type != PERF_RECORD_SAMPLE)
            perf_decode(&data->decoder, record);
        else
            record_queue_add(queue, record, source->time_ns);
    }
}

static bool finish(struct reader *reader) {
    struct perf_data *data = reader->state;
    const struct perf_header_facts *facts = &data->description.facts;
    const struct record_stream *stream = &data->sources.items->stream;
    perf_decoder_finish(&data->decoder);
    if (!reader->hints->counts_only)
        loaded_code_warn(&data->decoder.code, reader->input->name);
    strays_remark(reader, data->decoder.strays);
    if (!stream->is_cut && !data->is_piped && facts->data.to == UNKNOWN)
        reader_report(reader, at_offset(FINDING_TRUNCATED, input_offset(stream->input)),
                      "perf did not finish the file, so its last samples, its losses and its build "
                      "IDs may be lacking; all its records are read");
    else if (!stream->is_cut && facts->cut_feature)
        reader_report(reader, at_offset(FINDING_TRUNCATED, facts->cut_feature),
                      "the file ends inside what follows its data, so build IDs and the names of "
                      "events may be lacking; all its samples are read");
    else if (!stream->is_cut && !data->decoder.events.all.count)
        reader_report(reader, at_offset(FINDING_TRUNCATED, input_offset(stream->input)),
                      "the recording ends before it describes any event");
    VECTOR_EACH (source, &data->sources)
        if (!input_check(source->stream.input, reader->error))
            return false;
    return reader->done = true;
}

static bool read_data(struct reader *reader) {
    struct perf_data *data = reader->state;
    struct perf_record record;
    while (!batch_is_full(reader->batch) && !tables_are_full(reader->tables) &&
           !memory_has_failed()) {
        if (record_queue_take(&data->queue, &record)) {
            perf_decode(&data->decoder, &record);
            continue;
        }
        if (data->has_ended)
            return finish(reader);
        if (perf_decoder_size(&data->decoder) > MAX_TASKS_AND_FILES) {
            perf_decoder_flush(&data->decoder);
            return reader_refuse(reader, "threads, mapped files and counters", MAX_TASKS_AND_FILES);
        }
        struct source *source = next_source(data);
        data->has_ended = !source;
        if (!source)
            record_queue_end(&data->queue);
        else if (record_stream_next(&source->stream, reader, &record))
            take_record(data, source, &record);
    }
    perf_decoder_flush(&data->decoder);
    return true;
}

static void release(void *state) {
    struct perf_data *data = state;
    VECTOR_EACH (source, &data->sources) {
        if (source->stream.input != data->description.reader->input)
            input_close(source->stream.input);
        record_stream_free(&source->stream);
    }
    VECTOR_FREE(&data->sources);
    arena_free(&data->paths);
    record_queue_free(&data->queue);
    perf_decoder_free(&data->decoder);
    spool_free(&data->copy);
}

const struct reader_format perf_data_reader = {
    .name = "perf",
    .description = "perf.data, also piped, compressed or in a folder",
    .state_size = sizeof(struct perf_data),
    .recognise = recognise,
    .key_file = "data",
    .key_companion = "data.0",
    .open = open_data,
    .read = read_data,
    .release = release,
};
