#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#include "cli/session.h"
#include "cli/signals.h"

static const struct command *const commands[] = {
    &convert_command, &validate_command, &info_command,   &dump_command,   &resolve_command,
    &report_command,  &diff_command,     &record_command, &inject_command, &extract_command,
};

static const struct command *command_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (!strcmp(commands[i]->name, name))
            return commands[i];
    return NULL;
}

static void add_overview(struct buffer *out) {
    buffer_add_text(out,
                    "Usage: tracemill COMMAND [OPTIONS] ...\n\n"
                    "Reads traces, profiles and stack dumps, checks them, names their addresses,\n"
                    "and hands them to today's analyzers. Records live programs, and injects "
                    "faults.\n\nCommands:\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        buffer_printf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    buffer_add_text(out, "\n`tracemill COMMAND --help` shows a command's options and an example.\n"
                         "Exit status: 0 done; 1 done, with findings, a difference or unreadable\n"
                         "bytes; 2 not done; 3 diff is undecided.\n");
}

/* Prints the version, or with `version` false, the help of a command or of them all. */
static int print_about(struct session *session, const struct command *command, bool version) {
    if (!session_open_output(session, "-"))
        return EXIT_NOT_DONE;
    if (version)
        buffer_printf(&session->output.pending, "tracemill %s\n", tracemill_version());
    else if (command)
        options_add_help(&session->output.pending, command);
    else
        add_overview(&session->output.pending);
    return session_finish(session, EXIT_DONE);
}

static int run(struct session *session, const struct command *command, int argc, char **argv) {
    static const char *const ways_to_ask[] = {"--help", "-h", "help", NULL};
    struct span first = span_of(argc > 1 ? argv[1] : NULL);
    if (span_is_any(first, ways_to_ask) || span_is(first, "--version"))
        return print_about(session, argc > 2 ? command_named(argv[2]) : NULL,
                           span_is(first, "--version"));
    if (!command) {
        if (first.size)
            error_set(&session->error, TRACEMILL_USAGE, "unknown command '%s'", argv[1]);
        else
            error_set(&session->error, TRACEMILL_USAGE,
                      "expected a command, such as convert or report");
        return EXIT_NOT_DONE;
    }
    if (!options_parse(&session->options, command, argc - 1, argv + 1, &session->error))
        return EXIT_NOT_DONE;
    if (session->options.help)
        return print_about(session, command, false);
    return session_start(session) ? command->run(session) : EXIT_NOT_DONE;
}

/* Or the output could get the number of one, and our messages with it. Using them still fails. */
static void hold_closed_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv) {
    struct session session = {0};
    /* Tables restart, and to give their memory back each time would cost more than filling it. */
    mallopt(M_TRIM_THRESHOLD, MAX_TABLE_WEIGHT);
    mallopt(M_MMAP_THRESHOLD, 4 * MIB);
    mallopt(M_TOP_PAD, 2 * MIB);
    memory_charge(&session.account);
    const struct command *command = argc > 1 ? command_named(argv[1]) : NULL;
    hold_closed_streams();
    signals_catch();
    int status = run(&session, command, argc, argv);
    if (session.error.status && session.error.system_errno != EPIPE)
        say("%s%s%s", session.error.message, session.advice ? "; " : "",
            session.advice ? session.advice : "");
    if (session.error.status == TRACEMILL_USAGE)
        say("see `tracemill %s%s--help`", command ? command->name : "", command ? " " : "");
    session_free(&session);
    memory_charge(NULL);
    return status;
}
