#include "triggers/budget.h"

#include "base/clock.h"

bool budget_allows(const budget *account, int64_t time_ns) {
    return account->left > 0 && !account->needs_false && time_ns >= account->not_before_ns;
}

void budget_settle(budget *account, capture_outcome outcome, int64_t time_ns, double cooldown_s) {
    account->wanted = true;
    if (outcome == CAPTURE_TAKEN) {
        account->taken = true;
        account->left--;
        account->needs_false = true;
        account->retry_s = 0;
        account->not_before_ns = time_ns + seconds_to_ns(cooldown_s);
    } else if (outcome == CAPTURE_OUT_OF_BYTES) {
        account->left = 0;
    } else {
        account->retry_s =
            (int64_t)backoff_next((uint64_t)account->retry_s, RETRY_FIRST_S, RETRY_LONGEST_S);
        account->not_before_ns = time_ns + account->retry_s * NS_PER_S;
    }
}
