/* Keeps foreign text from becoming markup, in HTML and in SVG. */
#pragma once

#include "base/buffer.h"

/* Safe between tags and in a quoted attribute, but not in a script, a style or a URL. The result is
 * valid UTF-8 and valid XML, with each control character spelled out. NULL adds nothing. */
void markup_add_text(buffer *out, const char *text);

/* <tag class="...">text</tag>; `class_name` may be NULL. Only `text` is escaped. */
void markup_add_element(buffer *out, const char *tag, const char *class_name, const char *text);
