#include "base/random.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

random_token random_token_new(void) {
    uint64_t bits = 0;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits)
        bits = (uint64_t)clock_steady_ns() ^ (uint64_t)getpid() << 40;
    random_token token;
    snprintf(token.text, sizeof token.text, "%016" PRIx64, bits);
    return token;
}
