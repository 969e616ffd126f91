#include "analysis/heap/type_traits.h"

#include "base/text.h"

static bool starts_with_any(const char *name, const char *const *prefixes) {
    while (*prefixes && !text_starts_with(name, *prefixes))
        prefixes++;
    return *prefixes != NULL;
}

/* What follows an arity, such as `2, is ignored. */
static bool ends_with_word(const char *name, const char *word) {
    size_t end = strcspn(name, "[");
    const char *outer = memrchr(name, '+', end);
    size_t start = outer ? (size_t)(outer - name) : 0;
    end = start + strcspn(name + start, "`[");
    return end >= strlen(word) && memcmp(name + end - strlen(word), word, strlen(word)) == 0;
}

bool type_has_namespace(const char *name) {
    return name[strcspn(name, ".[<+")] == '.';
}

bool type_is_of_framework(const char *name) {
    static const char *const prefixes[] = {"System.", "Microsoft.", "Internal.", "Interop+", NULL};
    return starts_with_any(name, prefixes);
}

static unsigned collection_traits(const char *name) {
    static const char *const prefixes[] = {"System.Collections.",
                                           "System.Threading.Channels.",
                                           "System.Runtime.CompilerServices.ConditionalWeakTable",
                                           "System.Runtime.Caching.MemoryCache",
                                           "Microsoft.Extensions.Caching.Memory.MemoryCache",
                                           "Microsoft.Extensions.Caching.Memory.CacheEntry",
                                           NULL};
    bool is_bare = !type_has_namespace(name) && name[0] != '<';
    if (!is_bare && !starts_with_any(name, prefixes))
        return 0;
    if (ends_with_word(name, "Node") || ends_with_word(name, "Entry") ||
        ends_with_word(name, "Bucket") || ends_with_word(name, "Slot"))
        return TRAIT_NODE;
    bool is_part = is_bare || name[strcspn(name, "+[")] == '+' || ends_with_word(name, "Segment");
    return is_part ? TRAIT_PART : TRAIT_COLLECTION;
}

static unsigned list_traits(const char *name) {
    static const char *const nodes[] = {"TimerQueueTimer", "CallbackNode", "LinkedSlot"};
    static const char *const heads[] = {"TimerQueue", "Registrations", "ThreadLocal"};
    if (type_has_namespace(name) && !text_starts_with(name, "System.Threading."))
        return 0;
    for (size_t i = 0; i < sizeof nodes / sizeof *nodes; i++)
        if (ends_with_word(name, nodes[i]) || ends_with_word(name, heads[i]))
            return ends_with_word(name, nodes[i]) ? TRAIT_LISTED : TRAIT_LIST_HEAD;
    return 0;
}

unsigned type_traits_of(const char *name, bool is_of_framework) {
    bool is_array = text_ends_with(name, "[]") || text_ends_with(name, ",]");
    unsigned traits = is_array ? TRAIT_ARRAY : 0;
    if (!is_of_framework && !type_is_of_framework(name))
        return traits | TRAIT_OWN;
    if (text_starts_with(name, "Microsoft.Extensions.DependencyInjection."))
        return traits | TRAIT_INJECTOR |
               (ends_with_word(name, "CallSite") || ends_with_word(name, "ServiceDescriptor")
                    ? TRAIT_SERVICE_SLOT
                    : 0);
    return traits | collection_traits(name) | (is_array ? 0 : list_traits(name));
}

const char *type_without_outer_types(const char *name) {
    const char *start = name;
    for (int depth = 0; *name && (depth > 0 || *name != '['); name++) {
        depth += (*name == '<') - (*name == '>');
        start = depth <= 0 && *name == '+' ? name + 1 : start;
    }
    return start;
}
