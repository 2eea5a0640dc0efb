#!/bin/sh
# Installed as every git hook of a worktree. It refuses changes to the operator's refs, and then runs the operator's
# own hook. See src/supervisor/environment/wrappers.ts.

name=${0##*/}
theirs=$NEXUS_GIT_HOOKS/$name
made=$NEXUS_GIT_RECORD/nexus-refs

refuse() {
  echo "[NEXUS] $1 Work on this worktree's own branch, or tell the operator what you would change." >&2
  exit 1
}

# A worktree may change a ref that it created, until someone else moves it. git may report the old value as zeros.
vet() {
  case $2 in
    refs/heads/nexus/*) return ;;
    refs/heads/* | refs/tags/* | refs/replace/* | main-worktree/* | worktrees/*) ;;
    refs/stash)
      case $1 in *[!0]*) return ;; esac
      [ -z "$(git rev-list -g -1 refs/stash -- 2>/dev/null)" ] || refuse "That stash is the operator's."
      return
      ;;
    *) return ;;
  esac
  now=$(git rev-parse -q --verify "$2")
  [ "$now" = "$1" ] && return
  [ -z "$now" ] || grep -qsxF "$now $2" "$made" || refuse "$2 is the operator's, and was not changed."
  echo "$1 $2" >>"$made"
}

repository_at() (
  unset GIT_DIR GIT_WORK_TREE
  git -C "$1" rev-parse --path-format=absolute --git-common-dir 2>/dev/null
)

case $name:$1 in
  reference-transaction:prepared)
    lines=
    while read -r old new ref; do
      vet "$new" "$ref"
      lines="$lines$old $new $ref
"
    done
    [ -x "$theirs" ] || exit 0
    printf %s "$lines" | "$theirs" "$@"
    exit
    ;;
  # Refuse a push to the same repository, since the receiving git would not run these hooks.
  pre-push:*)
    [ "$(repository_at "${2#file://}")" != "$(repository_at .)" ] || refuse "That is the operator's own repository."
    ;;
  # `git worktree add`. Mark the new worktree, so that the git wrapper guards it and allows its removal.
  post-checkout:*[!0]*) ;;
  post-checkout:*) record=$(git rev-parse --git-dir) && touch "$record/nexus-shared" "$record/nexus-added" ;;
esac

[ -x "$theirs" ] || exit 0
# Put the git wrapper first on PATH again, since hooks such as lint-staged use the stash.
PATH=$NEXUS_STAND_INS:$PATH
exec "$theirs" "$@"
