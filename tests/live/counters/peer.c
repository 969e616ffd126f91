#include "counters/peer.h"

child *peer_start(const app *target, const char *const *arguments) {
    const char *const *command =
        WORDS(dependency("tools/dotnet-counters"), "collect", "-p", target->pid);
    return child_start(
        concat_words(command, arguments),
        (child_options){.environment = WORDS(format("DOTNET_ROOT=%s", dependency("sdk")))});
}
