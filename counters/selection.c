#include "counters/selection.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdlib.h>
#include <strings.h>

static const char force_prefix[] = "EventCounters\\";

selection_entry selection_entry_make(const char *provider, const char *name) {
    bool forced = strncasecmp(provider, force_prefix, strlen(force_prefix)) == 0;
    if (forced)
        provider += strlen(force_prefix);
    /* EventSource names are case-sensitive, so the most often typed one is corrected. */
    if (strcasecmp(provider, RUNTIME_PROVIDER) == 0)
        provider = RUNTIME_PROVIDER;
    return (selection_entry){.provider = must_strdup(provider),
                             .name = name ? must_strdup(name) : NULL,
                             .event_counters_only = forced};
}

void selection_entry_free(selection_entry *entry) {
    free(entry->provider);
    free(entry->name);
    *entry = (selection_entry){0};
}

void selection_add(selection *chosen, const selection_entry *entry) {
    selection_entry *added = ARRAY_PUSH(chosen);
    *added = selection_entry_make(entry->provider, entry->name);
    added->event_counters_only = entry->event_counters_only;
}

void selection_free(selection *chosen) {
    for (size_t i = 0; i < chosen->count; i++)
        selection_entry_free(&chosen->items[i]);
    free(chosen->items);
    *chosen = (selection){0};
}

/* The text up to the next of `stops`, without blanks around it. The caller frees it. */
static char *take_word(const char **text, const char *stops) {
    const char *start = *text;
    *text += strcspn(start, stops);
    return text_trimmed(start, (size_t)(*text - start));
}

static bool add_vital(selection *chosen, const char *name, error *err) {
    if (name && vital_find(name) == VITAL_NONE)
        return fail(err, ERROR_USAGE, "there is no vital called '%s'", name) ||
               with_remedy(err, "the nearest is '%s'; 'clrwatch help vitals' lists them",
                           vital_nearest_name(name));
    chosen->vitals |= name ? VITAL_BIT(vital_find(name)) : ALL_VITALS;
    return true;
}

static bool add_choice(selection *chosen, const char *provider, const char *name, error *err) {
    if (strcasecmp(provider, VITALS_PROVIDER) == 0)
        return add_vital(chosen, name, err);
    if (!provider[0] || strcasecmp(provider, force_prefix) == 0)
        return fail(err, ERROR_USAGE, "a provider's name is missing");
    /* The runtime's list of Meters has no way to escape these. */
    if (strpbrk(provider, "\";") || (name && strpbrk(name, "\";")))
        return fail(err, ERROR_USAGE, "a name cannot hold a quote or a semicolon");
    if (chosen->count == SELECTION_MAX_ENTRIES)
        return fail(err, ERROR_USAGE, "more than %d names are given", SELECTION_MAX_ENTRIES);
    *(selection_entry *)ARRAY_PUSH(chosen) = selection_entry_make(provider, name);
    return true;
}

static bool parse_names(selection *chosen, const char *provider, const char **text, error *err) {
    size_t count = 0;
    bool ok = true;
    while (ok && (**text == '[' || **text == ',')) {
        (*text)++;
        char *name = take_word(text, ",[]");
        ok = **text == ',' || **text == ']' ||
             fail(err, ERROR_USAGE, "the [ after '%s' has no ]", provider);
        if (ok && *name) {
            ok = add_choice(chosen, provider, name, err);
            count++;
        }
        free(name);
    }
    if (!ok)
        return false;
    *text += 1 + strspn(*text + 1, " \t\r\n");
    return count > 0 || add_choice(chosen, provider, NULL, err);
}

bool selection_parse(selection *chosen, const char *text, error *err) {
    do {
        char *provider = take_word(&text, ",[]");
        bool ok = *text == '[' ? parse_names(chosen, provider, &text, err)
                               : add_choice(chosen, provider, NULL, err);
        free(provider);
        if (!ok)
            return false;
        if (*text && *text != ',')
            return fail(err, ERROR_USAGE, "a comma should come before '%s'", text);
        text += strspn(text, ", \t\r\n");
    } while (*text);
    return true;
}

bool selection_entry_covers_provider(const selection_entry *entry, const char *provider) {
    if (text_ends_with(entry->provider, "*"))
        return strncasecmp(entry->provider, provider, strlen(entry->provider) - 1) == 0;
    return strcasecmp(entry->provider, provider) == 0;
}

bool selection_entry_matches(const selection_entry *entry, const series *measured) {
    return measured->source != SOURCE_VITAL && measured->source != SOURCE_EXCEPTIONS &&
           !(entry->event_counters_only && measured->source == SOURCE_METER) &&
           (!entry->name || strcasecmp(entry->name, measured->name) == 0) &&
           selection_entry_covers_provider(entry, measured->provider);
}

bool selection_covers(const selection *chosen, const selection_entry *entry) {
    for (size_t i = 0; i < chosen->count; i++) {
        const selection_entry *own = &chosen->items[i];
        /* A provider's EventCounters come all together, and a Meter's instruments by name. */
        bool has_name = !own->name || (entry->name && strcmp(own->name, entry->name) == 0);
        if (strcmp(own->provider, entry->provider) == 0 &&
            (entry->event_counters_only || (has_name && !own->event_counters_only)))
            return true;
    }
    return false;
}

bool selection_includes(const selection *chosen, const series *measured, bool has_meter) {
    if (measured->source == SOURCE_VITAL)
        return chosen->vitals & VITAL_BIT(series_vital(measured));
    bool yields = has_meter && measured->source == SOURCE_EVENT_COUNTER;
    for (size_t i = 0; i < chosen->count; i++) {
        const selection_entry *entry = &chosen->items[i];
        if (selection_entry_matches(entry, measured) &&
            (!yields || entry->name || entry->event_counters_only))
            return true;
    }
    return false;
}
