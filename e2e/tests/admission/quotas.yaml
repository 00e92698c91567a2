object:
  apiVersion: policy.karmada.io/v1alpha1
  kind: FederatedResourceQuota
  metadata: {name: team, namespace: default}
  spec:
    overall: {cpu: 300m, memory: 2Gi, pods: 10}
    staticAssignments:
    - {clusterName: member1, hard: {cpu: 100m, memory: 1Gi}}
    - {clusterName: member2, hard: {cpu: 200m, memory: 1024Mi}}

accepted:
- spec: {staticAssignments: null}
- spec: {staticAssignments: [{clusterName: member1, hard: {}}]}
- spec: {overall: {limits.cpu: "1.5", requests.storage: 1Ti, hugepages-2Mi: 1Gi, count/jobs.batch: 1k}}
- spec: {overall: {example.com/gpu: 2000m, requests.example.com/gpu: 2, services.nodeports: 0}}

refused:
  at most 63 characters:
  - metadata: {name: a123456789b123456789c123456789d123456789e123456789f123456789g123}
  each key is a resource:
  - spec: {overall: {cpus: 1}}
  - spec: {overall: {example.com/a/b: 1}}
  no amount can be negative:
  - spec: {overall: {secrets: -1}}
  - spec: {staticAssignments: [{clusterName: member1, hard: {cpu: -1m}}]}
  whole numbers:
  - spec: {overall: {pods: 1500m}}
  - spec: {overall: {example.com/gpu: "0.5"}}
  clusterName is a DNS label:
  - spec: {staticAssignments: [{clusterName: Member.1, hard: {}}]}
  must also be in spec.overall:
  - spec: {overall: {memory: null}}
  together they cannot exceed:
  - spec: {overall: {cpu: 299m}}
  - spec: {overall: {memory: 2147483647}}
  "spec.overall: Required":
  - spec: {overall: null, staticAssignments: null}
