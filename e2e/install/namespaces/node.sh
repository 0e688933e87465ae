#!/usr/bin/env bash
# The first process of one Node. It runs containerd, the kubelet and kube-proxy, and lets none of them change the host.
set -euo pipefail
# shellcheck source=e2e/install/namespaces/common.sh
source "$(dirname "$0")/common.sh"
only_in_namespace
node=$1
address=$(node_ip "$node")

# A cgroup namespace is rooted where its first process is, so move there before making it.
if [[ ${2:-} != --in-cgroup ]]; then
  while read -r cgroup; do
    echo $$ >"$cgroup/$node/cgroup.procs"
  done <"$E2E_DIR/cgroups"
  exec unshare --cgroup "$0" "$node" --in-cgroup
fi

# The host's view of the cgroups and of the network's devices gives way to this Node's.
mounted=$(hierarchies)
umount --recursive --lazy /sys
mount -t sysfs -o ro sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
while read -r mount options; do
  mkdir "$mount"
  mount -t cgroup -o "$options" cgroup "$mount"
done <<<"$mounted"

hostname "$node"
for dir in /run /var/lib /var/log; do
  mount -t tmpfs tmpfs $dir
done
# The kubelet's volumes must reach the containers' mount namespaces.
mount --make-shared /var/lib

# The kubelet insists on these settings, which belong to the whole kernel. It is shown files that say so.
# They must not be on containerd's filesystem, or the kubelet's disk statistics fail.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp -p /run)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

libraries=$(uname -m)-linux-gnu
export LD_LIBRARY_PATH=$debian/usr/lib/$libraries:$debian/lib/$libraries

start "$node-containerd" containerd --config="$here/containerd.toml"
await containerd ctr version
for image in "$E2E_DIR"/images/*.tar; do
  # These are the options of "kind load image-archive".
  ctr --namespace=k8s.io images import --all-platforms --digests --snapshotter=overlayfs - <"$image"
done

cp "$E2E_DIR/pki/ca.crt" /run/ca.crt
start "$node-kubelet" kubelet --config="$here/kubelet.yaml" --kubeconfig="$E2E_DIR/$node.kubeconfig" --node-ip="$address" \
  --cloud-provider=external --register-with-taints=node.cilium.io/agent-not-ready=true:NoSchedule
# The size of the connection table belongs to the whole kernel too.
start "$node-kube-proxy" kube-proxy --kubeconfig="$E2E_DIR/kube-proxy.kubeconfig" --proxy-mode=nftables --conntrack-max-per-core=0
wait
