# Turns on every optional part of the templates, for `make check-manifest`.
image: {repository: registry.example/gce-reconciler, tag: v1, digest: "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
imagePullSecrets: [{name: registry}]
cloudConfig:
  project-id: 123456789012
  node-tags: [workers, masters]
  token-body: '{"note": "quotes; and a semicolon"}'
credentials: {secretName: google}
apiServer: {host: 127.0.0.1, port: 443}
extraArgs: [--delete-replaced-nodes]
extraEnv: [{name: GOMEMLIMIT, value: 400MiB}]
extraTolerations: [{key: dedicated, operator: Exists}]
podAnnotations: {example.com/owner: platform}
maxAttachedVolumes: 39
attachGuard: {enabled: true, failurePolicy: Fail, certManager: {enabled: true}}
podNetwork: {clusterCIDR: 100.64.0.0/10, allocator: RangeAllocator, routes: true}
lbDrift: report
lbBackendServices: true
commonLabels: {example.com/team: platform}
podLabels: {example.com/tier: control-plane}
serviceAccount: {existingName: cloud-controller-manager}
extraVolumes: [{name: roots, configMap: {name: roots}}]
extraVolumeMounts: [{name: roots, mountPath: /etc/ssl/extra}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64]}]}]
topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}]
podMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, labels: {release: prometheus}}
