{{- if (.Values.podMonitor).enabled }}
{{- $name := "gce-reconciler-scraper" }}
{{- $labels := include "gce-reconciler.labels" . | nindent 4 }}
# Prometheus cannot verify a self-signed replica, so it sends a token that can read metrics and nothing else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- $labels }}
  annotations:
    kubernetes.io/service-account.name: {{ $name }}
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace }}}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: gce-reconciler
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "gce-reconciler.mergedLabels" (list .Values.commonLabels .Values.podMonitor.labels) | nindent 4 }}
spec:
  # The alerts select job="gce-reconciler".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "gce-reconciler.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: https
      scheme: https
      interval: {{ .Values.podMonitor.interval | default "30s" }}
      # An unhealthy Service's namespace must not give way to the Pod's.
      honorLabels: true
      authorization:
        credentials: {name: {{ $name }}, key: token}
      tlsConfig:
        {{- .Values.podMonitor.tlsConfig | default (dict "insecureSkipVerify" true) | toYaml | nindent 8 }}
{{- end }}
{{- if (.Values.prometheusRule).enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: gce-reconciler
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "gce-reconciler.mergedLabels" (list .Values.commonLabels .Values.prometheusRule.labels) | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
