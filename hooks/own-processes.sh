#!/bin/sh
# Wraps kill, pkill, killall, `fuser -k` and `lsof -t` in a worktree, so that they affect only the processes
# that this agent, setup or check started. See src/supervisor/environment/wrappers.ts.

name=${0##*/}
rest=$PATH: kept=
while [ -n "$rest" ]; do
  case ${rest%%:*} in */process-stand-ins) ;; *) kept=$kept:${rest%%:*} ;; esac
  rest=${rest#*:}
done
PATH=${kept#:}
[ -n "$NEXUS_OWNER" ] || exec "$name" "$@"

if [ -r /proc/self/environ ]; then
  parent_of() { sed -n 's/^PPid:[[:space:]]*//p' "/proc/$1/status"; }
  variables_of() { tr '\0' '\n' <"/proc/$1/environ"; }
  folder_of() { readlink "/proc/$1/cwd"; }
else
  parent_of() { ps -o ppid= -p "$1" | tr -d ' '; }
  variables_of() { ps -E -ww -o command= -p "$1" | tr ' ' '\n'; }
  folder_of() { /usr/sbin/lsof -a -p "$1" -d cwd -Fn | sed -n 's/^n//p'; }
fi

lineage() { [ "${1:-0}" -gt 1 ] && echo "$1" && lineage "$(parent_of "$1")"; } 2>/dev/null

# The mark alone is not enough: a daemon may overwrite its environment, and macOS hides that of Apple's programs.
is_own() {
  for each in $(lineage "$1"); do variables_of "$each" | grep -qxF "NEXUS_OWNER=$NEXUS_OWNER" && return; done
  case $(folder_of "$1")/ in "$NEXUS_WORKTREE"/*) ;; *) return 1 ;; esac
} 2>/dev/null

# 0 is the caller's own group, and -1 is every process. The real `kill` reports a process that has exited.
may_end() {
  case $1 in
    0) return ;;
    -1) ;;
    *) is_own "${1#-}" || ! kill -0 "${1#-}" 2>/dev/null && return ;;
  esac
  echo "[NEXUS] Process $1 was left alone, since you did not start it. If it is in your way, use \$PORT or tell the operator." >&2
  return 1
}

# Skip this script, its shell and the agent itself, which a pattern can also match.
own_among() {
  callers=" $(echo $(lineage $$)) " found=
  for pid in $1; do
    case $callers in *" $pid "*) continue ;; esac
    kill -0 "$pid" 2>/dev/null && may_end "$pid" && found="$found $pid"
  done
  [ -n "$found" ]
}

if [ "$name" = lsof ]; then
  printf '%s\n' "$@" | grep -q '^-[abnPlw]*t' || exec lsof "$@"
  own_among "$(lsof "$@")" && printf '%s\n' $found
  exit
fi

# Removes the signal and other kill-only options, so that the remaining arguments can list the processes.
signal= is_signal= kills=
for word; do
  shift
  case $is_signal:$name:$signal:$word in
    1:*) signal=$word is_signal= ;;
    :*:--signal | :kill*::-s | :kill::-n) is_signal=1 ;;
    :*:--signal=*) signal=${word#*=} ;;
    :fuser:*:-k | :fuser:*:--kill) kills=1 ;;
    :fuser:*:-k* | :fuser:*:-[!-]*k) kills=1 && set -- "$@" "$(echo "$word" | tr -d k)" ;;
    :kill:*:--) signal=${signal:-TERM} ;;
    :pkill:*:-e | :pkill:*:--echo) ;;
    :kill::-[lL]) set -- "$@" "$word" && signal=0 ;;
    :*::-[0-9]* | :*::-[A-Z][A-Z]* | :*::-sig* | :*::-kill | :*::-term | :*::-int | :*::-hup | :kill::-[a-z]*) signal=${word#-} ;;
    *) set -- "$@" "$word" ;;
  esac
done
signal=$(echo "$signal" | tr a-z A-Z)
signal=${signal#SIG}

case $name:$signal:$1 in
  kill:0:-[lL]) kill "$@"; exit ;;
  kill:0:*) kill -s 0 -- "$@"; exit ;;
  *:0:*) exec "$name" -0 "$@" ;;
  kill:*)
    code=0
    for pid; do may_end "$pid" && kill -s "${signal:-TERM}" -- "$pid" || code=1; done
    exit $code
    ;;
  pkill:*) pids=$(pgrep "$@") || exit ;;
  # The kernel keeps only the start of a program's name.
  killall:*) pids=$(for word; do case $word in -*) ;; *) pgrep -x "$word" || pgrep -x "$(printf %.15s "$word")" ;; esac; done 2>/dev/null) ;;
  fuser:*)
    [ -n "$kills" ] || exec fuser "$@"
    pids=$(fuser "$@") signal=${signal:-KILL}
    ;;
esac
own_among "$pids" && kill -s "${signal:-TERM}" $found
