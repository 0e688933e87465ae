#!/usr/bin/env bash
# Starts the control plane, with the certificates and accounts that kubeadm makes, and returns when it is ready.
set -euo pipefail
# shellcheck source=e2e/install/namespaces/common.sh
source "$(dirname "$0")/common.sh"
address=$(node_ip "${nodes[0]}")
pki=$E2E_DIR/pki
export KUBECONFIG=$E2E_DIR/kubeconfig KUBECACHEDIR=/run/kubectl

cat >"$E2E_DIR/kubeadm.yaml" <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: $address}
nodeRegistration: {name: ${nodes[0]}, criSocket: "unix:///run/containerd/containerd.sock"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version --output=short)
certificatesDir: $pki
encryptionAlgorithm: ECDSA-P256
END
kubeadm init phase certs all --config="$E2E_DIR/kubeadm.yaml" >"$E2E_DIR/logs/kubeadm.log"

credentials() {
  kubeadm kubeconfig user --config="$E2E_DIR/kubeadm.yaml" --client-name="$1" "${@:2}"
}
credentials admin --org=system:masters >"$KUBECONFIG"
for program in kube-controller-manager kube-scheduler kube-proxy; do
  credentials "system:$program" >"$E2E_DIR/$program.kubeconfig"
done
for node in "${nodes[@]}"; do
  credentials "system:node:$node" --org=system:nodes >"$E2E_DIR/$node.kubeconfig"
done

start etcd etcd --data-dir=/var/lib/etcd
start kube-apiserver kube-apiserver \
  --advertise-address="$address" --etcd-servers=http://127.0.0.1:2379 --service-cluster-ip-range=10.96.0.0/12 \
  --authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction \
  --client-ca-file="$pki/ca.crt" --tls-cert-file="$pki/apiserver.crt" --tls-private-key-file="$pki/apiserver.key" \
  --requestheader-client-ca-file="$pki/front-proxy-ca.crt" --requestheader-allowed-names=front-proxy-client \
  --requestheader-username-headers=X-Remote-User --requestheader-group-headers=X-Remote-Group \
  --kubelet-client-certificate="$pki/apiserver-kubelet-client.crt" --kubelet-client-key="$pki/apiserver-kubelet-client.key" \
  --kubelet-preferred-address-types=InternalIP \
  --service-account-issuer=https://kubernetes.default.svc.cluster.local \
  --service-account-key-file="$pki/sa.pub" --service-account-signing-key-file="$pki/sa.key"
await "the API server" kubectl get --raw=/readyz
kubectl create clusterrolebinding kubelet-client --clusterrole=system:kubelet-api-admin --user=kube-apiserver-kubelet-client >/dev/null

start kube-controller-manager kube-controller-manager \
  --kubeconfig="$E2E_DIR/kube-controller-manager.kubeconfig" --leader-elect=false --secure-port=0 --cloud-provider=external \
  --use-service-account-credentials --root-ca-file="$pki/ca.crt" --flex-volume-plugin-dir=/var/lib/flex
start kube-scheduler kube-scheduler --kubeconfig="$E2E_DIR/kube-scheduler.kubeconfig" --leader-elect=false --secure-port=0
