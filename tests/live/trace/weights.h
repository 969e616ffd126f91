/* What each frame weighs in folded stacks or in a Speedscope file. Bad syntax fails the test. */
#pragma once

#include <stddef.h>

typedef struct {
    const char *name;
    double self;  /* of the stacks that end in it */
    double total; /* of the stacks that hold it */
} weighed_frame;

typedef struct {
    weighed_frame *frames; /* by `self`, the heaviest first */
    size_t count;
    double sum;
} weights;

weights weigh_folded(const char *text);

/* Reads dotnet-trace's files too, whose methods come out named as ours are. */
weights weigh_speedscope(const char *text);

/* All zero if there is no such frame. */
weighed_frame frame_named(weights all, const char *name);

/* The frame at `place` has that name, and between `least` and `most` of all the weight. */
void check_rank(weights all, size_t place, const char *name, double least, double most);
