#include "exporters/sqlite/database.h"

#include <errno.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/dynamic.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/spool.h"

#define FUNCTION(name) __typeof__(sqlite3_##name) *name /* NOLINT(bugprone-macro-parentheses) */
#define BIND(name) dynamic_bind(library, "sqlite3_" #name, (void *)&database->name)

struct insertion {
    const char *table;
    sqlite3_stmt *statement;
};

struct database {
    FUNCTION(open_v2);
    FUNCTION(exec);
    FUNCTION(prepare_v2);
    FUNCTION(bind_null);
    FUNCTION(bind_int64);
    FUNCTION(bind_double);
    FUNCTION(bind_text64);
    FUNCTION(step);
    FUNCTION(reset);
    FUNCTION(finalize);
    FUNCTION(errstr);
    FUNCTION(close);

    sqlite3 *handle;
    int fd;
    tracemill_error *error;
    VECTOR(struct insertion) insertions;
    struct buffer scratch;
};

static bool load(struct database *database) {
    void *library = dlopen(SONAME_SQLITE3, RTLD_NOW);
    return (BIND(open_v2) && BIND(exec) && BIND(prepare_v2) && BIND(bind_null) &&
            BIND(bind_int64) && BIND(bind_double) && BIND(bind_text64) && BIND(step) &&
            BIND(reset) && BIND(finalize) && BIND(errstr) && BIND(close)) ||
           fail(database->error, TRACEMILL_UNSUPPORTED,
                "a database needs libsqlite3; install it: %s", dlerror());
}

static bool check(struct database *database, int status) {
    if (status == SQLITE_OK || status == SQLITE_DONE || database->error->status)
        return !database->error->status;
    if (status == SQLITE_NOMEM)
        return fail_memory(database->error);
    errno = status == SQLITE_FULL ? ENOSPC : errno;
    if (status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_CANTOPEN)
        return fail_temporary(database->error);
    return fail(database->error, TRACEMILL_IO, "cannot make the database: %s",
                database->errstr(status));
}

static bool create(struct database *database) {
    struct buffer *path = &database->scratch;
    if ((database->fd = temporary_file_named(path)) < 0)
        return fail_temporary(database->error);
    int status = database->open_v2(path->data, &database->handle,
                                   SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    unlink(path->data);
    check(database, status);
    database_run(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
    return !database->error->status;
}

struct database *database_open(tracemill_error *error) {
    struct database *database = memory_new(1, sizeof *database);
    if (!database) {
        fail_memory(error);
        return NULL;
    }
    *database = (struct database){.fd = -1, .error = error};
    if (load(database) && create(database))
        return database;
    database_close(database);
    return NULL;
}

void database_run(struct database *database, const char *sql) {
    if (!database->error->status)
        check(database, database->exec(database->handle, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *statement_for(struct database *database, const char *table, size_t columns) {
    VECTOR_EACH (known, &database->insertions) {
        if (!strcmp(known->table, table))
            return known->statement;
    }
    struct insertion insertion = {table, NULL};
    struct buffer *sql = &database->scratch;
    sql->size = 0;
    buffer_printf(sql, "INSERT INTO %s VALUES (?", table);
    while (--columns)
        buffer_add_text(sql, ", ?");
    buffer_add_byte(sql, ')');
    if (VECTOR_RESERVE(&database->insertions, database->insertions.count + 1) &&
        memory_check(database->error) &&
        check(database, database->prepare_v2(database->handle, buffer_text(sql), -1,
                                             &insertion.statement, NULL)))
        VECTOR_PUSH(&database->insertions, insertion);
    return insertion.statement;
}

static int bind_text(struct database *database, sqlite3_stmt *statement, int column,
                     struct span text) {
    database->scratch.size = 0;
    text_add_clean(&database->scratch, text);
    text = buffer_span(&database->scratch);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's own constant */
    return database->bind_text64(statement, column, text.data, text.size, SQLITE_TRANSIENT,
                                 SQLITE_UTF8);
}

void database_insert(struct database *database, const char *table, const struct cell *cells,
                     size_t count) {
    sqlite3_stmt *statement =
        database->error->status ? NULL : statement_for(database, table, count);
    if (!statement)
        return;
    for (int i = 0; i < (int)count; i++)
        check(database,
              cells[i].type == CELL_INTEGER
                  ? database->bind_int64(statement, i + 1, cells[i].integer)
              : cells[i].type == CELL_REAL ? database->bind_double(statement, i + 1, cells[i].real)
              : cells[i].type == CELL_TEXT ? bind_text(database, statement, i + 1, cells[i].text)
                                           : database->bind_null(statement, i + 1));
    check(database, database->step(statement));
    database->reset(statement);
}

bool database_finish(struct database *database, struct output *output) {
    enum { PIECE_BYTES = 256 * KIB };
    database_run(database, "COMMIT");
    for (ssize_t size = 1; size && !database->error->status &&
                           output_drain(output, database->error) &&
                           buffer_reserve(&output->pending, PIECE_BYTES);) {
        size = read(database->fd, output->pending.data + output->pending.size, PIECE_BYTES);
        if (size < 0)
            return fail_temporary(database->error);
        output->pending.size += (size_t)size;
    }
    return !database->error->status;
}

void database_close(struct database *database) {
    if (!database)
        return;
    VECTOR_EACH (insertion, &database->insertions)
        database->finalize(insertion->statement);
    if (database->handle)
        database->close(database->handle);
    if (database->fd >= 0)
        close(database->fd);
    VECTOR_FREE(&database->insertions);
    buffer_free(&database->scratch);
    free(database);
}
