#include "proc/identity.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static size_t length_without_extension(const char *name) {
    size_t length = strlen(name);
    bool has_extension = length > 4 && (strcasecmp(name + length - 4, ".dll") == 0 ||
                                        strcasecmp(name + length - 4, ".exe") == 0);
    return has_extension ? length - 4 : length;
}

/* In `dotnet [exec] [--option value]... App.dll`, no option's value ends like an assembly. */
static const char *find_assembly(const char *arguments, const char *end) {
    for (const char *at = arguments + strlen(arguments) + 1; at < end; at += strlen(at) + 1) {
        if (length_without_extension(at) < strlen(at))
            return text_basename(at);
        if (text_starts_with(at, "--") && at + strlen(at) + 1 < end)
            at += strlen(at) + 1;
        else if (strcmp(at, "exec") != 0)
            break;
    }
    return NULL;
}

void identity_parse(span arguments, const char *executable, identity *who) {
    *who = (identity){0};
    size_t size = arguments.size < sizeof who->command ? arguments.size : sizeof who->command - 1;
    if (size)
        memcpy(who->command, arguments.data, size);
    text_copy(who->invoked_as, sizeof who->invoked_as, text_basename(who->command));
    text_copy(who->executable, sizeof who->executable,
              executable ? text_basename(executable) : text_basename(who->command));

    bool is_host = strcmp(who->executable, "dotnet") == 0 || strcmp(who->invoked_as, "dotnet") == 0;
    const char *assembly = is_host ? find_assembly(who->command, who->command + size) : NULL;
    if (assembly)
        snprintf(who->name, sizeof who->name, "%.*s", (int)length_without_extension(assembly),
                 assembly);
    else
        memcpy(who->name, who->executable, sizeof who->name);

    for (size_t i = 0; i + 1 < size; i++)
        if (!who->command[i])
            who->command[i] = ' ';
}

void identity_read(const process *target, identity *who) {
    buffer arguments = {0};
    file_read_at(target->folder, "cmdline", IDENTITY_MAX_COMMAND, &arguments);
    char *executable = file_read_link(target->folder, "exe");
    identity_parse(buffer_span(&arguments), executable, who);
    free(executable);
    buffer_free(&arguments);
}

bool identity_matches(const identity *who, const char *name) {
    size_t length = length_without_extension(name);
    return (strlen(who->name) == length && strncasecmp(who->name, name, length) == 0) ||
           strcasecmp(who->executable, name) == 0 || strcasecmp(who->invoked_as, name) == 0;
}

identity_label identity_user(uid_t uid) {
    identity_label label;
    const struct passwd *user = getpwuid(uid);
    if (user)
        text_copy(label.text, sizeof label.text, user->pw_name);
    else
        snprintf(label.text, sizeof label.text, "%u", uid);
    return label;
}

identity_label identity_container_in_cgroups(const char *cgroups) {
    enum {
        FULL_ID = 64,
        SHORT_ID = 12
    };
    identity_label label = {""};
    for (const char *at = cgroups; *at;) {
        size_t run = strspn(at, "0123456789abcdef");
        if (run == FULL_ID)
            text_copy(label.text, SHORT_ID + 1, at);
        at += run ? run : 1;
    }
    return label;
}

identity_label identity_container(const process *target) {
    char cgroups[PROCESS_MAX_MEMBERSHIPS];
    fields_read_at(target->folder, "cgroup", cgroups, sizeof cgroups);
    identity_label label = identity_container_in_cgroups(cgroups);
    if (!label.text[0] && target->inner_pid != target->pid) {
        struct stat space = {0};
        fstatat(target->folder, "ns/pid", &space, 0);
        snprintf(label.text, sizeof label.text, "pidns:%llu", (unsigned long long)space.st_ino);
    }
    return label;
}
