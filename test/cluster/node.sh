#!/usr/bin/env bash
# node.sh NAME ADDRESS PODS runs one node of the test cluster. Killing this process cuts the node's power.
set -euo pipefail
name=$1 address=$2 pods=$3 home=$CLUSTER/$1
# Without `memory`, so that the pods stay under the machine's own limit.
controllers=(blkio cpu cpuacct cpuset devices freezer pids)

if [ "${4:-}" != inside ]; then
  for controller in "${controllers[@]}"; do
    group=/sys/fs/cgroup/$controller/${CLUSTER##*/}-$name
    mkdir -p "$group"
    if [ "$controller" = cpuset ]; then cp "$group"/../cpuset.{cpus,mems} "$group"; fi
    echo $$ >"$group/cgroup.procs"
  done
  exec ip netns exec "$name" unshare --mount --uts --ipc --pid --cgroup --fork --kill-child --mount-proc \
    catatonit -- bash "$0" "$@" inside
fi

hostname "$name"
mkdir -p "$home"/{lib,log,networks}
cd "$home"
mount -t tmpfs none /run
mount --bind lib /var/lib
mount --bind log /var/log
mount --make-rshared /
mount --make-private /proc
mount --make-private /sys
mount -t tmpfs none /sys/fs/cgroup
for controller in "${controllers[@]}"; do mount --mkdir -t cgroup -o "$controller" none "/sys/fs/cgroup/$controller"; done

cat >networks/pods.conflist <<JSON
{ "cniVersion": "0.4.0", "name": "pods",
  "plugins": [{ "type": "bridge", "isDefaultGateway": true, "ipam": { "type": "host-local", "subnet": "$pods" } }] }
JSON
cat >containerd.toml <<TOML
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
sandbox_image = "localhost/agent:1"
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "$home/networks"
TOML
# As systemd would, start each of the node's servers again if it ends.
while :; do containerd --config containerd.toml || sleep 1; done &
[ -e imported ] || { ctr --namespace k8s.io --connect-timeout 60s images import "$CLUSTER/image.tar" && touch imported; }

# The kubelet insists on a memory cgroup and on three settings of the kernel. It alone is shown a read-only view of the
# first, and plain files in place of the others.
exec unshare --mount --propagation unchanged bash -ec '
  mount --mkdir -t cgroup -o memory none /sys/fs/cgroup/memory
  mount -o remount,bind,ro /sys/fs/cgroup/memory
  pretend() { echo "$2" >"${1#*/}" && mount --bind "${1#*/}" "/proc/sys/$1"; }
  pretend kernel/panic 10
  pretend kernel/panic_on_oops 1
  pretend vm/overcommit_memory 1
  while :; do
    "$KUBERNETES_BIN/kubelet" --config "$CLUSTER/kubelet.json" --kubeconfig "$CLUSTER/admin" --node-ip "$0" || sleep 1
  done' "$address"
