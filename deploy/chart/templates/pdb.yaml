apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "gce-reconciler.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "gce-reconciler.selector" . | nindent 6 }}
