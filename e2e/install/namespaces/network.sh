#!/usr/bin/env bash
# The first process of the private namespaces. It joins the Nodes by a bridge that
# leads nowhere else, starts them, and runs the command. All of them end when it does.
set -euo pipefail
# shellcheck source=e2e/install/namespaces/common.sh
source "$(dirname "$0")/common.sh"
only_in_namespace

for dir in /run /var/lib /var/log; do
  mount --no-mtab -t tmpfs tmpfs $dir
done
ip link set lo up
ip link add bridge0 up type bridge
ip address add "$gateway/24" dev bridge0
for node in "${nodes[@]}"; do
  ip netns add "$node"
  ip link add "node$(node_number "$node")" master bridge0 up type veth peer name eth0 netns "$node"
  ip -netns "$node" -batch - <<END
link set lo up
link set eth0 up
address add $(node_ip "$node")/24 dev eth0
route add default via $gateway
END
done

# The API server shares a Node's network, where kube-proxy routes its calls to webhooks.
nsenter --net="/run/netns/${nodes[0]}" "$here/control-plane.sh"
for node in "${nodes[@]}"; do
  start "$node" nsenter --net="/run/netns/$node" unshare --mount --uts --ipc --pid --fork --mount-proc "$here/node.sh" "$node"
done
export KUBECONFIG=$E2E_DIR/kubeconfig KUBECACHEDIR=/run/kubectl
for node in "${nodes[@]}"; do
  await "$node to register" kubectl get node "$node"
done
# kubeadm does this to kind's first Node.
kubectl taint node "${nodes[0]}" node-role.kubernetes.io/control-plane:NoSchedule >/dev/null
kubectl label node "${nodes[0]}" node.kubernetes.io/exclude-from-external-load-balancers= >/dev/null
"$@"
