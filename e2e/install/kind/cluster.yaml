# The cluster that ../run.sh describes.
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
networking:
  disableDefaultCNI: true
nodes:
  - role: control-plane
  - role: worker
# kind gives each kubelet a provider ID of its own, which would make the Node none of ours.
kubeadmConfigPatches:
  - |
    kind: InitConfiguration
    nodeRegistration:
      kubeletExtraArgs:
        cloud-provider: external
        provider-id: ""
        register-with-taints: node.cilium.io/agent-not-ready=true:NoSchedule
  - |
    kind: JoinConfiguration
    nodeRegistration:
      kubeletExtraArgs:
        cloud-provider: external
        provider-id: ""
        register-with-taints: node.cilium.io/agent-not-ready=true:NoSchedule
