/* Names that another process cannot guess. */
#pragma once

typedef struct {
    char text[17];
} random_token;

random_token random_token_new(void);
