#include "cli/commands.h"
#include "cli/messages.h"

int command_stacks(options *chosen) {
    (void)chosen;
    say("stacks is not built yet");
    return EXIT_FAILED;
}
