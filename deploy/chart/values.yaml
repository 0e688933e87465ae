# A packaged chart names its release's image. In the source tree, name the one that you pushed.
image:
  repository: localhost/gce-reconciler
  tag: "" # Defaults to the chart's appVersion.
  digest: "" # Such as sha256:4f2a…, which then decides what runs.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Added to every object, and to the Pods. They cannot change app.kubernetes.io/name.
commonLabels: {}

serviceAccount:
  # An account in the release's namespace to use instead of the chart's own. The chart still grants it its rights.
  existingName: ""

# Each replica needs a Node of its own that matches nodeSelector.
replicas: 2

# The [global] section of gce.conf. A list becomes a repeated key. The metadata
# server supplies the project, zone and network when they are not given.
# A change restarts the Pods. docs/reference.md lists the keys.
cloudConfig:
  multizone: true
  # project-id: my-project
  # node-instance-prefix: my-cluster-
  # node-tags: [my-cluster-node]

# A Secret in the release's namespace that holds a Google credentials file.
# Without one, the VM's own service account is used.
credentials:
  secretName: ""
  key: credentials.json

# Where the API server listens. Set it when nothing routes the `kubernetes`
# Service yet, as kube-proxy may itself be waiting for an initialised Node.
apiServer:
  host: ""
  port: 6443

podNetwork:
  # The range of all Pods' IPs, or one for each family with a comma between.
  clusterCIDR: ""
  # RangeAllocator or CloudAllocator. Empty leaves Nodes' ranges to somebody else.
  allocator: ""
  # A VPC route for each Node's range. Needs clusterCIDR.
  routes: false

# The disks that a Node may have attached: a number, or auto. Empty sets no limit.
maxAttachedVolumes: ""

# An admission webhook that holds each Node's limit while detaches are in
# flight, and for Pods that bypass the scheduler. See docs/volumes.md.
attachGuard:
  enabled: false
  # While no replica can answer, Ignore lets disks attach and Fail lets none.
  failurePolicy: Ignore
  # Without one of the next two, Helm makes the certificate, and `helm template` makes a new one each time.
  certManager:
    enabled: false
    issuerRef: {} # Defaults to a self-signed Issuer.
  # A TLS Secret for gce-reconciler-attach-guard.NAMESPACE.svc. It needs its CA
  # as PEM text in caBundle, or webhookAnnotations that have the CA injected.
  existingSecret: ""
  caBundle: ""
  webhookAnnotations: {}

# What to do about an outside edit of a load balancer: repair or report.
lbDrift: repair

# Build and adopt ingress-gce's L4 load balancers: external backend services, IPv6 and endpoint groups.
lbBackendServices: false

# For the Prometheus Operator. The labels are those that your Prometheus selects.
podMonitor:
  enabled: false
  labels: {}
  interval: 30s
  tlsConfig: {} # Defaults to insecureSkipVerify, as a replica signs its own certificate.
prometheusRule:
  enabled: false
  labels: {}

# The start of the names of the cluster's routes.
clusterName: kubernetes
# 4 adds debug lines.
logVerbosity: 0
# The host port of /healthz, /readyz, /metrics and the attach guard.
securePort: 10258
# Added to the container, and not checked by the chart. Of a repeated single-valued flag, the last wins.
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

# Enough for 5,000 Nodes with 200 Services; see docs/performance.md.
resources:
  requests:
    cpu: 100m
    memory: 160Mi

# Only the Nodes chosen here need the IAM role. Helm merges maps, so set this key to null to drop it.
nodeSelector:
  node-role.kubernetes.io/control-plane: ""
# Every NoSchedule taint is tolerated already.
extraTolerations: []
# Added to the rule that keeps replicas on different Nodes.
affinity: {}
# A constraint without a labelSelector selects the replicas.
topologySpreadConstraints: []
priorityClassName: system-cluster-critical
podAnnotations: {}
podLabels: {}
