/* What a process's threads do at one moment, and what they wait for. A source fills in the lists
 * that it can, and calls stack_summary_finish. Names are the target's text. */
#pragma once

#include "analysis/interned.h"
#include "analysis/source_line.h"

#define STACKS_NONE UINT32_MAX /* in place of a thread, a lock or a frame */

typedef struct {
    const char *name; /* Namespace.Type.Method */
    bool is_apps;     /* outside the framework's namespaces */
    bool is_guess;    /* found by searching the stack, rather than by unwinding it */
    source_line source;
} stack_frame;

typedef enum {
    STACK_WHOLE,
    STACK_TOO_DEEP,   /* its outer frames are left out */
    STACK_UNREADABLE, /* frames may be missing anywhere */
} stack_gap;

typedef struct {
    uint64_t os_id;
    uint32_t managed_id; /* 0 if unknown */
    const char *name;    /* may be NULL */
    uint32_t stack;
    stack_gap gap;
    bool has_moved;        /* a source that looked several times saw other stacks too */
    uint32_t awaited_lock; /* or STACKS_NONE */
    bool has_timeout;      /* on that wait */
} stack_thread;

typedef struct {
    const char *kind; /* "Monitor", "Lock" or "ReaderWriterLockSlim" */
    const char *type; /* of the object */
    uint64_t address;
    uint32_t owner; /* a thread; STACKS_NONE if that has ended, or readers hold the lock */
    uint32_t readers;
    uint32_t waiter_count; /* a source need only set it where it cannot name the waiters */
    uint32_t *waiters;     /* from stack_summary_finish: the threads that are known to wait */
    size_t known_waiters;
} held_lock;

/* An inner exception follows the one that wraps it. */
typedef struct {
    uint32_t thread;
    bool is_inner;
    bool is_current; /* still being thrown or handled; else the thread's last one */
    const char *type;
    const char *message; /* NULL unless values were asked for */
    uint32_t stack;
} thread_exception;

/* Async methods that await each other, as a stack: the innermost comes first. */
typedef struct {
    uint32_t stack;
    const char *awaited; /* the type of what the innermost one awaits; NULL if unknown */
    uint64_t count;
} async_chain;

typedef struct {
    uint32_t *items; /* threads */
    size_t count, capacity;
} thread_set;

typedef struct {
    thread_set *items;
    size_t count, capacity;
} thread_sets;

typedef enum {
    FINALIZER_UNKNOWN,
    FINALIZER_IDLE,
    FINALIZER_RUNNING,
    FINALIZER_WAITING, /* inside a finalizer */
} finalizer_state;

typedef struct {
    const char *source;  /* "dump" or "sampler" */
    bool has_objects;    /* the source can see locks, exceptions and async methods */
    char shortfall[240]; /* what should have been read, and was not; else empty */

    struct {
        stack_thread *items;
        size_t count, capacity;
    } threads;
    struct {
        held_lock *items;
        size_t count, capacity;
    } locks;
    struct {
        thread_exception *items;
        size_t count, capacity;
    } exceptions;
    struct {
        async_chain *items; /* after stack_summary_finish, in the order of the groups */
        size_t count, capacity;
    } chains;
    struct {
        uint32_t thread; /* or STACKS_NONE, for stack_summary_finish to look for it */
        double queued;   /* objects; NaN if unknown */
        finalizer_state state;
        const char *method; /* the finalizer that it is in; may be NULL */
    } finalizer;

    /* From stack_summary_finish. */
    thread_sets groups;    /* of equal stacks: those with the app's code, then the largest, first */
    thread_sets deadlocks; /* each thread waits for a lock of the next, and the last of the first */

    interned texts, frames, stacks, chain_keys;
} stack_summary;

stack_summary *stack_summary_new(const char *source);
/* Accepts NULL. */
void stack_summary_free(stack_summary *summary);

/* A copy that lives as long as the summary. */
const char *stacks_keep_text(stack_summary *summary, const char *text);
/* These give equal numbers for equal arguments. The innermost frame comes first. */
uint32_t stacks_add_frame(stack_summary *summary, const char *name, bool is_guess);
uint32_t stacks_add_frame_at(stack_summary *summary, const char *name, bool is_guess,
                             source_line source);
uint32_t stacks_add_stack(stack_summary *summary, const uint32_t *frames, size_t count);
/* Counts one more of that chain. */
void stacks_add_chain(stack_summary *summary, uint32_t stack, const char *awaited);
/* The first one that is given stays. */
void stacks_set_shortfall(stack_summary *summary, const char *text);

void stack_summary_finish(stack_summary *summary);

size_t stacks_depth(const stack_summary *summary, uint32_t stack);
stack_frame stacks_frame_at(const stack_summary *summary, uint32_t stack, size_t place);
/* The place of the innermost frame of the app's; STACKS_NONE without one. */
size_t stacks_find_apps_frame(const stack_summary *summary, uint32_t stack);
