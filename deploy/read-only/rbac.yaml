# An account for reconciler plan, doctor and explain. It can only read.
apiVersion: v1
kind: ServiceAccount
metadata: {name: gce-reconciler-viewer, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gce-reconciler-viewer}
rules:
  - {apiGroups: [""], resources: [nodes, services, persistentvolumes, pods, events], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces], resourceNames: [kube-system], verbs: [get]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes, volumeattachments], verbs: [list]}
  - {apiGroups: [gce-reconciler.dev], resources: [nodegroups], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gce-reconciler-viewer}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gce-reconciler-viewer}
subjects: [{kind: ServiceAccount, name: gce-reconciler-viewer, namespace: kube-system}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gce-reconciler-viewer, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [ingress-uid], verbs: [list]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [ingress-gce-lock, l4-lb-controller-gce-lock], verbs: [get]}
  # For --from. Add the ConfigMap or Secret that holds gce.conf, if it is another.
  - {apiGroups: [apps], resources: [deployments, daemonsets], verbs: [get]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [gce-reconciler], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gce-reconciler-viewer, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gce-reconciler-viewer}
subjects: [{kind: ServiceAccount, name: gce-reconciler-viewer, namespace: kube-system}]
