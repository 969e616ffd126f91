/* Criterion's runner now and then leaks a record of a timeout. Each test runs in a process of its
 * own, which has this variable, and is still checked. */
#include <stdlib.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the sanitizer's hook
int __lsan_is_turned_off(void) {
    return getenv("BXFI_MAP") == NULL;
}
