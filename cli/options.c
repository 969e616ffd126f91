#include "cli/options.h"

#include "base/text.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum {
    MAX_OPTIONS = 64,
    FIRST_LONG_CODE = 256,
};

typedef struct {
    command_id command;
    int count;
    char **arguments;
    struct option long_options[MAX_OPTIONS + 1];
    buffer letters;
} parser;

int options_choose(const char *value, const char *const *names, error *err) {
    buffer list = {0};
    int place = 0;
    for (; names[place] && strcasecmp(names[place], value) != 0; place++)
        buffer_printf(&list, "%s%s", place ? ", " : "", names[place]);
    if (!names[place])
        error_set(err, ERROR_USAGE, "'%s' is not one of %s", value, buffer_text(&list));
    buffer_free(&list);
    return names[place] ? place : -1;
}

/* The format that an extension stands for, where it is not that format's own name. */
static const char *format_of_extension(command_id command, const char *extension) {
    if (strcasecmp(extension, "htm") == 0)
        return "html";
    if (command == COMMAND_TRACE && strcasecmp(extension, "json") == 0)
        return "speedscope";
    if (command == COMMAND_TRACE && strcasecmp(extension, "pb.gz") == 0)
        return "pprof";
    return strcasecmp(extension, "tsv") == 0 ? "events" : extension;
}

bool options_choose_format(command_id command, const char *const *names, options *chosen,
                           error *err) {
    const char *dot = chosen->output ? strrchr(chosen->output, '.') : NULL;
    if (dot && text_ends_with(chosen->output, ".pb.gz"))
        dot -= strlen(".pb");
    if (chosen->format_name) {
        chosen->format = options_choose(chosen->format_name, names, err);
        if (chosen->format < 0)
            error_add_context(err, "--format");
    } else if (dot &&
               (command & (COMMAND_REPORT | COMMAND_INVESTIGATE | COMMAND_TRACE | DUMP_COMMANDS))) {
        int place = options_choose(format_of_extension(command, dot + 1), names, err);
        chosen->format = place < 0 ? 0 : place;
    }
    return chosen->format >= 0;
}

void options_default_counters(options *chosen, const char *text) {
    error never;
    if (!chosen->has_counters)
        selection_parse(&chosen->counters, text, &never);
}

static void describe_to_getopt(parser *in) {
    size_t count = 0;
    buffer_add_text(&in->letters, "+:");
    for (const option_info *info = option_table; info->name && count < MAX_OPTIONS; info++) {
        if (!(info->commands & in->command))
            continue;
        in->long_options[count++] =
            (struct option){info->name, info->value ? required_argument : optional_argument, NULL,
                            FIRST_LONG_CODE + (int)(info - option_table)};
        if (info->letter)
            buffer_printf(&in->letters, "%c%s", info->letter, info->value ? ":" : "");
    }
}

static const option_info *find_option(const parser *in, int code) {
    if (code >= FIRST_LONG_CODE)
        return &option_table[code - FIRST_LONG_CODE];
    for (const option_info *info = option_table; info->name; info++)
        if (info->letter == code && (info->commands & in->command))
            return info;
    return NULL;
}

static bool refuse_unknown(const parser *in, const char *word, error *err) {
    char *name = text_trimmed(word + strspn(word, "-"), strcspn(word + strspn(word, "-"), "="));
    spelling search = {.word = name};
    for (const option_info *info = option_table; info->name; info++)
        if (info->commands & in->command)
            spelling_offer(&search, info->name);
    error_set(err, ERROR_USAGE, "%s has no option '%s'", in->arguments[0], word);
    if (search.distance <= strlen(name) / 2 || text_starts_with(search.nearest, name))
        error_set_remedy(err, "the nearest is --%s", search.nearest);
    else
        error_set_remedy(err, "'clrwatch %s --help' lists its options", in->arguments[0]);
    free(name);
    return false;
}

static bool is_truth_value(const char *word) {
    return strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0;
}

static bool apply_option(parser *in, const char *word, int code, options *chosen, error *err) {
    if (code == ':')
        return fail(err, ERROR_USAGE, "%s needs a value", word);
    const option_info *info = find_option(in, code);
    /* An abbreviation that works today could become ambiguous in a later release. */
    if (!info || (code >= FIRST_LONG_CODE && strcspn(word + 2, "=") != strlen(info->name)))
        return refuse_unknown(in, word, err);
    const char *value = info->value || code >= FIRST_LONG_CODE ? optarg : NULL;
    if (value == word + 2 && (*value == ':' || *value == '='))
        value++; /* -p:PID */
    if (!value && optind < in->count && is_truth_value(in->arguments[optind]))
        value = in->arguments[optind++];
    if (value && (!*value || (text_starts_with(value, "--") && !strchr(word, '='))))
        return fail(err, ERROR_USAGE, "--%s needs a value", info->name);
    bool is_for_targets =
        (info->commands & ONE_STREAM_COMMANDS) == ONE_STREAM_COMMANDS ||
        strcmp(info->name, "providers") == 0 || strcmp(info->name, "source") == 0 ||
        strcmp(info->name, "buffer-size") == 0 || strcmp(info->name, "duration") == 0;
    if (is_for_targets && !chosen->live_option && strcmp(info->name, "overwrite") != 0 &&
        info->letter != 'p')
        chosen->live_option = info->name;
    if (info->apply(chosen, value, err))
        return true;
    error_add_context(err, "--%s", info->name);
    return false;
}

static bool take_command(parser *in, options *chosen, error *err) {
    target_spec *spec = &chosen->watch.target;
    if (!(in->command & TARGET_COMMANDS) && (in->command & FILE_COMMANDS) && !chosen->input &&
        optind + 2 == in->count) {
        chosen->input = in->arguments[optind + 1];
        return true;
    }
    if (!(in->command & TARGET_COMMANDS))
        return fail(err, ERROR_USAGE, "%s cannot launch a command", in->arguments[0]);
    if (!(in->command & LAUNCHING_COMMANDS))
        return fail(err, ERROR_USAGE, "%s cannot launch a command", in->arguments[0]) ||
               with_remedy(
                   err, "%s",
                   in->command == COMMAND_PERFMAP
                       ? "start it with DOTNET_PerfMapEnabled=3"
                       : "'clrwatch watch --baseline -- COMMAND' dumps one once it has started");
    if (optind + 1 == in->count)
        return fail(err, ERROR_USAGE, "a command should follow --");
    if (spec->kind != TARGET_UNSET)
        return fail(err, ERROR_USAGE, "only one target can be given, and -- COMMAND is a second");
    spec->kind = TARGET_COMMAND;
    spec->command = in->arguments + optind + 1;
    return true;
}

/* dotnet-counters also takes --option:value, and -? for help. */
static void respell(char *word) {
    size_t name_length = strcspn(word, ":=");
    if (text_starts_with(word, "--") && word[name_length] == ':')
        word[name_length] = '=';
    else if (strcmp(word, "-?") == 0)
        word[1] = 'h';
}

static bool read_arguments(parser *in, options *chosen, error *err) {
    opterr = 0;
    optind = 0; /* starts getopt afresh */
    for (int next = 1; next < in->count && !chosen->help; next = optind) {
        const char *word = in->arguments[next];
        if (strcmp(word, "--") == 0) {
            optind = next;
            return take_command(in, chosen, err);
        }
        respell(in->arguments[next]);
        if ((in->command & WORD_COMMANDS) && strcmp(word, "--help") != 0 && strcmp(word, "-h") != 0)
            return true;
        optarg = NULL;
        int code = getopt_long(in->count, in->arguments, in->letters.data, in->long_options, NULL);
        if (code == -1 && in->command == COMMAND_INSPECT && !chosen->input) {
            /* The last of its two words is WHAT, and a target stands for the first. */
            chosen->input = chosen->what;
            chosen->what = word;
            optind = next + 1;
            continue;
        }
        if (code == -1 && in->command == COMMAND_INSPECT)
            return fail(err, ERROR_USAGE, "'%s' is not expected here", word) ||
                   with_remedy(err, "inspect takes one WHAT; put it in quotes if it has spaces");
        if (code == -1 && (in->command & FILE_COMMANDS) && !chosen->input) {
            chosen->input = word;
            optind = next + 1;
            continue;
        }
        if (code == -1 && (in->command & FILE_COMMANDS))
            return fail(err, ERROR_USAGE, "only one file can be read, and '%s' is a second",
                        word) ||
                   with_remedy(err, "the file to write follows -o");
        if (code == -1)
            return fail(err, ERROR_USAGE, "'%s' is not expected here", word) ||
                   with_remedy(err, "a target is -p PID, -n NAME or -- COMMAND, and a rule is "
                                    "one quoted word after --dump-when");
        if (!apply_option(in, word, code, chosen, err))
            return false;
    }
    return true;
}

static bool check_file_stands_alone(const parser *in, const options *chosen, error *err) {
    bool picks_its_process =
        in->command == COMMAND_REPORT && chosen->watch.target.kind == TARGET_PID;
    if (chosen->watch.target.kind != TARGET_UNSET && !picks_its_process)
        return fail(err, ERROR_USAGE, "give a target or a file, and not both: '%s' is a file here",
                    chosen->input);
    return !chosen->live_option || fail(err, ERROR_USAGE, "--%s needs a target, and '%s' is a file",
                                        chosen->live_option, chosen->input);
}

static bool check_source(const options *chosen, error *err) {
    bool has_traces = trigger_config_has_rule(&chosen->watch.captures.triggers, CAPTURE_OF_TRACE) &&
                      !profile_is_native(chosen->profile);
    if (!options_read_memory(chosen) || (!has_traces && !chosen->counters.count))
        return true;
    return fail(err, ERROR_UNREACHABLE, "--source memory cannot give %s",
                has_traces ? "the traces of --trace-when" : "counters other than vitals") ||
           with_remedy(err, "those come from the runtime; leave --source out%s",
                       has_traces ? ", or give --profile native-cpu" : "");
}

static bool check_together(const parser *in, const options *chosen, error *err) {
    const target_spec *spec = &chosen->watch.target;
    if ((in->command & FILE_COMMANDS) && chosen->output && text_ends_with(chosen->output, ".clrw"))
        return fail(err, ERROR_USAGE, "-o does not write a recording, and could replace one") ||
               with_remedy(err, "--record FILE makes a recording");
    if (in->command == COMMAND_INSPECT &&
        (!chosen->what || (!chosen->input && spec->kind == TARGET_UNSET)))
        return fail(err, ERROR_USAGE, "inspect needs a dump or a target, and what to show") ||
               with_remedy(err, "that is Class.StaticField, a type or an address, as in 'clrwatch "
                                "inspect shop.dmp OrderCache.Orders'");
    if (chosen->input)
        return check_file_stands_alone(in, chosen, err);
    if ((in->command & FILE_COMMANDS) && !(in->command & TARGET_COMMANDS))
        return fail(err, ERROR_USAGE, "%s needs a file", in->arguments[0]) ||
               with_remedy(err, "--record FILE makes a recording");
    if ((in->command & TARGET_COMMANDS) && in->command != COMMAND_SERVE &&
        spec->kind == TARGET_UNSET)
        return fail(err, ERROR_USAGE, "%s needs a target%s", in->arguments[0],
                    in->command & FILE_COMMANDS ? " or a file" : "") ||
               with_remedy(err, "give -p PID or -n NAME; 'clrwatch ps' lists the .NET processes");
    if ((spec->wait || spec->follow) && (spec->kind == TARGET_PID || spec->kind == TARGET_COMMAND))
        return fail(err, ERROR_USAGE, "--%s needs -n NAME or --diagnostic-port",
                    spec->follow ? "follow" : "wait");
    if (chosen->watch.dump_on_crash && spec->kind != TARGET_COMMAND)
        return fail(err, ERROR_USAGE,
                    "--dump-on-crash needs -- COMMAND: the runtime reads that setting when it "
                    "starts") ||
               with_remedy(err, "start your service with DOTNET_DbgEnableMiniDump=1 instead");
    if ((in->command & STREAMING_COMMANDS) && chosen->profile != PROFILE_ANY &&
        !trigger_config_has_rule(&chosen->watch.captures.triggers, CAPTURE_OF_TRACE))
        return fail(err, ERROR_USAGE, "--profile needs --trace-when: it says what that rule takes");
    if (!check_source(chosen, err))
        return false;
    const capture_options *files = &chosen->watch.captures.options;
    return !files->rotates || isfinite(files->most_bytes) ||
           fail(err, ERROR_USAGE, "--rotate needs --max-dump-bytes: that is what it keeps to");
}

bool options_parse(command_id command, int count, char **arguments, options *chosen, error *err) {
    *chosen = (options){
        .profile = PROFILE_ANY,
        .words = arguments + 1,
        .watch = {
            .shown = &chosen->counters,
            .interval_s = 1,
            .max_time_series = 1000,
            .max_histograms = 10,
            .resume_runtime = true,
            .captures = {.triggers = {.rules = chosen->rules, .max_dumps = 1, .cooldown_s = 10},
                         .options = {.dump_type = DUMP_FULL, .most_bytes = INFINITY},
                         .folder = ".",
                         .hook.timeout_s = HOOK_MAX_SECONDS}}};
    if (command == COMMAND_SERVE) {
        chosen->listen = SERVE_ADDRESS;
        chosen->watch.captures.options.most_bytes = SERVE_MAX_DUMP_BYTES;
    }
    parser in = {.command = command, .count = count, .arguments = arguments};
    describe_to_getopt(&in);
    bool ok =
        read_arguments(&in, chosen, err) && (chosen->help || check_together(&in, chosen, err));
    chosen->watch.captures.triggers.interval_s = chosen->watch.interval_s;
    buffer_free(&in.letters);
    return ok;
}

void options_free(options *chosen) {
    for (size_t i = 0; i < chosen->watch.captures.triggers.rule_count; i++)
        rule_free(&chosen->rules[i]);
    selection_free(&chosen->counters);
    free(chosen->port);
}
