/* Stacks of dumps, beside those of SOS's `clrstack -all`. */
#include "stacks/stuck.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CALL_SITE_COLUMN = 34
};

// Leaves out what the two spell differently: type arguments, and the mark of a nested type.
static const char *plain_names(const char *names) {
    char *plain = format("%s", names);
    size_t size = 0;
    int depth = 0;
    for (const char *at = names; *at; at++) {
        bool opens = *at == '[' || (*at == '<' && at > names && (depth || !strchr(". <+", at[-1])));
        if (*at == '`')
            at += strspn(at + 1, "0123456789");
        else if (opens || (depth && (*at == ']' || *at == '>')))
            depth += opens ? 1 : -1;
        else if (!depth)
            plain[size++] = (char)(*at == '+' ? '.' : *at);
    }
    plain[size] = '\0';
    return plain;
}

// A line is two addresses, perhaps "[SomeFrame: address]", and perhaps a method with its
// parameters.
static const char *method_in_line(const char *line) {
    const char *at = line + CALL_SITE_COLUMN;
    if (*at == '[')
        at += strcspn(at, "]") + 1;
    at += strspn(at, " ");
    int length = (int)strcspn(at, "(\n");
    bool is_emitted = !strncmp(at, "ILStubClass.", 12) || !strncmp(at, "DynamicClass.", 13);
    int skipped = is_emitted ? (int)strcspn(at, ".") : 0;
    return length
               ? format("%s%.*s ", is_emitted ? "dynamicClass" : "", length - skipped, at + skipped)
               : "";
}

// SOS prints an InlinedCallFrame twice.
static const char *methods_in_block(const char *line) {
    const char *names = "";
    for (const char *last = ""; isxdigit((unsigned char)*line); line += strcspn(line, "\n") + 1) {
        if (line[CALL_SITE_COLUMN] != '[' || strncmp(line, last, 16) != 0)
            names = format("%s%s", names, method_in_line(line));
        last = line;
    }
    return names;
}

static const char *run_clrstack(const char *dump) {
    // A warning about an emitted method splits its line.
    char *text = format("%s", run_sos(dump, "clrstack -all"));
    for (char *at = text; (at = strstr(at, "SOS Warning: "));) {
        const char *rest = at + strcspn(at, "\n") + 1;
        memmove(at, rest, strlen(rest) + 1);
    }
    return text;
}

size_t check_against_sos(const json_t *report, const char *dump) {
    static const char heading[] = "OS Thread Id: 0x";
    size_t compared = 0;
    for (const char *at = run_clrstack(dump); (at = strstr(at, heading));) {
        char *end = NULL;
        double id = (double)strtoul(at + strlen(heading), &end, 16);
        const char *first = strchr(end + 1, '\n') + 1;
        const json_t *group = id > 0 ? group_of_thread(report, id) : NULL;
        const json_t *top = json_array_get(json_object_get(group, "frames"), 0);
        at = end;
        if (!group || json_is_true(json_object_get(top, "guess")))
            continue;
        const char *theirs = plain_names(methods_in_block(first));
        const char *ours = plain_names(frames_of(group, false));
        CHECK_MSG(equal(ours, theirs), "thread %.0f has\n%s\nwhere SOS gives\n%s", id, ours,
                  theirs);
        compared += *ours != '\0';
    }
    return compared;
}

static size_t compare_process(const char *pid, const char *type) {
    const char *dump = dump_process(pid, type);
    child *run = RUN_STACKS(dump);
    // A busy process may be caught in a GC.
    CHECK(child_wait(run) == DONE || said(run, "locks and async methods may be missing"));
    size_t compared = check_against_sos(json_parse(child_stdout(run)), dump);
    unlink(dump);
    return compared;
}

static void compare_under_load(int runtime) {
    const char *pid = web_start_under_load(runtime);
    for (int i = 0; i < 3; i++)
        CHECK(compare_process(pid, "heap") >= 4);
}

LIVE_TEST(full_stacks, agree_with_sos_on_a_web_app_under_load_on_dotnet_8) {
    compare_under_load(8);
}

LIVE_TEST(full_stacks, agree_with_sos_on_a_web_app_under_load_on_dotnet_10) {
    compare_under_load(10);
}

LIVE_TEST(full_stacks, agree_with_sos_on_a_web_app_under_load_on_dotnet_11) {
    compare_under_load(11);
}

LIVE_TEST(full_stacks, agree_with_sos_on_powershell) {
    const char *pid = powershell_start();
    CHECK(compare_process(pid, "heap") >= 3);
    CHECK(compare_process(pid, "full") >= 3);
}
