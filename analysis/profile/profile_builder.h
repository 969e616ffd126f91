/* Makes a profile's call tree from the frames, stacks and weights that any source gives. */
#pragma once

#include "analysis/profile/profile.h"

#define UNKNOWN_FRAME 0 /* "(unknown)", which every profile has */

typedef struct profile_builder profile_builder;

/* Fills the frames, nodes, threads and `unnamed` of `result`; the source sets its other members. */
profile_builder *profile_builder_new(profile *result);
/* Puts the tree in order, and frees the builder. */
void profile_builder_finish(profile_builder *builder);

/* These return a frame's number, which is the same for equal arguments. So a source that wants one
 * frame for a whole method passes no address and no line. Texts are copied. */
uint32_t profile_builder_frame(profile_builder *builder, const char *name, const char *module,
                               uint64_t address, uint32_t line);
uint32_t profile_builder_label(profile_builder *builder, const char *name);

/* Takes a weight above 0, 1 to PROFILE_MAX_DEPTH frames, the innermost first, and a label or
 * NO_FRAME. Returns the node in which the stack ends. */
uint32_t profile_builder_add_stack(profile_builder *builder, const uint32_t *frames, size_t count,
                                   uint32_t label, double weight);
/* Takes the steps over, and empties `thread`. Its last step must be at node 0. */
void profile_builder_add_thread(profile_builder *builder, thread_timeline *thread);
