# Written by `make generate` from the controllers' descriptors. What each does on the hub, beyond `all`:
#   rules          go into the ClusterRole as they are
#   templates      are the verbs that it needs on rbac.templates
#   memberSecrets  is true if it connects to members
all:
  rules:
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["get","list","watch"]}
    - {"apiGroups":["config.karmada.io"],"resources":["*"],"verbs":["get","list","watch"]}
    - {"apiGroups":["flotilla.io"],"resources":["*"],"verbs":["get","list","watch"]}
    - {"apiGroups":["policy.karmada.io"],"resources":["*"],"verbs":["get","list","watch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["*"],"verbs":["get","list","watch"]}
    - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list","watch"]}
    - {"apiGroups":[""],"resources":["events"],"verbs":["get","create","patch"]}
    - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["get"]}
    - {"apiGroups":["flowcontrol.apiserver.k8s.io"],"resourceNames":["exempt"],"resources":["prioritylevelconfigurations"],"verbs":["get"]}
    - {"apiGroups":[""],"resources":["services"],"verbs":["get"]}
    - {"apiGroups":["apps.karmada.io"],"resources":["*"],"verbs":["list","watch"]}
    - {"apiGroups":["multicluster.x-k8s.io"],"resources":["*"],"verbs":["list","watch"]}
    - {"apiGroups":["networking.karmada.io"],"resources":["*"],"verbs":["list","watch"]}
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
    - {"apiGroups":["work.karmada.io"],"resources":["works/status"],"verbs":["update"]}
rollout:
  onByDefault: true
  templates: ["get","list","watch"]
  memberSecrets: false
  rules:
    - {"apiGroups":["flotilla.io"],"resources":["stagedrollouts","clusterstagedrollouts"],"verbs":["patch"]}
    - {"apiGroups":["flotilla.io"],"resources":["stagedrollouts/status","clusterstagedrollouts/status"],"verbs":["update"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["patch","delete"]}
execution:
  onByDefault: true
  templates: ["get"]
  memberSecrets: true
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["patch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["works/status"],"verbs":["update"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["patch"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters/status"],"verbs":["update"]}
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["create","delete"]}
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
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["patch","delete"]}
    - {"apiGroups":["coordination.k8s.io"],"resources":["leases"],"verbs":["get","list","watch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["patch"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["patch"]}
namespace:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["create","update"]}
unifiedAuth:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterroles","clusterrolebindings"],"verbs":["list","watch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["create","update","delete"]}
agentcsrapproving:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["certificates.k8s.io"],"resources":["certificatesigningrequests"],"verbs":["get","list","watch"]}
    - {"apiGroups":["certificates.k8s.io"],"resources":["certificatesigningrequests/approval"],"verbs":["update"]}
    - {"apiGroups":["certificates.k8s.io"],"resourceNames":["kubernetes.io/kube-apiserver-client"],"resources":["signers"],"verbs":["approve"]}
    - {"apiGroups":["authorization.k8s.io"],"resources":["subjectaccessreviews"],"verbs":["create"]}
clusterAPI:
  onByDefault: false
  templates: []
  memberSecrets: true
  rules:
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["create","patch","delete"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters/status"],"verbs":["update"]}
    - {"apiGroups":[""],"resources":["namespaces"],"verbs":["create"]}
clusterProfile:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["multicluster.x-k8s.io"],"resources":["clusterprofiles"],"verbs":["get","list","watch","create","patch","delete"]}
    - {"apiGroups":["multicluster.x-k8s.io"],"resources":["clusterprofiles/status"],"verbs":["update"]}
gracefulEviction:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["patch"]}
applicationFailover:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["patch"]}
descheduler:
  onByDefault: false
  templates: []
  memberSecrets: true
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["patch"]}
clustertaintpolicy:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["patch"]}
remedy:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["remedy.karmada.io"],"resources":["remedies"],"verbs":["get","list","watch"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters/status"],"verbs":["update"]}
workloadRebalancer:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["apps.karmada.io"],"resources":["workloadrebalancers"],"verbs":["get","list","watch","delete"]}
    - {"apiGroups":["apps.karmada.io"],"resources":["workloadrebalancers/status"],"verbs":["update"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["patch"]}
federatedHorizontalPodAutoscaler:
  onByDefault: true
  templates: []
  memberSecrets: true
  rules:
    - {"apiGroups":["autoscaling.karmada.io"],"resources":["federatedhpas"],"verbs":["get","list","watch"]}
    - {"apiGroups":["autoscaling.karmada.io"],"resources":["federatedhpas/status"],"verbs":["update"]}
    - {"apiGroups":["*"],"resources":["*/scale"],"verbs":["get","update"]}
cronFederatedHorizontalPodAutoscaler:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["autoscaling.karmada.io"],"resources":["cronfederatedhpas"],"verbs":["get","list","watch"]}
    - {"apiGroups":["autoscaling.karmada.io"],"resources":["cronfederatedhpas/status"],"verbs":["update"]}
    - {"apiGroups":["autoscaling.karmada.io"],"resources":["federatedhpas"],"verbs":["get","patch"]}
    - {"apiGroups":["*"],"resources":["*/scale"],"verbs":["get","update"]}
hpaScaleTargetMarker:
  onByDefault: true
  templates: ["list","watch","patch"]
  memberSecrets: false
  rules:
    - {"apiGroups":["autoscaling"],"resources":["horizontalpodautoscalers"],"verbs":["list","watch"]}
deploymentReplicasSyncer:
  onByDefault: false
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["apps"],"resources":["deployments"],"verbs":["list","watch","patch"]}
federatedResourceQuotaSync:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["create","update","delete"]}
federatedResourceQuotaStatus:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["policy.karmada.io"],"resources":["federatedresourcequotas/status"],"verbs":["update"]}
federatedResourceQuotaEnforcement:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["policy.karmada.io"],"resources":["federatedresourcequotas/status"],"verbs":["update"]}
serviceExport:
  onByDefault: true
  templates: []
  memberSecrets: true
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["create","update","delete"]}
endpointSlice:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["discovery.k8s.io"],"resources":["endpointslices"],"verbs":["list","watch","create","update","delete"]}
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["patch"]}
serviceImport:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["multicluster.x-k8s.io"],"resources":["serviceimports"],"verbs":["get","list","watch"]}
    - {"apiGroups":[""],"resources":["services"],"verbs":["get","list","watch","create","patch","delete"]}
multiclusterservice:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["networking.karmada.io"],"resources":["multiclusterservices"],"verbs":["get","list","watch","patch"]}
    - {"apiGroups":["networking.karmada.io"],"resources":["multiclusterservices/status"],"verbs":["update"]}
    - {"apiGroups":[""],"resources":["services"],"verbs":["get","list","watch","patch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["resourcebindings","clusterresourcebindings"],"verbs":["create","patch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["create","update","patch","delete"]}
endpointsliceCollect:
  onByDefault: true
  templates: []
  memberSecrets: true
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["create","update","delete"]}
endpointsliceDispatch:
  onByDefault: true
  templates: []
  memberSecrets: false
  rules:
    - {"apiGroups":["networking.karmada.io"],"resources":["multiclusterservices"],"verbs":["get","list","watch"]}
    - {"apiGroups":["networking.karmada.io"],"resources":["multiclusterservices/status"],"verbs":["update"]}
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["create","update","patch","delete"]}
edgeSource:
  onByDefault: false
  templates: ["get"]
  memberSecrets: false
  rules:
    - {"apiGroups":["work.karmada.io"],"resources":["works"],"verbs":["patch"]}
    - {"apiGroups":["work.karmada.io"],"resources":["works/status"],"verbs":["update"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters"],"verbs":["patch"]}
    - {"apiGroups":["cluster.karmada.io"],"resources":["clusters/status"],"verbs":["update"]}
