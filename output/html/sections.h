/* The parts of the page, in its order. */
#pragma once

#include "output/html/timeline.h"
#include "output/report.h"

void html_add_style(buffer *out);
/* The verdict, the findings and the notes. */
void html_add_verdict(buffer *out, const report *content, const timeline *times);
void html_add_charts(buffer *out, const verdict *judged, const timeline *times);
/* Rows of a finding's list. */
void html_add_culprit(buffer *out, const culprit *blamed);
void html_add_evidence(buffer *out, const report *content);
void html_add_steps(buffer *out, const evidence *known);
void html_add_script(buffer *out);
