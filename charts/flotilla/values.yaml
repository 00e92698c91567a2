# standalone: on a plain Kubernetes API server, with flotilla's CRDs and scheduler.
# replace:    on a Karmada control plane, under the Lease of Karmada's manager.
# beside:     on a Karmada control plane, for controllers that Karmada's manager has switched off.
# agent:      on a member that the hub cannot reach.
mode: standalone

# No image is published. Build the Dockerfile, push it to your registry and name it here.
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

  create: false
  # Where users reach the chart's hub. It goes into their kubeconfig and the certificate. The default suits
  # `kubectl port-forward`.
  externalURL: https://127.0.0.1:6443
  service:
    type: ClusterIP
    annotations: {}
  storage:
    size: 8Gi
    className: ""
  apiServer:
    image: registry.k8s.io/kube-apiserver:v1.34.3
    port: 6443
    extraArgs: []
    resources:
      requests: {cpu: 250m, memory: 512Mi}
  etcd:
    image: registry.k8s.io/etcd:3.6.5-0
    # etcd listens only on the pod's loopback.
    clientPort: 2379
    peerPort: 2380
    extraArgs: []
    resources:
      requests: {cpu: 100m, memory: 256Mi}
  collector:
    image: registry.k8s.io/kube-controller-manager:v1.34.3
    resources:
      requests: {cpu: 50m, memory: 128Mi}
  # Puts CRDs and rights on the chart's hub before each start of the manager.
  kubectl:
    image: registry.k8s.io/kubectl:v1.34.3
    resources:
      requests: {cpu: 50m, memory: 64Mi}

crds:
  # CRDs and admission policies, in mode `standalone` only. Uninstalling keeps them.
  install: true

rbac:
  create: true
  # The kinds that may be propagated. With any kind, the detector and bindingStatus can change everything on the hub.
  templates:
    - apiGroups: ["*"]
      resources: ["*"]
  # Kubernetes lets only those label a Role or a binding who may also grant it.
  propagateRoles: true
  # Where the Secrets that Clusters refer to are.
  memberSecretNamespaces: [karmada-cluster]
  # Others who get the manager's rights, such as [{kind: User, name: flotilla}] for a client certificate.
  extraSubjects: []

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

# The requests suit 2,000 Deployments on two members, and the limit over 20,000; docs/performance.md has a sizing table.
# A memory request above this limit, or none, takes it off. CPU has no limit, because throttling delays the Lease.
resources:
  requests: {cpu: 50m, memory: 96Mi}
  limits: {memory: 2Gi}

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
