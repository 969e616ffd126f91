#pragma once

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define expect_text(actual, wanted)                                                                \
    cr_expect_str_eq(actual, wanted, "'%s' is not '%s'", actual, wanted)
#define expect_part(text, part)                                                                    \
    cr_expect_not_null(strstr(text, part), "'%s' lacks '%s'", text, part)
#define expect_near(actual, wanted)                                                                \
    cr_expect(fabs((double)(actual) - (double)(wanted)) <= 1e-6 * (1 + fabs((double)(wanted))),    \
              "%s is %.17g, not %.17g", #actual, (double)(actual), (double)(wanted))
