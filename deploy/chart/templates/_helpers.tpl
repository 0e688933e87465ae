{{/* Names are fixed: a cluster has one cloud controller, as it has one Lease for it. */}}
{{- define "gce-reconciler.selector" -}}
app.kubernetes.io/name: gce-reconciler
{{- end }}

{{/* It takes a list of maps. A later one wins, but none can change what the selectors need. */}}
{{- define "gce-reconciler.mergedLabels" -}}
{{- $labels := dict }}
{{- range append . (include "gce-reconciler.selector" . | fromYaml) }}
  {{- $labels = mergeOverwrite $labels (. | default dict) }}
{{- end }}
{{- toYaml $labels }}
{{- end }}

{{- define "gce-reconciler.labels" -}}
{{ include "gce-reconciler.mergedLabels" (list .Values.commonLabels) }}
{{- end }}

{{/*
`helm upgrade --reuse-values` leaves out the defaults of values that the installed
chart did not have. The parentheses here and elsewhere let a whole map be missing.
*/}}
{{- define "gce-reconciler.serviceAccount" -}}
{{ (.Values.serviceAccount).existingName | default "gce-reconciler" | toYaml }}
{{- end }}

{{- define "gce-reconciler.image" -}}
{{- with .Values.image }}
  {{- if .digest }}
    {{- .repository }}{{ with .tag }}:{{ . }}{{ end }}@{{ .digest }}
  {{- else }}
    {{- .repository }}:{{ .tag | default $.Chart.AppVersion }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "gce-reconciler.affinity" -}}
{{- $replicas := dict "matchLabels" (include "gce-reconciler.selector" . | fromYaml) }}
{{- $affinity := deepCopy (.Values.affinity | default dict) }}
{{- /* Two replicas cannot share a host port, so this term stays beside the user's. */}}
{{- $apart := get $affinity "podAntiAffinity" | default dict }}
{{- $required := "requiredDuringSchedulingIgnoredDuringExecution" }}
{{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $replicas }}
{{- $_ := set $apart $required (prepend (get $apart $required | default list) $term) }}
{{- toYaml (set $affinity "podAntiAffinity" $apart) }}
{{- end }}

{{- define "gce-reconciler.metadata" -}}
name: gce-reconciler
labels:
  {{- include "gce-reconciler.labels" . | nindent 2 }}
{{- end }}

{{- define "gce-reconciler.guardMetadata" -}}
name: gce-reconciler-attach-guard
labels:
  {{- include "gce-reconciler.labels" . | nindent 2 }}
{{- end }}

{{/* cert-manager's Secret has a name of its own, so that a change of source never gives one Secret two owners. */}}
{{- define "gce-reconciler.guardSecret" -}}
{{- if .Values.attachGuard.existingSecret }}
  {{- toYaml .Values.attachGuard.existingSecret }}
{{- else -}}
  gce-reconciler-attach-guard{{ if (.Values.attachGuard.certManager).enabled }}-issued{{ end }}
{{- end }}
{{- end }}

{{- define "gce-reconciler.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: {{ include "gce-reconciler.serviceAccount" . }}
    namespace: {{ .Release.Namespace }}
{{- end }}

{{- define "gce-reconciler.cloudConfig" -}}
{{- $config := deepCopy (.Values.cloudConfig | default dict) }}
{{- if and .Values.credentials.secretName (not (has "token-url" (keys $config | join " " | lower | splitList " "))) }}
  {{- /* "nil" selects Application Default Credentials. */}}
  {{- $_ := set $config "token-url" "nil" }}
{{- end -}}
[global]
{{- range $key, $value := $config }}
  {{- range $item := ternary $value (list $value) (kindIs "slice" $value) }}
    {{- /* YAML numbers arrive as floats, which would print a project number with an exponent. */}}
{{ $key }} = {{ if kindIs "float64" $item }}{{ int64 $item }}{{ else }}{{ quote $item }}{{ end }}
  {{- end }}
{{- end }}
{{- end }}
