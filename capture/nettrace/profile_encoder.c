#include "capture/nettrace/profile_encoder.h"

void profile_encode_nettrace(buffer *out, const profile *found) {
    (void)out, (void)found;
}
