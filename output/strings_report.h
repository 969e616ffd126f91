/* What `heap --strings` prints. */
#pragma once

#include "analysis/inspect/duplicates.h"

#define STRINGS_DEFAULT_IN_TEXT 20
#define STRINGS_DEFAULT_IN_DATA 1000

void strings_add_text(buffer *out, const duplicate_list *list);
void strings_add_json(buffer *out, const duplicate_list *list);
void strings_add_csv(buffer *out, const duplicate_list *list);
