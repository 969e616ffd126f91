#include "analysis/inspect/duplicates.h"

#include <stdlib.h>

void duplicate_list_free(duplicate_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].text);
        free(list->items[i].holder);
    }
    free(list->items);
    buffer_free(&list->shortfall);
}
