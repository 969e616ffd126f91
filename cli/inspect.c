#include "cli/commands.h"
#include "cli/messages.h"

int command_inspect(options *chosen) {
    (void)chosen;
    say("inspect is not built yet");
    return EXIT_FAILED;
}
