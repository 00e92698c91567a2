# standalone: on a plain Kubernetes API server, with flotilla's CRDs and scheduler.
# replace:    on a Karmada control plane, under the Lease of Karmada's manager.
# beside:     on a Karmada control plane, for controllers that Karmada's manager has switched off.
# agent:      on a Pull member, with agent.pull, or on an edge member, with mqtt.secretName.
mode: standalone

# No image is published. Push one to your registry with `make image PUSH_TO=<repository>`, and name it here.
image:
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Switches on top of the mode's choice, such as {clusterStatus: true} or {namespace: false}. `standalone` runs all,
# `replace` all but scheduler, and `beside` only bindingStatus. edgeSource needs mqtt.secretName.
controllers: {}
# Such as {Failover: true}.
featureGates: {}
# Moves workloads off a member that has not been Ready for this long, such as 5m. Empty leaves them there.
clusterFailoverAfter: ""
# The sources that the checks of rollouts may name, such as {main: "http://prometheus.monitoring:9090"}.
rolloutPrometheus: {}
# More flags, such as ["--max-member-deletions=20/5m"].
extraArgs: []
# More environment variables, such as [{name: HTTPS_PROXY, value: "http://proxy.example:3128"}].
extraEnv: []
loggingFormat: text

# Runs `manager --dry-run` once, as a Job, in place of the Deployment, and grants only the rights to read.
dryRun: false

manager:
  # With false, the release holds only what belongs on a hub: CRDs, the ServiceAccount and its rights.
  enabled: true
  replicas: 2
  disruptionBudget: true

lease:
  # The default is Karmada's, karmada-controller-manager; in mode `beside` it is the release's full name.
  name: ""
  namespace: karmada-system

# The hub is the chart's own (create), the one in a kubeconfig (kubeconfigSecret), or else this cluster.
hub:
  kubeconfigSecret:
    name: ""
    key: kubeconfig

  # docs/hub.md describes the chart's own hub.
  create: false
  # Its pods, each with an etcd member and an API server: 1, or 3 on three nodes. Changing this takes a restore. With an
  # outside etcd, any number.
  replicas: 1
  # Encrypts Secrets, Works and override policies in etcd and its snapshots, with a key in the hub's Secret.
  encryption: false
  snapshots:
    # A PersistentVolumeClaim of yours, in the release's namespace. Without one, no snapshots are taken.
    claimName: ""
    schedule: "17 */6 * * *"
    keep: 28
  # The name of a snapshot on that volume. While it is set, the hub is stopped and Jobs restore its data.
  restore: ""
  # Where users reach the chart's hub. It goes into their kubeconfig and the certificate. The default suits
  # `kubectl port-forward`.
  externalURL: https://127.0.0.1:6443
  # Whether the chart's hub calls admission webhooks. Those that charts bring are meant for members, and would block
  # writes to the hub. ValidatingAdmissionPolicies, flotilla's own among them, hold either way.
  admissionWebhooks: false
  service:
    type: ClusterIP
    annotations: {}
  # For each etcd member. etcd's quota is a quarter of the size, and at most 8 GiB.
  storage:
    size: 8Gi
    className: ""
  apiServer:
    image: registry.k8s.io/kube-apiserver:v1.34.3
    port: 6443
    extraArgs: []
    # For 2,000 Deployments on two members.
    resources:
      requests: {cpu: 500m, memory: 2304Mi}
  etcd:
    image: registry.k8s.io/etcd:3.6.5-0
    # An image with etcdutl, of the same version.
    restoreImage: gcr.io/etcd-development/etcd:v3.6.5
    clientPort: 2379
    peerPort: 2380
    metricsPort: 2381
    extraArgs: []
    resources:
      requests: {cpu: 100m, memory: 512Mi}
    # An outside etcd, in place of the chart's.
    external:
      # Such as ["https://etcd-0.example:2379", "https://etcd-1.example:2379"].
      endpoints: []
      # A Secret with ca.crt, tls.crt and tls.key, as cert-manager makes them.
      secretName: ""
  collector:
    image: registry.k8s.io/kube-controller-manager:v1.34.3
    resources:
      requests: {cpu: 50m, memory: 256Mi}
  # Before each start of the manager, puts CRDs and rights on the chart's hub, or the CRDs of rollouts on a Karmada hub
  # that kubeconfigSecret names. The hub's Jobs have these resources too.
  kubectl:
    image: registry.k8s.io/kubectl:v1.34.3
    resources:
      requests: {cpu: 50m, memory: 64Mi}

crds:
  # All CRDs and admission policies in mode `standalone`. On a Karmada hub, only the CRDs of rollouts, and only while
  # the controller `rollout` is on. Uninstalling keeps them.
  install: true

rbac:
  create: true
  # The kinds that may be propagated. With any kind, the detector and bindingStatus can change everything on the hub.
  templates:
    - apiGroups: ["*"]
      resources: ["*"]
  # Kubernetes lets only those label a Role or a binding who may also grant it.
  propagateRoles: true
  # Roles for tenants, three of which are aggregated into admin, edit and view. See docs/tenants.md.
  tenantRoles: true
  # Where the Secrets that Clusters refer to are.
  memberSecretNamespaces: [karmada-cluster]
  # Others who get the manager's rights, such as [{kind: User, name: flotilla}] for a client certificate.
  extraSubjects: []

# A priority level on the hub for the manager and rbac.extraSubjects, so that they cannot crowd out other clients.
flowControl:
  create: true
  # Kubernetes' own levels have 245 shares together.
  shares: 30

# Limits who may connect to the release's pods. Each list holds peers of a NetworkPolicy, and an empty one admits all.
networkPolicy:
  enabled: false
  # Such as [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}].
  metricsFrom: []
  # Who may reach the API server of the chart's hub, besides the manager.
  hubFrom: []

# A kubeconfig for a Cluster API management cluster, whose clusters are then joined. See docs/inventory.md.
clusterAPI:
  kubeconfigSecret:
    name: ""
    key: kubeconfig

# The broker's config file, for edgeSource and the agent. The whole Secret is mounted at /etc/flotilla/mqtt.
# TLS is on, with the image's root certificates unless the file names a caFile. `plainText: true` there turns it off.
mqtt:
  secretName: ""
  key: config.yaml

agent:
  # The name of this member's Cluster on the hub.
  clusterName: ""
  # What the agent may do on the member. It must cover all that is propagated there.
  clusterRole: cluster-admin
  # Connects straight to the hub, with the Secret karmada-kubeconfig in the release's namespace. `flotilla join --pull`
  # and `karmadactl register` both make that Secret.
  pull: false
  # With pull: renews the certificate or token in that Secret before it expires.
  certRotation: true
  # With pull: the tokens for this member that the hub is given, of KubeCredentials and KubeImpersonator. The
  # agent needs the roles of `karmadactl register` for this.
  reportSecrets: []

ports:
  metrics: 8080
  probes: 10357

monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  # The alerts select the series that the ServiceMonitor yields.
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# The requests suit 2,000 Deployments on two members; docs/performance.md has a sizing table. There are no limits: one on
# memory that the caches outgrow kills the manager at every start, and one on CPU delays the Lease.
resources:
  requests: {cpu: 50m, memory: 96Mi}

# These apply to all pods. Set the ids to null where the platform assigns them.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
priorityClassName: ""

podAnnotations: {}
podLabels: {}
affinity: {}
