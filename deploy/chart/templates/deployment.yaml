{{- include "gce-reconciler.validate" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gce-reconciler.metadata" . | nindent 2 }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  # An old Pod must give up its host port before a new one can have it.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "gce-reconciler.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gce-reconciler.mergedLabels" (list .Values.commonLabels .Values.podLabels) | nindent 8 }}
      annotations:
        checksum/gce.conf: {{ include "gce-reconciler.cloudConfig" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ include "gce-reconciler.serviceAccount" . }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      # The Pod network and cluster DNS wait for Nodes that this Pod initialises.
      hostNetwork: true
      dnsPolicy: Default
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      tolerations:
        # Whoever tainted the Node, such as a network plugin, may be waiting for this Pod to initialise it.
        - {operator: Exists, effect: NoSchedule}
        - {key: node.kubernetes.io/not-ready, operator: Exists}
        - {key: CriticalAddonsOnly, operator: Exists}
        {{- with .Values.extraTolerations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      affinity:
        {{- include "gce-reconciler.affinity" . | nindent 8 }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- $replicas := dict "matchLabels" (include "gce-reconciler.selector" $ | fromYaml) }}
        {{- range . }}
        - {{ set (deepCopy .) "labelSelector" (.labelSelector | default $replicas) | toYaml | indent 10 | trim }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: reconciler
          image: {{ include "gce-reconciler.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --cloud-provider=gce
            - --cloud-config=/etc/gce-reconciler/gce.conf
            - {{ printf "--cluster-name=%s" .Values.clusterName | quote }}
            - --configure-cloud-routes={{ .Values.podNetwork.routes }}
            {{- with .Values.podNetwork.clusterCIDR }}
            - {{ printf "--cluster-cidr=%s" . | quote }}
            {{- end }}
            {{- with .Values.podNetwork.allocator }}
            - --allocate-node-cidrs
            - --cidr-allocator-type={{ . }}
            {{- end }}
            - --leader-elect=true
            - --secure-port={{ .Values.securePort }}
            - --v={{ .Values.logVerbosity }}
            {{- if not (has (toString .Values.maxAttachedVolumes) (list "" "<nil>")) }}
            - {{ printf "--max-attached-volumes=%v" .Values.maxAttachedVolumes | quote }}
            {{- end }}
            {{- if eq (toString .Values.lbDrift) "report" }}
            - --lb-drift=report
            {{- end }}
            {{- if .Values.lbBackendServices }}
            - --lb-backend-services
            {{- end }}
            {{- if .Values.attachGuard.enabled }}
            - --attach-guard
            - --tls-cert-file=/var/run/secrets/attach-guard/tls.crt
            - --tls-private-key-file=/var/run/secrets/attach-guard/tls.key
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- if or .Values.apiServer.host .Values.credentials.secretName .Values.extraEnv }}
          env:
            {{- if .Values.apiServer.host }}
            - name: KUBERNETES_SERVICE_HOST
              value: {{ quote .Values.apiServer.host }}
            - name: KUBERNETES_SERVICE_PORT
              value: {{ quote .Values.apiServer.port }}
            {{- end }}
            {{- if .Values.credentials.secretName }}
            - name: GOOGLE_APPLICATION_CREDENTIALS
              value: /var/run/secrets/google/credentials.json
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            - name: https
              containerPort: {{ .Values.securePort }}
          # Probes use loopback, as an uninitialised Node may have no address yet.
          livenessProbe:
            httpGet: {scheme: HTTPS, host: 127.0.0.1, port: https, path: /healthz}
            initialDelaySeconds: 15
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {scheme: HTTPS, host: 127.0.0.1, port: https, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/gce-reconciler
              readOnly: true
            {{- if .Values.credentials.secretName }}
            - name: credentials
              mountPath: /var/run/secrets/google
              readOnly: true
            {{- end }}
            {{- if .Values.attachGuard.enabled }}
            - name: attach-guard
              mountPath: /var/run/secrets/attach-guard
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: gce-reconciler
        {{- if .Values.credentials.secretName }}
        - name: credentials
          secret:
            secretName: {{ quote .Values.credentials.secretName }}
            items:
              - key: {{ quote .Values.credentials.key }}
                path: credentials.json
        {{- end }}
        {{- if .Values.attachGuard.enabled }}
        - name: attach-guard
          secret:
            secretName: {{ include "gce-reconciler.guardSecret" . }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
