#include "deploy/examples.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <wordexp.h>

const char *example_path(const char *name) {
    return format("%s/examples/deploy/%s", CLRWATCH_SOURCE_DIR, name);
}

static const char *text_after(const char *name, const char *key) {
    const char *found = strstr(read_file(example_path(name)), key);
    return found ? found + strlen(key) : NULL;
}

const char *example_value(const char *name, const char *key) {
    const char *value = text_after(name, key);
    CHECK_MSG(value, "%s has no '%s'", name, key);
    return format("%.*s", (int)strcspn(value, "\n"), value);
}

static unsigned number_in(const char *text) {
    return (unsigned)strtoul(text, NULL, 10);
}

const char *const *dockerfile_words(const char *instruction) {
    json_t *list = json_parse(example_value("Dockerfile", format("\n%s ", instruction)));
    const char *const *words = concat_words(NULL, NULL);
    for (size_t i = 0; i < json_array_size(list); i++)
        words = concat_words(words, WORDS(json_string_value(json_array_get(list, i))));
    return words;
}

// The `- ITEM` lines under a YAML key, less their comments. None if the key is missing.
static const char *const *items_under(const char *name, const char *key) {
    const char *const *items = concat_words(NULL, NULL);
    const char *line = text_after(name, format(" %s:\n", key));
    for (; line && strncmp(line + strspn(line, " "), "- ", 2) == 0; line = strchr(line, '\n') + 1) {
        const char *item = strchr(line, '-') + 2;
        int length = (int)strcspn(item, "#\n");
        while (item[length - 1] == ' ')
            length--;
        items = concat_words(items, WORDS(format("%.*s", length, item)));
    }
    return items;
}

// systemd quotes as the shell does, and writes % twice.
static const char *const *unit_words(const char *key) {
    char *value = format("%s", example_value("clrwatch.service", key));
    for (char *twice = strstr(value, "%%"); twice; twice = strstr(twice + 1, "%%"))
        memmove(twice, twice + 1, strlen(twice));
    wordexp_t split;
    CHECK(wordexp(value, &split, WRDE_NOCMD) == 0);
    const char *const *words = concat_words(NULL, NULL);
    for (size_t i = 0; i < split.we_wordc; i++)
        words = concat_words(words, WORDS(format("%s", split.we_wordv[i])));
    wordfree(&split);
    return words;
}

static uint64_t capability_named(const char *name) {
    if (equal(name, "CAP_SYS_PTRACE"))
        return CAPABILITY(CAP_SYS_PTRACE);
    if (equal(name, "CAP_DAC_OVERRIDE"))
        return CAPABILITY(CAP_DAC_OVERRIDE);
    if (equal(name, "CAP_CHOWN"))
        return CAPABILITY(CAP_CHOWN);
    FAIL("no test shows that %s is needed", name);
}

static uint64_t capabilities_named(const char *prefix, const char *const *names) {
    uint64_t set = 0;
    for (; *names; names++)
        set |= capability_named(format("%s%s", prefix, *names));
    return set;
}

static deployment manifest(const char *name, mode_t volume_mode) {
    CHECK(equal(example_value(name, " drop: "), "[ALL]"));
    return (deployment){
        .granted = {.user = number_in(example_value(name, " runAsUser: ")),
                    .group = number_in(example_value(name, " runAsGroup: ")),
                    .capabilities = capabilities_named("CAP_", items_under(name, "add"))},
        .arguments = items_under(name, "args"),
        .volume = example_value(name, " mountPath: "),
        .volume_mode = volume_mode,
        .port = example_value(name, " containerPort: ")};
}

deployment dockerfile(void) {
    const char *user = example_value("Dockerfile", "\nUSER ");
    CHECK(contains(user, ":"));
    return (deployment){
        .granted = {.user = number_in(user), .group = number_in(strchr(user, ':') + 1)},
        .arguments = dockerfile_words("CMD"),
        .port = example_value("Dockerfile", "\nEXPOSE ")};
}

// The modes are those that the kubelet gives an emptyDir and a new hostPath.
deployment sidecar(void) {
    return manifest("sidecar.yaml", 0777);
}

deployment daemonset(void) {
    return manifest("daemonset.yaml", 0755);
}

deployment systemd_unit(void) {
    const char *mode = example_value("clrwatch.service", "\nStateDirectoryMode=");
    return (deployment){
        .granted.capabilities = capabilities_named("", unit_words("\nCapabilityBoundingSet=")),
        .arguments = unit_words("\nExecStart=") + 1,
        .volume = format("/var/lib/%s", example_value("clrwatch.service", "\nStateDirectory=")),
        .volume_mode = (mode_t)strtoul(mode, NULL, 8),
        .port = "9753"};
}
