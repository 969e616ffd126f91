/* Passes each connection between a client and a real runtime, but for one fault. Prints "fault"
 * and the step's size in bytes as that strikes. Both return only when they cannot accept. */
#pragma once

#include "fault.h"

/* Clients connect to `listener`. */
void relay_to_socket(int listener, const char *runtime_socket, const fault *chosen);

/* The runtime connects to `listener`, and we to the client's diagnostic port. */
void relay_to_port(int listener, const char *client_port, const fault *chosen);
