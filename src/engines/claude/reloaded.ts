/**
 * What a running Claude Code reads again, beneath the folder where it started. A hook can turn down the reload that
 * their change causes, but not the next one: "don't ask again" in the pane, or an edit of the user's own settings.
 */
export const RELOADED_FILES = ['.claude/settings.json', '.claude/settings.local.json'];
