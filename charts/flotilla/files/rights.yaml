# What each controller does on the hub, beyond `all`.
#   rules          go into the ClusterRole as they are
#   templates      are the verbs that it needs on rbac.templates
#   memberSecrets  is true if it connects to members
all:
  rules:
    - {apiGroups: [cluster.karmada.io], resources: [clusters], verbs: [get, list, watch]}
    - {apiGroups: [config.karmada.io, policy.karmada.io, work.karmada.io], resources: ["*"], verbs: [get, list, watch]}
    - {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
    - {apiGroups: [""], resources: [events], verbs: [get, create, patch]}
    # To tell the deletion of a CRD from that of its objects.
    - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}
    # To find an interpreter webhook.
    - {apiGroups: [""], resources: [services], verbs: [get]}
    # To warn of objects that no controller serves.
    - apiGroups: [apps.karmada.io, autoscaling.karmada.io, multicluster.x-k8s.io, networking.karmada.io, remedy.karmada.io]
      resources: ["*"]
      verbs: [list, watch]
detector:
  templates: [get, list, watch, patch]
  rules:
    - {apiGroups: [policy.karmada.io], resources: [propagationpolicies, clusterpropagationpolicies], verbs: [patch]}
    - {apiGroups: [policy.karmada.io], resources: [overridepolicies, clusteroverridepolicies], verbs: [patch]}
    - {apiGroups: [work.karmada.io], resources: &bindings [resourcebindings, clusterresourcebindings], verbs: [create, update, patch, delete]}
    # To warn of workload controllers on the hub.
    - &replicaSets {apiGroups: [apps], resources: [replicasets, controllerrevisions], verbs: [list]}
    - &pods {apiGroups: [""], resources: [pods], verbs: [list]}
dependencies:
  templates: [get, list, watch]
  rules:
    - {apiGroups: [work.karmada.io], resources: [resourcebindings], verbs: [create, update, patch, delete]}
scheduler:
  rules:
    - {apiGroups: [work.karmada.io], resources: *bindings, verbs: [update, patch]}
    - {apiGroups: [work.karmada.io], resources: &bindingStatus [resourcebindings/status, clusterresourcebindings/status], verbs: [update, patch]}
binding:
  templates: [get, list, watch]
  rules:
    - {apiGroups: [work.karmada.io], resources: [works], verbs: [create, update, patch, delete]}
    - {apiGroups: [work.karmada.io], resources: *bindings, verbs: [patch]}
    # To take finalizers off when their CRDs are deleted.
    - {apiGroups: [policy.karmada.io], resources: [propagationpolicies, clusterpropagationpolicies], verbs: [patch]}
    - {apiGroups: [cluster.karmada.io], resources: [clusters], verbs: [patch]}
    - {apiGroups: [work.karmada.io], resources: *bindingStatus, verbs: [update, patch]}
execution:
  templates: [get]
  memberSecrets: true
  rules:
    - {apiGroups: [work.karmada.io], resources: [works], verbs: [patch]}
    - {apiGroups: [work.karmada.io], resources: [works/status], verbs: [update]}
    # To hold and release deletions, and to report orphans.
    - &clusterPatches {apiGroups: [cluster.karmada.io], resources: [clusters, clusters/status], verbs: [patch]}
workStatus:
  memberSecrets: true
  rules:
    - {apiGroups: [work.karmada.io], resources: [works/status], verbs: [update]}
bindingStatus:
  templates: [get, list, watch, update, patch]
  rules:
    - {apiGroups: [work.karmada.io], resources: *bindingStatus, verbs: [update]}
    - *replicaSets
    - *pods
clusterStatus:
  memberSecrets: true
  rules:
    - {apiGroups: [cluster.karmada.io], resources: [clusters/status], verbs: [update]}
cluster:
  rules:
    - {apiGroups: [cluster.karmada.io], resources: [clusters, clusters/status], verbs: [update, patch]}
    - {apiGroups: [""], resources: [namespaces], verbs: [create, delete]}
    - {apiGroups: [work.karmada.io], resources: [works], verbs: [patch]}
    - {apiGroups: [work.karmada.io], resources: *bindings, verbs: [patch]}
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch]}
namespace:
  rules:
    - {apiGroups: [work.karmada.io], resources: [works], verbs: [create, update]}
gracefulEviction:
  rules:
    - {apiGroups: [work.karmada.io], resources: *bindings, verbs: [patch]}
edgeSource:
  templates: [get]
  rules:
    - {apiGroups: [work.karmada.io], resources: [works], verbs: [patch]}
    - {apiGroups: [work.karmada.io], resources: [works/status], verbs: [update]}
    - {apiGroups: [cluster.karmada.io], resources: [clusters/status], verbs: [update, patch]}
    - *clusterPatches
