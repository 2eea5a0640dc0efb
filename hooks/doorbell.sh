#!/bin/sh
# Wakes an idle Claude Code when a file named $1, or one in such a folder, changes or is deleted. New files are
# ignored, as are the files that the user's own hooks watch.
grep -F "$1" | grep -qv '"event": *"add"' || exit 0
echo '[NEXUS] doorbell' >&2
exit 2
