/* Writes JSON on one line. A key takes its comma from what the buffer ends with. */
#pragma once

#include "base/buffer.h"

/* Always valid UTF-8, with nothing in it that a terminal would act on. NULL gives null. */
void json_add_text(buffer *out, const char *text);

void json_add_key(buffer *out, const char *key);
void json_text_member(buffer *out, const char *key, const char *text);

/* What is not finite gives null. */
void json_number_member(buffer *out, const char *key, double value);
