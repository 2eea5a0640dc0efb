#!/bin/sh
# Linked under the name of a program such as `go`, in a folder that is first on a check's PATH, so that the results of
# its tests are recorded. See src/supervisor/proof/recording.ts.

name=${0##*/} rest=$PATH: kept=
while [ -n "$rest" ]; do
  case ${rest%%:*} in */recording/wrappers) ;; *) kept=$kept:${rest%%:*} ;; esac
  rest=${rest#*:}
done
program=$(PATH=${kept#:} && command -v "$name") || { echo "$name: not found" >&2 && exit 127; }

# A version manager's shim may look its program up on PATH again, and must not find this script a second time.
[ "$NEXUS_WRAPPED" != "$name:$$" ] || PATH=${kept#:}
export NEXUS_WRAPPED="$name:$$"

case ${NEXUS_TESTS:+$name}:$1:$2:$3 in
  go:test:* | go:-C:*:test | cargo:test:* | cargo:t:* | cargo:+*:test:*)
    NODE_OPTIONS= PATH=${kept#:} exec "$NEXUS_NODE" "$NEXUS_PACKAGE/dist/recorder.cjs" "$program" "$@" ;;
  :* | go:* | cargo:*) ;;
  *)
    # A command such as `PYTHONPATH=src pytest` has dropped the folder of the recorder for Python.
    site=$NEXUS_PACKAGE/hooks/python/site
    case :$PYTHONPATH: in *:"$site":*) ;; *) export PYTHONPATH="$site${PYTHONPATH:+:$PYTHONPATH}" ;; esac ;;
esac
exec "$program" "$@"
