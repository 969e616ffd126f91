#include "triggers/rule.h"

#include "base/memory.h"
#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

typedef struct {
    const char *at;
    const char *token; /* the start of what is being read: where an error points */
    rule *result;
    error *err;
} parser;

static const char blanks[] = " \t\r\n";
static const char *const keywords[] = {"then", "for", "in"};

static void start_token(parser *in) {
    in->at += strspn(in->at, blanks);
    in->token = in->at;
}

static bool is_word_at(const char *text, const char *word) {
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 && !isalpha((unsigned char)text[length]);
}

static bool accept(parser *in, const char *word) {
    start_token(in);
    bool found =
        isalpha((unsigned char)*word) ? is_word_at(in->at, word) : text_starts_with(in->at, word);
    if (found)
        in->at += strlen(word);
    return found;
}

static bool is_keyword_at(const char *text) {
    for (size_t i = 0; i < ARRAY_LEN(keywords); i++)
        if (is_word_at(text, keywords[i]))
            return true;
    return false;
}

/* A number and its unit, which may be a word of its own. The caller frees the text. */
static char *take_quantity(parser *in) {
    start_token(in);
    in->at += strcspn(in->at, blanks);
    const char *next = in->at + strspn(in->at, blanks);
    if (in->at > in->token && isdigit((unsigned char)in->at[-1]) && *next && !is_keyword_at(next))
        in->at = next + strcspn(next, blanks);
    return text_trimmed(in->token, (size_t)(in->at - in->token));
}

static bool name_vital(parser *in, const char *name) {
    in->result->vital = vital_find(name);
    if (in->result->vital != VITAL_NONE)
        return true;
    if (!*name)
        return fail(in->err, ERROR_USAGE, "a vital or Provider[counter] should come first");
    return fail(in->err, ERROR_USAGE, "there is no vital called '%s'", name) ||
           with_remedy(in->err, "the nearest is '%s'; a counter is written Provider[name]",
                       vital_nearest_name(name));
}

static bool name_counter(parser *in, const char *provider) {
    size_t length = strcspn(in->at + 1, "]");
    if (in->at[1 + length] != ']') {
        in->token = in->at;
        return fail(in->err, ERROR_USAGE, "this [ has no ]");
    }
    char *name = text_trimmed(in->at + 1, length);
    in->at += length + 2;
    bool ok = false;
    if (strcasecmp(provider, VITALS_PROVIDER) == 0) {
        ok = name_vital(in, name);
    } else {
        in->result->counter = selection_entry_make(provider, name);
        ok = (*name && *in->result->counter.provider && !strpbrk(name, ",;\"") &&
              !strpbrk(provider, ",;\"")) ||
             fail(in->err, ERROR_USAGE, "a rule is about one counter: Provider[name]");
    }
    free(name);
    return ok;
}

static bool parse_subject(parser *in) {
    start_token(in);
    size_t length = strcspn(in->at, "[<>=");
    bool is_counter = in->at[length] == '[';
    if (!is_counter)
        length = strcspn(in->at, " \t\r\n<>=");
    char *word = text_trimmed(in->at, length);
    in->at += length;
    bool ok = is_counter ? name_counter(in, word) : name_vital(in, word);
    free(word);
    return ok;
}

static bool parse_comparison(parser *in, bool *grows) {
    static const struct {
        const char *word;
        comparison compare;
    } words[] = {{">=", COMPARE_AT_LEAST},   {">", COMPARE_ABOVE},     {"<=", COMPARE_AT_MOST},
                 {"<", COMPARE_BELOW},       {"above", COMPARE_ABOVE}, {"below", COMPARE_BELOW},
                 {"grows", COMPARE_AT_LEAST}};
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (accept(in, words[i].word)) {
            in->result->compare = words[i].compare;
            *grows = words[i].word[0] == 'g';
            return true;
        }
    }
    if (!*in->at)
        return fail(in->err, ERROR_USAGE, "there is no comparison") ||
               with_remedy(in->err,
                           "the shell takes a bare > for itself, so quote the rule: '%s > ...'",
                           in->result->text);
    return fail(in->err, ERROR_USAGE, "one of >, >=, <, <=, above, below and grows should be here");
}

static bool parse_amount(parser *in, char *text, amount *rung) {
    vital_id vital = in->result->vital;
    const char *own_unit = vital == VITAL_NONE ? NULL : vitals[vital].unit;
    if (text_ends_with(text, "/s") && (!own_unit || text_ends_with(own_unit, "/s")))
        text[strlen(text) - 2] = '\0';
    const char *unit = text;
    if (!*text)
        return fail(in->err, ERROR_USAGE, "a threshold is missing");
    if (!units_scan_number(&unit, &rung->number, in->err))
        return false;
    bool is_percent = strcmp(unit, "%") == 0;
    if (is_percent && (!own_unit || strcmp(own_unit, "%") == 0 || vital_is_size(vital))) {
        rung->kind = AMOUNT_PERCENT;
        return true;
    }
    if (own_unit ? own_unit[0] == 'B' : *unit != '\0') {
        rung->kind = AMOUNT_BYTES;
        return units_parse_size(text, &rung->number, in->err);
    }
    return !*unit || fail(in->err, ERROR_USAGE, "'%s' is no unit for %s, which is a plain number",
                          unit, vitals[vital].name);
}

static bool parse_rung(parser *in) {
    rule *result = in->result;
    char *text = take_quantity(in);
    amount rung = {0};
    bool ok = parse_amount(in, text, &rung);
    free(text);
    if (!ok)
        return false;
    if (result->rung_count == RULE_MAX_RUNGS)
        return fail(in->err, ERROR_USAGE, "a ladder has at most %d rungs", RULE_MAX_RUNGS);
    if (result->rung_count) {
        amount last = result->rungs[result->rung_count - 1];
        if (last.kind == rung.kind &&
            (last.number == rung.number || rule_is_met(result, last.number, rung.number)))
            return fail(in->err, ERROR_USAGE, "each rung must lie beyond the one before");
    }
    result->rungs[result->rung_count++] = rung;
    return true;
}

static bool parse_duration(parser *in, double *seconds) {
    char *text = take_quantity(in);
    bool ok = *text ? units_parse_duration(text, seconds, in->err)
                    : fail(in->err, ERROR_USAGE, "a duration is missing");
    free(text);
    return ok;
}

static bool parse_window(parser *in) {
    if (!accept(in, "in"))
        return fail(in->err, ERROR_USAGE, "'grows' needs a time, as in: grows 100MB in 10m");
    return parse_duration(in, &in->result->window_s) &&
           (in->result->window_s >= 0.001 ||
            fail(in->err, ERROR_USAGE, "nothing can grow in no time"));
}

/* A provider may be called "Exception" too, and then has a counter in brackets. */
static bool accept_exception(parser *in) {
    start_token(in);
    return !strchr(in->at, '[') && strcspn(in->at, " \t\r\n<>=") == strlen("exception") &&
           accept(in, "exception");
}

static bool is_in_type_name(char letter) {
    return isalnum((unsigned char)letter) || (letter & 0x80) || (letter && strchr("_.+`", letter));
}

/* Its one rung is met by one throw. */
static bool parse_exception(parser *in) {
    rule *result = in->result;
    start_token(in);
    while (is_in_type_name(*in->at))
        in->at++;
    if (in->at == in->token || strchr(".+", *in->token) || strchr(".+", in->at[-1]))
        return fail(in->err, ERROR_USAGE, "a type should be here, such as TimeoutException") ||
               with_remedy(in->err, "for how many are thrown, use the vital: exceptions > 100");
    result->exception = must_strndup(in->token, (size_t)(in->at - in->token));
    result->compare = COMPARE_AT_LEAST;
    result->rungs[result->rung_count++] = (amount){AMOUNT_PLAIN, 1};
    start_token(in);
    return !*in->at || fail(in->err, ERROR_USAGE, "'%s' is not expected here", in->at) ||
           with_remedy(in->err, "a rule names one type, with no wildcard, threshold or duration");
}

static bool parse_rule(parser *in) {
    if (accept_exception(in))
        return parse_exception(in);
    bool grows = false;
    if (!parse_subject(in) || !parse_comparison(in, &grows))
        return false;
    do {
        if (!parse_rung(in))
            return false;
    } while (accept(in, "then"));
    if (grows && !parse_window(in))
        return false;
    if (accept(in, "for") && !parse_duration(in, &in->result->hold_s))
        return false;
    start_token(in);
    return !*in->at || fail(in->err, ERROR_USAGE, "'%s' is not expected here", in->at) ||
           with_remedy(in->err, "thresholds are joined by 'then', and 'for DURATION' comes last");
}

bool rule_parse(const char *text, capture_kind kind, rule *parsed, error *err) {
    *parsed = (rule){.capture = kind, .vital = VITAL_NONE};
    if (strlen(text) > RULE_MAX_LENGTH)
        return fail(err, ERROR_USAGE, "a rule is at most %d bytes long", RULE_MAX_LENGTH);
    parsed->text = text_trimmed(text, strlen(text));
    parser in = {.at = text, .token = text, .result = parsed, .err = err};
    if (parse_rule(&in))
        return true;
    size_t position = 1;
    for (const char *at = text; at < in.token; position++)
        text_next(&at);
    error_add_context(err, "in the rule '%.200s', at position %zu", text, position);
    rule_free(parsed);
    return false;
}
