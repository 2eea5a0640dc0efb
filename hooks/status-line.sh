#!/bin/sh
# Saves Claude Code's cost and context figures for the supervisor, then shows the user's own status line.
status=$(cat)
printf '%s' "$status" >"$NEXUS_STATUS_FILE.$$" && mv -f "$NEXUS_STATUS_FILE.$$" "$NEXUS_STATUS_FILE"
[ -z "$NEXUS_USER_STATUS_LINE" ] || printf '%s\n' "$status" | "$(command -v bash || echo sh)" -c "$NEXUS_USER_STATUS_LINE"
