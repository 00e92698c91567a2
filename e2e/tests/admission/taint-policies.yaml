object:
  apiVersion: policy.karmada.io/v1alpha1
  kind: ClusterTaintPolicy
  metadata: {name: dns}
  spec:
    targetClusters: {clusterNames: [member1]}
    addOnConditions: [{conditionType: Ready, operator: NotIn, statusValues: ["True"]}]
    taints: [{key: down, effect: NoSchedule}]

accepted:
- spec: {taints: [{key: down, effect: NoSchedule}, {key: down, value: long, effect: NoExecute}]}
- spec: {targetClusters: null, addOnConditions: null}

refused:
  no two taints:
  - spec: {taints: [{key: down, effect: NoSchedule}, {key: down, value: long, effect: NoSchedule}]}
  at least 1 items:
  - spec: {taints: []}
