# The defaults of the chart of format 1.
mode: standalone
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
controllers: {}
featureGates: {}
extraArgs: []
loggingFormat: text
dryRun: false
manager:
  enabled: true
  replicas: 2
  disruptionBudget: true
lease:
  name: ""
  namespace: karmada-system
hub:
  kubeconfigSecret:
    name: ""
    key: kubeconfig
  create: false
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
    clientPort: 2379
    peerPort: 2380
    extraArgs: []
    resources:
      requests: {cpu: 100m, memory: 256Mi}
  collector:
    image: registry.k8s.io/kube-controller-manager:v1.34.3
    resources:
      requests: {cpu: 50m, memory: 128Mi}
  kubectl:
    image: registry.k8s.io/kubectl:v1.34.3
    resources:
      requests: {cpu: 50m, memory: 64Mi}
crds:
  install: true
rbac:
  create: true
  templates:
    - apiGroups: ["*"]
      resources: ["*"]
  propagateRoles: true
  memberSecretNamespaces: [karmada-cluster]
  extraSubjects: []
mqtt:
  secretName: ""
  key: config.yaml
agent:
  clusterName: ""
  clusterRole: cluster-admin
ports:
  metrics: 8080
  probes: 10357
monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
resources:
  requests: {cpu: 50m, memory: 96Mi}
  limits: {memory: 2Gi}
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
