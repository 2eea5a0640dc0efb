#!/usr/bin/env bash
# Runs a command beside a two-node Kubernetes cluster of its own, and installs what that needs.
# The cluster and the command share new network, mount and process namespaces with no route out, so all of it ends with
# the command, however that ends. Only a temporary folder and some cgroups are outside, and they are removed here.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
fail() { echo "$1" >&2; exit 1; }
[ "$(id -u)" = 0 ] || fail 'The test cluster needs root.'
[ -d /sys/fs/cgroup/cpu ] || fail 'The test cluster needs Linux with cgroup v1.'

missing=()
for need in containerd runc iptables catatonit openssl socat ip:iproute2 /usr/lib/cni/bridge:containernetworking-plugins; do
  command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
command -v busybox >/dev/null || missing+=(busybox-static)
if [ ${#missing[@]} -gt 0 ]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi
kubernetes=$here/../../node_modules/.kubernetes
[ -x "$kubernetes/bin/kubelet" ] ||
  micromamba create -y -q -p "$kubernetes" -c conda-forge kubernetes-{server,node,client}=1.34.3 etcd >/dev/null

CLUSTER=$(mktemp -d /tmp/nexus-cluster-XXXXXX)
export CLUSTER KUBERNETES_BIN=$kubernetes/bin
remove() {
  # A cgroup is busy until the last of its processes has been reaped.
  for _ in {1..100}; do
    busy=$(find /sys/fs/cgroup/*/ -maxdepth 1 -name "${CLUSTER##*/}-*" -exec find {} -depth -type d -delete \; 2>&1) || true
    [ -n "$busy" ] || break
    sleep 0.1
  done
  rm -rf "$CLUSTER"
}
trap remove EXIT
unshare --net --mount --pid --fork --kill-child --mount-proc catatonit -- node "$here/start.js" "$@"
