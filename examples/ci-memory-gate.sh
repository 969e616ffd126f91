#!/bin/sh
# Usage: ci-memory-gate.sh dotnet App.dll [ARGUMENT...]
#
# Runs the app, and fails the build as soon as a collection leaves more than 200 MB in its heap.
# Exit code: 5 if that happened; 1 if no collection was seen, so that nothing was checked;
# otherwise the app's own.

exec clrwatch watch --fail-when 'heap.after > 200MB' -- "$@"
