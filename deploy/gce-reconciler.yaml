# Rendered from deploy/chart by `make manifest`.
---
# Source: gce-reconciler/templates/pdb.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gce-reconciler
  labels:
    app.kubernetes.io/name: gce-reconciler
  namespace: kube-system
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: gce-reconciler

---
# Source: gce-reconciler/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gce-reconciler
  labels:
    app.kubernetes.io/name: gce-reconciler
  namespace: kube-system
---
# Source: gce-reconciler/templates/configmap.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: gce-reconciler
  labels:
    app.kubernetes.io/name: gce-reconciler
  namespace: kube-system
data:
  gce.conf: |
    [global]
    multizone = "true"

---
# Source: gce-reconciler/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gce-reconciler
  labels:
    app.kubernetes.io/name: gce-reconciler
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
# Source: gce-reconciler/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gce-reconciler
  labels:
    app.kubernetes.io/name: gce-reconciler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gce-reconciler
subjects:
  - kind: ServiceAccount
    name: gce-reconciler
    namespace: kube-system
---
# Source: gce-reconciler/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gce-reconciler
  labels:
    app.kubernetes.io/name: gce-reconciler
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
# Source: gce-reconciler/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gce-reconciler
  labels:
    app.kubernetes.io/name: gce-reconciler
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gce-reconciler
subjects:
  - kind: ServiceAccount
    name: gce-reconciler
    namespace: kube-system

---
# Source: gce-reconciler/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gce-reconciler
  labels:
    app.kubernetes.io/name: gce-reconciler
  namespace: kube-system
spec:
  replicas: 2
  # An old Pod must give up its host port before a new one can have it.
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 0
      maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: gce-reconciler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gce-reconciler
      annotations:
        checksum/gce.conf: "6eb7fad7fcc1f01efdb10c5077872fd6ee7a5ae1d420275bd92aa50d13056e76"
    spec:
      serviceAccountName: gce-reconciler
      priorityClassName: "system-cluster-critical"
      # The Pod network and cluster DNS wait for Nodes that this Pod initialises.
      hostNetwork: true
      dnsPolicy: Default
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      tolerations:
        # Whoever tainted the Node, such as a network plugin, may be waiting for this Pod to initialise it.
        - {operator: Exists, effect: NoSchedule}
        - {key: node.kubernetes.io/not-ready, operator: Exists}
        - {key: CriticalAddonsOnly, operator: Exists}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - labelSelector:
              matchLabels:
                app.kubernetes.io/name: gce-reconciler
            topologyKey: kubernetes.io/hostname
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: reconciler
          image: "localhost/gce-reconciler:dev"
          imagePullPolicy: IfNotPresent
          args:
            - --cloud-provider=gce
            - --cloud-config=/etc/gce-reconciler/gce.conf
            - "--cluster-name=kubernetes"
            - --configure-cloud-routes=false
            - --leader-elect=true
            - --secure-port=10258
            - --v=0
          ports:
            - name: https
              containerPort: 10258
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
            requests:
              cpu: 100m
              memory: 160Mi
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
      volumes:
        - name: config
          configMap:
            name: gce-reconciler
