{{- /*
The Namespace outlives the guard. One that is being deleted takes no new Role,
so the guard could not come back meanwhile. It also stays in the release, because
Helm refuses to roll back to an object that exists outside the current revision.
*/}}
{{- $existing := (lookup "v1" "Namespace" "" "gce-reconciler-attach-guard").metadata | default dict }}
{{- $ours := eq (dig "annotations" "meta.helm.sh/release-name" "" $existing) .Release.Name }}
{{- if or .Values.attachGuard.enabled (and $ours (not $existing.deletionTimestamp)) -}}
# The ledgers have a namespace to themselves, as RBAC could not tell them from
# the control plane's Leases.
apiVersion: v1
kind: Namespace
metadata:
  {{- include "gce-reconciler.guardMetadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
{{- if .Values.attachGuard.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "gce-reconciler.guardMetadata" . | nindent 2 }}
  namespace: gce-reconciler-attach-guard
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "gce-reconciler.guardMetadata" . | nindent 2 }}
  namespace: gce-reconciler-attach-guard
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gce-reconciler-attach-guard
{{ include "gce-reconciler.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "gce-reconciler.guardMetadata" . | nindent 2 }}
rules:
  # For when the informers are behind.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "gce-reconciler.guardMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gce-reconciler-attach-guard
{{ include "gce-reconciler.subjects" . }}
{{- end }}
