/* How fast live data can have grown at most, going by the heap's sizes and its GCs. */
#pragma once

#include "analysis/curve.h"
#include "counters/history.h"

/* In bytes a second, over some stretch that reaches into the last third of `sizes`. `slack` is
 * added to the growth of each. Infinite if nothing bounds it. */
double heap_bound_rate(const history *past, const curve *sizes, double slack);
