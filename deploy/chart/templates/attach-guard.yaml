{{- if .Values.attachGuard.enabled }}
{{- $name := "gce-reconciler-attach-guard" }}
{{- $host := printf "%s.%s.svc" $name .Release.Namespace }}
{{- $certManager := .Values.attachGuard.certManager | default dict }}
{{- $annotations := deepCopy (.Values.attachGuard.webhookAnnotations | default dict) }}
{{- $caBundle := .Values.attachGuard.caBundle | default "" | b64enc }}
{{- if $certManager.enabled }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $name) }}
{{- if not $certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "gce-reconciler.guardMetadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
spec:
  selfSigned: {}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "gce-reconciler.guardMetadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
spec:
  secretName: {{ include "gce-reconciler.guardSecret" . }}
  commonName: {{ $name }}
  dnsNames: [{{ $host }}]
  {{- with $certManager.issuerRef }}
  issuerRef:
    {{- toYaml . | nindent 4 }}
  {{- else }}
  issuerRef: {kind: Issuer, name: {{ $name }}}
  # It is its own CA, so at each renewal the API server distrusts the replicas until they have the new one.
  duration: 87600h
  {{- end }}
---
{{- else if not .Values.attachGuard.existingSecret }}
{{- $tls := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- if not (and (get $tls "ca.crt") (get $tls "tls.crt") (get $tls "tls.key")) }}
  {{- /* The CA's key is thrown away, so it signs nothing else. */}}
  {{- $ca := genCA (printf "%s-ca" $name) 3650 }}
  {{- $cert := genSignedCert $name nil (list $host) 3650 $ca }}
  {{- $tls = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key) }}
{{- end }}
{{- $caBundle = get $tls "ca.crt" }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "gce-reconciler.guardMetadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
type: kubernetes.io/tls
data:
  {{- toYaml $tls | nindent 2 }}
---
{{- end }}
apiVersion: v1
kind: Service
metadata:
  {{- include "gce-reconciler.guardMetadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    {{- include "gce-reconciler.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "gce-reconciler.guardMetadata" . | nindent 2 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  - name: attach-guard.gce-reconciler.dev
    admissionReviewVersions: [v1]
    clientConfig:
      {{- with $caBundle }}
      caBundle: {{ . }}
      {{- end }}
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace }}
        path: /admit/volumeattachments
    rules:
      - apiGroups: [storage.k8s.io]
        apiVersions: [v1]
        resources: [volumeattachments]
        operations: [CREATE]
        scope: Cluster
    matchConditions:
      - name: persistent-disks-only
        expression: object.spec.attacher == "pd.csi.storage.gke.io"
    failurePolicy: {{ .Values.attachGuard.failurePolicy }}
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
{{- end }}
