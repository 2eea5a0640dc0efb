#!/bin/sh
# Wakes an idle Claude Code when the file $1 changes. The user's own hooks may watch other files, which wake nobody.
grep -q "$1" || exit 0
echo '[NEXUS] doorbell' >&2
exit 2
