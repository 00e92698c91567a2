object:
  apiVersion: cluster.karmada.io/v1alpha1
  kind: Cluster
  metadata: {name: east}
  spec: {syncMode: Push}

accepted:
- metadata: {name: a-name-of-forty-eight-characters-is-just-allowed}
- spec: {apiEndpoint: "https://[::1]:6443/k8s/east", proxyURL: "socks5://me:secret@localhost:1080"}
- spec: {syncMode: Pull, apiEndpoint: "", secretRef: {namespace: a, name: b}, provider: own, zone: a, zones: []}
- spec: {zones: [a, b], taints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoExecute}]}
- spec:
    resourceModels:
    - {grade: 5, ranges: [{name: cpu, min: 4}, {name: memory, min: 8Gi}]}
    - {ranges: [{name: cpu, min: 9, max: 0.5}, {name: memory, max: 1Gi}]}
    - {grade: 2, ranges: [{name: cpu, min: 500m, max: "4"}, {name: memory, min: 1024Mi, max: 8Gi}]}

refused:
  metadata.name:
  - metadata: {name: a-name-of-forty-nine-characters-is-a-bit-too-long}
  - metadata: {name: east.example}
  spec.syncMode:
  - spec: null
  - spec: {syncMode: null}
  - spec: {syncMode: Poll}
  spec.apiEndpoint:
  - spec: {apiEndpoint: "localhost:6443"}
  - spec: {apiEndpoint: "https://me@localhost"}
  - spec: {apiEndpoint: "https://localhost?a=b"}
  - spec: {apiEndpoint: "https://localhost:port"}
  a namespace and a name:
  - spec: {secretRef: {name: a}}
  - spec: {impersonatorSecretRef: {namespace: a, name: ""}}
  spec.proxyURL:
  - spec: {proxyURL: "ftp://localhost"}
  zone or zones:
  - spec: {zone: a, zones: [b]}
  must be a label value:
  - spec: {region: far east}
  - spec: {zones: [a, b/c]}
  - spec: {taints: [{key: a, value: two words, effect: NoSchedule}]}
  must be a label key:
  - spec: {taints: [{effect: NoSchedule}]}
  NoSchedule or NoExecute:
  - spec: {taints: [{key: a, effect: PreferNoSchedule}]}
  only once:
  - spec: {taints: [{key: a, effect: NoSchedule}, {key: a, value: b, effect: NoSchedule}]}
  - spec: {resourceModels: [{grade: 0}, {}]}
  the same resources:
  - spec: {resourceModels: [{grade: 0, ranges: [{name: cpu, max: 1}]}, {grade: 1, ranges: [{name: memory, min: 1}]}]}
  must be quantities:
  - spec: {resourceModels: [{grade: 0, ranges: [{name: cpu, max: plenty}]}]}
  above min:
  - spec: {resourceModels: [{grade: 0, ranges: [{name: cpu, max: 0}]}, {grade: 1, ranges: [{name: cpu, min: 0}]}]}
  the next grade:
  - spec: {resourceModels: [{grade: 0, ranges: [{name: cpu, max: 1}]}, {grade: 1, ranges: [{name: cpu, min: 2}]}]}
