# Written by `make generate` from the controllers' descriptors. What each does on the hub, beyond `all`:
#   rules          go into the ClusterRole as they are
#   templates      are the verbs that it needs on rbac.templates
#   memberSecrets  is true if it connects to members
all:
  rules:
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["get","list","watch"]}
    - {"apiGroups":["config.karmada.io"],"resources":["*"],"verbs":["get","list","watch"]}
    - {"apiGroups":["policy.karmada.io"],"resources":["*"],"verbs":["get","list","watch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["*"],"verbs":["get","list","watch"]}
    - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","watch"]}
    - {"apiGroups":[""],"resources":["events"],"verbs":["get","create","patch"]}
    - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["get"]}
    - {"apiGroups":[""],"resources":["services"],"verbs":["get"]}
    - {"apiGroups":["apps.karmada.io"],"resources":["*"],"verbs":["list","watch"]}
    - {"apiGroups":["autoscaling.karmada.io"],"resources":["*"],"verbs":["list","watch"]}
    - {"apiGroups":["multicluster.x-k8s.io"],"resources":["*"],"verbs":["list","watch"]}
    - {"apiGroups":["networking.karmada.io"],"resources":["*"],"verbs":["list","watch"]}
    - {"apiGroups":["remedy.karmada.io"],"resources":["*"],"verbs":["list","watch"]}
detector:
  onByDefault: true
  templates: ["get","list","watch","patch"]
  memberSecrets: false
  rules:
    - {"apiGroups":["policy.karmada.io"],"resources":["propagationpolicies","clusterpropagationpolicies"],"verbs":["patch"]}
    - {"apiGroups":["policy.karmada.io"],"resources":["overridepolicies","clusteroverridepolicies"],"verbs":["patch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["create","patch","delete"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings/status","clusterresourcebindings/status"],"verbs":["update"]}
    - {"apiGroups":["apps"],"resources":["replicasets","controllerrevisions"],"verbs":["list"]}
    - {"apiGroups":[""],"resources":["pods"],"verbs":["list"]}
dependencies:
  onByDefault: true
  templates: ["get","list","watch"]
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings"],"verbs":["create","patch","delete"]}
scheduler:
  onByDefault: false
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["update","patch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings/status","clusterresourcebindings/status"],"verbs":["update"]}
binding:
  onByDefault: true
  templates: ["get","list","watch"]
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["create","update","patch","delete"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["patch"]}
    - {"apiGroups":["policy.karmada.io"],"resources":["propagationpolicies","clusterpropagationpolicies"],"verbs":["patch"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["patch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings/status","clusterresourcebindings/status"],"verbs":["update"]}
execution:
  onByDefault: true
  templates: ["get"]
  memberSecrets: true
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["patch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["works/status"],"verbs":["update"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["patch"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters/status"],"verbs":["update"]}
workStatus:
  onByDefault: true
  templates: []
  memberSecrets: true
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works/status"],"verbs":["update"]}
bindingStatus:
  onByDefault: true
  templates: ["get","list","watch","update","patch"]
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings/status","clusterresourcebindings/status"],"verbs":["update"]}
    - {"apiGroups":["apps"],"resources":["replicasets","controllerrevisions"],"verbs":["list"]}
    - {"apiGroups":[""],"resources":["pods"],"verbs":["list"]}
clusterStatus:
  onByDefault: true
  templates: []
  memberSecrets: true
  rules:
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters/status"],"verbs":["update"]}
cluster:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["update","patch"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters/status"],"verbs":["update"]}
    - {"apiGroups":[""],"resources":["namespaces"],"verbs":["create","delete"]}
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["patch"]}
    - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["get","list","watch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["patch"]}
namespace:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["create","update"]}
gracefulEviction:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["patch"]}
workloadRebalancer:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["apps.karmada.io"],"resources":["workloadrebalancers"],"verbs":["get","list","watch","delete"]}
    - {"apiGroups":["apps.karmada.io"],"resources":["workloadrebalancers/status"],"verbs":["update"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["patch"]}
edgeSource:
  onByDefault: false
  templates: ["get"]
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["patch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["works/status"],"verbs":["update"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["patch"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters/status"],"verbs":["update"]}
