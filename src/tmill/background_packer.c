#include "tmill/background_packer.h"

#include "base/worker.h"

static void *pack(void *context) {
    struct background_packer *background = context;
    struct memory_account *outer = memory_charge(&background->account);
    packer_add_columns(background->packer, background->columns);
    packer_write(background->packer, background->header, &background->failure);
    memory_charge(outer);
    return NULL;
}

void background_packer_start(struct background_packer *background, struct packer *packer,
                             struct block_header header, struct buffer columns[COLUMNS]) {
    for (size_t i = 0; i < COLUMNS; i++) {
        struct buffer empty = background->columns[i];
        background->columns[i] = columns[i];
        columns[i] = empty;
    }
    background->packer = packer;
    background->header = header;
    background->real_output = packer->output;
    background->output = *packer->output;
    packer->output = &background->output;
    background->real_output->pending = (struct buffer){0};
    background->is_running = worker_start(&background->thread, pack, background);
    if (!background->is_running)
        pack(background);
}

bool background_packer_wait(struct background_packer *background, tracemill_error *error) {
    if (background->is_running)
        pthread_join(background->thread, NULL);
    if (background->real_output) {
        struct output *output = background->packer->output = background->real_output;
        output->pending = background->output.pending;
        output->failure_errno = background->output.failure_errno;
        output->unsent = background->output.unsent;
    }
    background->real_output = NULL;
    background->is_running = false;
    if (background->account.failed)
        memory_note_failure();
    if (background->failure.status)
        *error = background->failure;
    return !background->failure.status;
}

void background_packer_free(struct background_packer *background) {
    background_packer_wait(background, &(tracemill_error){0});
    for (size_t i = 0; i < COLUMNS; i++)
        buffer_free(&background->columns[i]);
}
