object:
  apiVersion: policy.karmada.io/v1alpha1
  kind: PropagationPolicy
  metadata: {namespace: default, name: web}
  spec:
    resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}]

accepted:
- spec: {resourceSelectors: [{apiVersion: v1, kind: Secret, namespace: default, name: a}], preemption: Always}
- kind: ClusterPropagationPolicy
  metadata: {namespace: null}
  spec: {resourceSelectors: [{apiVersion: v1, kind: Secret, namespace: elsewhere}]}
- spec: {suspension: {dispatching: true, dispatchingOnClusters: {clusterNames: []}}}
- spec: {suspension: {dispatching: false, dispatchingOnClusters: {clusterNames: [a]}}}
- spec: {placement: {clusterAffinity: {}, clusterAffinities: [], clusterTolerations: [{}, {operator: Exists}]}}
- spec: {placement: {clusterAffinity: {fieldSelector: {matchExpressions: [{key: zone, operator: NotIn, values: [a]}]}}}}
- spec: {placement: {spreadConstraints: [{maxGroups: 2}, {spreadByField: region, minGroups: 3}]}}
- spec: {placement: {spreadConstraints: [{spreadByLabel: rack}, {spreadByLabel: row}]}}
- spec: {placement: {workloadAffinity: {affinity: {groupByLabelKey: example.com/a}, antiAffinity: {groupByLabelKey: b}}}}
- spec:
    placement:
      replicaScheduling: {weightPreference: {dynamicWeight: AvailableReplicas}}
      clusterAffinities:
      - {affinityName: own, clusterNames: [a], overflowAffinities: [{affinityName: cloud}]}
      - {affinityName: spare, labelSelector: {}, overflowAffinities: [{affinityName: cloud}]}
- spec:
    propagateDeps: true
    failover:
      application: {decisionConditions: {tolerationSeconds: 0}, gracePeriodSeconds: 1}
      cluster: {purgeMode: Directly, statePreservation: {rules: [{aliasLabelName: example.com/job, jsonPath: "{.id}"}]}}
- spec:
    resourceSelectors: [{apiVersion: multicluster.x-k8s.io/v1alpha1, kind: ServiceImport}]
    failover: {application: {decisionConditions: {}}}

refused:
  at least 1 items:
  - spec: {resourceSelectors: []}
  Unsupported value:
  - spec: {conflictResolution: Merge}
  - spec: {failover: {cluster: {purgeMode: Never}}}
  greater than or equal to 1:
  - spec: {placement: {replicaScheduling: {weightPreference: {staticWeightList: [{targetCluster: {}, weight: 0}]}}}}
  only in its own namespace:
  - spec: {resourceSelectors: [{apiVersion: v1, kind: Secret, namespace: elsewhere}]}
  every selector needs a name:
  - spec: {preemption: Always}
  - {kind: ClusterPropagationPolicy, metadata: {namespace: null}, spec: {preemption: Always}}
  dispatching or dispatchingOnClusters:
  - spec: {suspension: {dispatching: true, dispatchingOnClusters: {clusterNames: [a]}}}
  Equal or Exists:
  - spec: {placement: {clusterTolerations: [{key: load, operator: Lt, value: "3"}]}}
  clusterAffinity or clusterAffinities:
  - spec: {placement: {clusterAffinity: {}, clusterAffinities: [{affinityName: a}]}}
  provider, region and zone:
  - spec: {placement: {clusterAffinity: &by-rack {fieldSelector: {matchExpressions: [{key: rack, operator: In}]}}}}
  - spec: {placement: {clusterAffinity: {fieldSelector: {matchExpressions: [{key: zone, operator: Exists}]}}}}
  - spec: {placement: {clusterAffinities: [{affinityName: a, <<: *by-rack}]}}
  - spec:
      placement:
        replicaScheduling: &packed {replicaDivisionPreference: Aggregated}
        clusterAffinities: [{affinityName: a, exclude: [x], overflowAffinities: [{affinityName: b, <<: *by-rack}]}]
  affinityName must be a label key:
  - spec: {placement: {clusterAffinities: [{affinityName: two words}]}}
  - spec:
      placement:
        replicaScheduling: *packed
        clusterAffinities: [{affinityName: a, exclude: [x], overflowAffinities: [{affinityName: two words}]}]
  must be unique:
  - spec: {placement: {clusterAffinities: [{affinityName: a}, {affinityName: b}, {affinityName: a}]}}
  dynamicWeight or Aggregated:
  - spec: {placement: {clusterAffinities: &tiers [{affinityName: a, exclude: [x], overflowAffinities: [{affinityName: b}]}]}}
  - spec: {placement: {clusterAffinities: *tiers, replicaScheduling: {}}}
  - spec: {placement: {clusterAffinities: *tiers, replicaScheduling: {<<: *packed, replicaSchedulingType: Duplicated}}}
  clusters of its own:
  - spec: {placement: {replicaScheduling: *packed, clusterAffinities: [{affinityName: a, overflowAffinities: [{affinityName: b}]}]}}
  must differ:
  - spec:
      placement:
        replicaScheduling: *packed
        clusterAffinities: [{affinityName: a, exclude: [x], overflowAffinities: [{affinityName: a}]}]
  spreadByField or spreadByLabel:
  - spec: {placement: {spreadConstraints: [{spreadByField: cluster, spreadByLabel: rack}]}}
  cannot be negative:
  - spec: {placement: {spreadConstraints: [{minGroups: -1}]}}
  - spec: {placement: {spreadConstraints: [{maxGroups: -1}]}}
  - spec: {propagateDeps: true, failover: {application: {decisionConditions: {tolerationSeconds: -1}}}}
  below minGroups:
  - spec: {placement: {spreadConstraints: [{minGroups: 3, maxGroups: 2}]}}
  only once:
  - spec: {placement: {spreadConstraints: [{}, {spreadByField: cluster}]}}
  also needs a constraint:
  - spec: {placement: {spreadConstraints: [{spreadByField: region}]}}
  groupByLabelKey must be:
  - spec: {placement: {workloadAffinity: {antiAffinity: {groupByLabelKey: a/b/c}}}}
  the same groupByLabelKey:
  - spec: {placement: {workloadAffinity: {affinity: {groupByLabelKey: a}, antiAffinity: {groupByLabelKey: a}}}}
  needs propagateDeps:
  - spec: {failover: {application: {decisionConditions: {}}}}
  needs purgeMode Gracefully:
  - spec: {propagateDeps: true, failover: {application: {decisionConditions: {}, purgeMode: Never, gracePeriodSeconds: 5}}}
  above 0:
  - spec: {propagateDeps: true, failover: {application: {decisionConditions: {}, gracePeriodSeconds: 0}}}
  aliasLabelName:
  - spec: {failover: {cluster: {statePreservation: {rules: [{aliasLabelName: -job, jsonPath: "{.id}"}]}}}}
