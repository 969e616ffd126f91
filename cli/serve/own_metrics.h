/* What serve says of itself. */
#pragma once

#include "output/http/server.h"

typedef struct own_metrics own_metrics;

own_metrics *own_metrics_new(double capture_limit);
void own_metrics_free(own_metrics *own);

void own_metrics_write(own_metrics *own, http_counts served, buffer *out);
