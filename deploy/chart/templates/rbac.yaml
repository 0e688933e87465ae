{{- if not (.Values.serviceAccount).existingName -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "gce-reconciler.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
---
{{ end -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gce-reconciler.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [persistentvolumes]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [services/status]
    verbs: [patch]
  # For endpoint groups, and once a zone has more Nodes than an instance group holds.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list, watch]
  # For --lb-backend-services: its UID is in the names of the load balancers.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  # Attach limits.
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [list, watch, patch]
  # Node groups.
  - apiGroups: [gce-reconciler.dev]
    resources: [nodegroups]
    verbs: [list, watch]
  - apiGroups: [gce-reconciler.dev]
    resources: [nodegroups/status]
    verbs: [update]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  # Who may read /metrics.
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "gce-reconciler.metadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gce-reconciler
{{ include "gce-reconciler.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "gce-reconciler.metadata" . | nindent 2 }}
  namespace: kube-system
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cloud-controller-manager]
    verbs: [get, update, watch]
  # For --lb-backend-services, to notice if ingress-gce is still running.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [ingress-gce-lock, l4-lb-controller-gce-lock]
    verbs: [get]
  # The cluster ID in load balancers' names.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [ingress-uid]
    verbs: [list, watch]
  # The CA of the client certificates that may come with a scrape.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "gce-reconciler.metadata" . | nindent 2 }}
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gce-reconciler
{{ include "gce-reconciler.subjects" . }}
