/* A stand-in for a Kubernetes node with one pod. The node has pids and a network of its own, so
 * nothing in it can see another test. It needs root and the static file, or the test is skipped. */
#pragma once

#include "deploy/examples.h"

/* Each is the first process of a pid namespace. The pod's lies within the node's. */
typedef struct {
    pid_t host_pids;
    pid_t pod_pids;
} node;

/* The test itself moves into the node's network. */
node node_start(void);

/* The folder behind every container's volume. */
const char *volume_folder(void);

/* A Shop that runs as the sidecar example's app, and can write to its /tmp and, if `shared` is not
 * NULL, to that deployment's volume. Returns once it is ready. */
app pod_start_shop(node machine, const deployment *shared);

/* clrwatch in the Dockerfile's root, read-only: the file, /proc and the volume. */
child *image_start(pid_t pids, deployment wanted, const char *const *arguments);
