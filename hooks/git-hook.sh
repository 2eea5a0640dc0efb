#!/bin/sh
# Every git hook of a worktree, under each one's name. It refuses to change a ref of the operator's, however git was
# started, and then runs their own hook. See src/supervisor/environment/stand-ins.ts.

name=${0##*/}
theirs=$NEXUS_GIT_HOOKS/$name
made=$NEXUS_GIT_RECORD/nexus-refs

refuse() {
  echo "[NEXUS] $1 Work on this worktree's own branch, or tell the operator what you would change." >&2
  exit 1
}

# A new branch or tag is this worktree's until someone else moves it. git's own idea of the old value may be all zeros.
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
  # The receiving git is not given our settings.
  pre-push:*)
    [ "$(repository_at "${2#file://}")" != "$(repository_at .)" ] || refuse "That is the operator's own repository."
    ;;
  # `git worktree add`. The stand-in guards such a worktree too, and lets it be removed.
  post-checkout:*[!0]*) ;;
  post-checkout:*) record=$(git rev-parse --git-dir) && touch "$record/nexus-shared" "$record/nexus-added" ;;
esac

[ -x "$theirs" ] || exit 0
# git has put its own folder first, and lint-staged and its like use the stash.
PATH=$NEXUS_STAND_INS:$PATH
exec "$theirs" "$@"
