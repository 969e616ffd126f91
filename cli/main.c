#include "base/cut_files.h"
#include "base/file.h"
#include "base/format.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/messages.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* A closed standard stream would lend its number to the next socket that we open. */
static void fill_standard_streams(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
            open("/", O_RDONLY);
}

static void warn_of_cut_file(void) {
    static const char warning[] =
        "clrwatch: warning: a file was cut short while it was being read, "
        "so what comes from it may be wrong\n";
    file_write_all(STDERR_FILENO, warning, sizeof warning - 1);
}

static int refuse_command(const char *name) {
    spelling search = {.word = name};
    for (const command_info *command = command_table; command->name; command++)
        spelling_offer(&search, command->name);
    say("there is no command '%s'", name);
    if (search.distance <= 2 && name[0] != '-')
        say("the nearest is '%s'", search.nearest);
    else
        say("'clrwatch --help' lists the commands, one of which comes first");
    return EXIT_USAGE;
}

static int run_command(const command_info *command, int count, char **arguments, buffer *text) {
    options chosen;
    error failure;
    int code = 0;
    bool is_parsed = options_parse(command->id, count, arguments, &chosen, &failure);
    if (is_parsed && chosen.help)
        help_command(text, command);
    else if (is_parsed && options_choose_format(command->id, command->choices, &chosen, &failure))
        code = command->run(&chosen);
    else
        code = say_error(&failure);
    options_free(&chosen);
    return code;
}

static int run_help(const char *topic, buffer *text) {
    const command_info *command = topic ? command_named(topic) : NULL;
    if (command)
        help_command(text, command);
    else if (!topic)
        help_overview(text);
    else if (!help_topic(text, topic))
        return refuse_command(topic);
    return 0;
}

static bool asks_for_help(const char *word) {
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "-?") == 0;
}

static int run(int count, char **arguments, buffer *text) {
    int picked = count < 2 ? pick_process() : -1;
    if (picked == 0)
        return 0;
    if (picked > 0) {
        short_text pid = format_exact(picked);
        char *words[] = {(char[]){"monitor"}, (char[]){"-p"}, pid.text, NULL};
        return run_command(command_named(words[0]), 3, words, text);
    }
    if (count < 2) {
        help_overview(text);
        sink_write(messages_sink(), buffer_span(text));
        buffer_truncate(text, 0);
        return EXIT_USAGE;
    }
    const char *first = arguments[1];
    if (strcmp(first, "--version") == 0) {
        buffer_add_text(text, "clrwatch " CLRWATCH_VERSION "\n");
        return 0;
    }
    if (strcmp(first, "help") == 0 || asks_for_help(first))
        return run_help(arguments[2], text);
    const command_info *command = command_named(first);
    return command ? run_command(command, count - 1, arguments + 1, text) : refuse_command(first);
}

int main(int count, char **arguments) {
    fill_standard_streams();
    /* Each of these would end or stop us with the target's streams open. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGTTOU, SIG_IGN);
    signal(SIGTTIN, SIG_IGN);
    cut_files_survive(warn_of_cut_file);
    buffer text = {0};
    int code = run(count, arguments, &text);
    if (text.size)
        code = print_result(&text);
    buffer_free(&text);
    messages_close();
    return code;
}
